import { AddF, AddI, CmpI, constant, type IntegerPredicate, Select } from "../arith/ops.ts";
import {
  Builder,
  bitsOfNumber,
  boolLike,
  constantInt,
  constantNumber,
  i1,
  type Operation,
  producer,
  type Rule,
  rule,
  ruleForAny,
  type Type,
  type Value,
  VectorType,
  withElementOf,
} from "../kit.ts";
import { isMasked, wrappingMask } from "./maskable.ts";
import {
  Contraction,
  combine,
  combiningOp,
  extract,
  MultiDimReduction,
  Reduction,
  Step,
  shapeCast,
  type Vector,
} from "./ops.ts";
import { dimsOf, isUnit } from "./shapes.ts";

/** The elements of `vector` as a value of `type`, which is a scalar if there is just one. */
function squeezed(b: Builder, vector: Vector, type: Type): Value {
  const origin = vector.type.shape.map(() => 0);
  return type instanceof VectorType ? shapeCast(b, vector, type) : extract(b, vector, origin);
}

/**
 * Replaces `op`, or the mask around it, by `finish` of its one element for each result. Where the mask is off, `acc` is
 * left as it is.
 */
function replaceReduction(
  op: Operation,
  source: Vector,
  acc: Value | undefined,
  finish: (b: Builder, lanes: Value) => Value,
): void {
  const [mask, { type }] = [wrappingMask(op), op.result];
  const root = (mask && op.parentOp) ?? op;
  const b = Builder.before(root).located(op.location);
  const condition = mask && squeezed(b, mask, withElementOf(type, i1)).as(boolLike);
  const value = finish(b, squeezed(b, source, type));
  root.replaceWith([condition && acc ? b.create(Select, { condition, true_value: value, false_value: acc }) : value]);
}

/** reduction([x], acc) -> x op acc */
const reduceOne = rule("vector-reduce-one-element", Reduction, {
  match: ({ op, vector, acc }) => dimsOf(vector.type).every(isUnit) && (acc !== undefined || !isMasked(op)),
  rewrite: (_, _b, { op, vector, acc, kind, fastmath }) =>
    replaceReduction(op, vector, acc, (b, lane) => (acc ? combine(b, kind, lane, acc, fastmath) : lane)),
});

/** multi_reduction(v, acc) -> acc op shape_cast(v), where only unit dimensions are reduced, or none */
const reduceUnitDims = rule("vector-reduce-unit-dims", MultiDimReduction, {
  match: ({ source, reduction_dims, kind }) =>
    dimsOf(source.type).every((dim, i) => isUnit(dim) || !reduction_dims.includes(i)) && combiningOp(kind, source.type),
  rewrite: (_, _b, { op, source, acc, kind }) =>
    replaceReduction(op, source, acc, (b, lanes) => combine(b, kind, acc, lanes)),
});

function isZero(value: Value): boolean {
  const number = constantNumber(value);
  return number !== undefined && bitsOfNumber(number) === 0n;
}

/** contract(a, b, 0) + c -> contract(a, b, c), for a contraction that adds */
const accumulateInContraction = ruleForAny("vector-add-into-contraction", [AddI, AddF], {
  match({ operands }) {
    for (const [i, operand] of operands.entries()) {
      const contraction = producer(operand, Contraction);
      if (contraction?.kind === "add" && isZero(contraction.acc)) return { contraction, acc: operands[1 - i] };
    }
    return undefined;
  },
  build({ contraction, acc }, b) {
    const copy = b.clone(contraction.op);
    Contraction.update(copy, { acc });
    return copy.result;
  },
});

/** For each predicate: what it gives for every lane once the constant is at least `slack` past the last lane. */
const PAST_THE_STEP: Partial<Record<IntegerPredicate, { slack: number; holds: boolean }>> = {
  ult: { slack: 1, holds: true },
  uge: { slack: 1, holds: false },
  ule: { slack: 0, holds: true },
  ugt: { slack: 0, holds: false },
  ne: { slack: 1, holds: true },
  eq: { slack: 1, holds: false },
};

/** step < c -> true, where c is past the last lane; likewise for the other unsigned comparisons */
const compareStep = rule("vector-compare-step", Step, {
  match({ result }) {
    if (result.type.isScalable) return undefined;
    for (const user of result.users) {
      const comparison = CmpI.match(user);
      const [bound, outcome] = [constantInt(comparison?.rhs), comparison && PAST_THE_STEP[comparison.predicate]];
      if (outcome && bound !== undefined && bound >= result.type.elementCount - 1 + outcome.slack)
        return { user, holds: outcome.holds };
    }
    return undefined;
  },
  rewrite: ({ user, holds }, _, { op }) =>
    user.replaceWith([constant(Builder.after(op), user.result.type, holds ? 1n : 0n)]),
});

export const arithmeticRules: readonly Rule[] = [reduceOne, reduceUnitDims, accumulateInContraction, compareStep];
