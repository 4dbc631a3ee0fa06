import * as arith from "../../../dialects/arith/ops.ts";
import { FloatType, isNumberType, type Type } from "../../../dialects/kit.ts";
import { type CombiningKind, combiningOp } from "../../../dialects/vector/ops.ts";
import type { Algebra } from "../../../terms/algebra.ts";
import { checksItsTotal, isApply, type Reduction, type Term } from "../../../terms/term.ts";

const IDENTITIES: Readonly<Record<CombiningKind, (type: Type, width: number) => number | bigint>> = {
  add: (type) => (type instanceof FloatType ? -0 : 0),
  mul: () => 1,
  and: () => -1,
  or: () => 0,
  xor: () => 0,
  minui: () => -1,
  maxui: () => 0,
  minsi: (_, width) => arith.highestSigned(width),
  maxsi: (_, width) => arith.lowestSigned(width),
  minimumf: () => Number.POSITIVE_INFINITY,
  maximumf: () => Number.NEGATIVE_INFINITY,
  minnumf: () => Number.NaN,
  maxnumf: () => Number.NaN,
};

const KINDS = Object.keys(IDENTITIES) as CombiningKind[];

/** A reduction of the form `accumulator = combine(accumulator, element)`, whose steps may be taken in any order. */
export interface Combining {
  readonly kind: CombiningKind;
  readonly element: Term;
  readonly identity: Term;
  combine(a: Term, b: Term): Term;
}

const CONTRACT = { fastmath: ["contract"] };

/** Lets the target fuse a product with the sum that it feeds. */
function contracted(algebra: Algebra, term: Term): Term {
  return isApply(term, "arith.mulf") ? algebra.op(arith.MulF, term.operands, term.type, CONTRACT) : term;
}

export function combiningOf(algebra: Algebra, reduction: Reduction): Combining | undefined {
  const { accumulators, steps } = reduction;
  const [accumulator] = accumulators;
  const [step] = steps;
  const { type } = step;
  if (accumulators.length > 1 || checksItsTotal(reduction) || !isApply(step) || !isNumberType(type)) return undefined;
  const kind = KINDS.find((each) => combiningOp(each, type) === step.sample.def);
  const element = step.operands.find((operand) => operand !== accumulator);
  if (!kind || !element || !step.operands.includes(accumulator) || element.variables.has(accumulator)) return undefined;
  const { def } = step.sample;
  return {
    kind,
    element,
    identity: algebra.number(type, IDENTITIES[kind](type, type.width)),
    combine: (a, b) =>
      def === arith.AddF ? algebra.op(def, [a, contracted(algebra, b)], type, CONTRACT) : algebra.op(def, [a, b]),
  };
}
