import * as arith from "../arith/ops.ts";
import {
  type AnyOpDef,
  type Attribute,
  type AttributeSlots,
  anyOf,
  anyType,
  bool,
  constantAttribute,
  defineOp,
  IntegerAttr,
  type IntegerType,
  i1,
  numberAttribute,
  type OpBehavior,
  OpDef,
  type Operation,
  poison,
  type TypeConstraint,
  unitAttr,
  type Value,
  VectorType,
  withElementOf,
} from "../kit.ts";
import { fastmathFlags, floatPredicate, integerPredicate, OVERFLOW, overflowFlags, zeroAttr } from "./attributes.ts";
import { fastmathOf, like } from "./twins.ts";
import { compatible, floats, integers, lanesOf, pointers } from "./types.ts";

export type NoParts = Record<never, never>;
export type SlotsOf<O, A, R> = { operands: O; attributes: A; results: R; regions: NoParts; successors: NoParts };
export type BinarySlots<A extends AttributeSlots = NoParts> = SlotsOf<
  { lhs: TypeConstraint; rhs: TypeConstraint },
  A,
  { res: TypeConstraint }
>;

interface Family<A extends AttributeSlots> {
  readonly type: TypeConstraint;
  readonly attributes: A;
  readonly flagsBefore?: string;
  readonly flagsAfter?: string;
}

function binary<A extends AttributeSlots>(
  name: string,
  { type, attributes, flagsBefore = "", flagsAfter = "" }: Family<A>,
  twin: AnyOpDef,
  behavior: Partial<OpBehavior<BinarySlots<A>>> & { readonly commutative?: true } = {},
): OpDef<BinarySlots<A>> {
  return new OpDef<BinarySlots<A>>(`llvm.${name}`, {
    summary: twin.spec.summary,
    operands: { lhs: type, rhs: type },
    attributes,
    results: { res: type },
    traits: [twin.traits.has("pure") ? "pure" : "noMemoryEffect", ...(behavior.commutative ? COMMUTATIVE : [])],
    sameTypes: [["lhs", "rhs", "res"]],
    format: `${flagsBefore} $lhs \`,\` $rhs ${flagsAfter} attr-dict \`:\` type($res)`,
    ...like(twin, (view: { op: Operation; overflowFlags?: unknown; isExact?: unknown }) => ({
      overflowFlags: view.overflowFlags,
      isExact: view.isExact,
      ...fastmathOf(view.op),
    })),
    ...behavior,
  });
}

const COMMUTATIVE = ["commutative"] as const;
const plain = { type: integers, attributes: {} };
const wrapping = { type: integers, attributes: { overflowFlags }, flagsAfter: OVERFLOW };
const exact = { type: integers, attributes: { isExact: unitAttr }, flagsBefore: "(`exact` $isExact^)?" };
const floating = { type: floats, attributes: { fastmathFlags } };

/** A scalar constant. Its attribute may be of another type than the value, such as `index`. */
export function scalarConstant(value: Value): bigint | undefined {
  const attribute = constantAttribute(value);
  return attribute instanceof IntegerAttr ? BigInt.asIntN(arith.widthOf(value), attribute.value) : undefined;
}

const onConstants =
  (meaning: arith.IntegerMeaning) =>
  ({ lhs, rhs }: { lhs: Value; rhs: Value }): Attribute | undefined => {
    const a = scalarConstant(lhs);
    const b = scalarConstant(rhs);
    const result =
      a === undefined || b === undefined ? undefined : arith.computeInteger(meaning, a, b, arith.widthOf(lhs));
    return result === undefined ? undefined : IntegerAttr.get(lhs.type as IntegerType, result);
  };

export const Add = binary("add", wrapping, arith.AddI, { commutative: true });
export const Sub = binary("sub", wrapping, arith.SubI);
export const Mul = binary("mul", wrapping, arith.MulI, { commutative: true });
export const UDiv = binary("udiv", exact, arith.DivUI);
export const SDiv = binary("sdiv", exact, arith.DivSI);
export const URem = binary("urem", plain, arith.RemUI);
export const SRem = binary("srem", plain, arith.RemSI);
export const And = binary("and", plain, arith.AndI);
export const XOr = binary("xor", plain, arith.XOrI);
export const Shl = binary("shl", wrapping, arith.ShLI, { fold: onConstants(arith.INTEGER_MEANINGS.shl) });
export const LShr = binary("lshr", exact, arith.ShRUI);
export const AShr = binary("ashr", exact, arith.ShRSI);

export const Or = binary(
  "or",
  { type: integers, attributes: { isDisjoint: unitAttr }, flagsBefore: "(`disjoint` $isDisjoint^)?" },
  arith.OrI,
  {
    fold: onConstants(arith.INTEGER_MEANINGS.or),
    evaluateElement: arith.inAnyDomain(
      ({ int }, { isDisjoint }) =>
        (a: arith.Int, b: arith.Int) =>
          isDisjoint && !int.equal(int.and(a, b), 0n) ? poison : int.or(a, b),
    ),
  },
);

export const FAdd = binary("fadd", floating, arith.AddF);
export const FSub = binary("fsub", floating, arith.SubF);
export const FMul = binary("fmul", floating, arith.MulF);
export const FDiv = binary("fdiv", floating, arith.DivF);
export const FRem = binary("frem", floating, arith.RemF);

export const FNeg = defineOp("llvm.fneg", {
  summary: "Float negation",
  operands: { operand: floats },
  attributes: { fastmathFlags },
  results: { res: floats },
  traits: ["pure", "sameOperandsAndResultType"],
  format: "$operand attr-dict `:` type($res)",
  ...like(arith.NegF),
});

export const booleans: TypeConstraint<IntegerType | VectorType> = anyOf([bool, lanesOf(bool)]);
const comparable = anyOf([integers, pointers]);
const comparison = {
  results: { res: booleans },
  traits: ["pure", "sameTypeOperands"],
  derivedTypes: { res: { ...arith.comparison.derivedTypes.result } },
  format: "$predicate $lhs `,` $rhs attr-dict `:` type($lhs)",
} as const;

const isNull = (value: Value): boolean => constantAttribute(value) === zeroAttr;
const isOnStack = (value: Value): boolean => value.definingOp?.name === "llvm.alloca";

export const ICmp = defineOp("llvm.icmp", {
  summary: "Integer or pointer comparison",
  operands: { lhs: comparable, rhs: comparable },
  attributes: { predicate: integerPredicate },
  ...comparison,
  fold({ predicate, lhs, rhs }) {
    const differ = (isOnStack(lhs) && isNull(rhs)) || (isNull(lhs) && isOnStack(rhs));
    if ((predicate !== "eq" && predicate !== "ne") || (lhs !== rhs && !differ)) return undefined;
    return numberAttribute(withElementOf(lhs.type, i1), BigInt(differ === (predicate === "ne")));
  },
  ...like(arith.CmpI, ({ predicate }: { op: Operation; predicate: string }) => ({ predicate })),
});

export const FCmp = defineOp("llvm.fcmp", {
  summary: "Float comparison",
  operands: { lhs: floats, rhs: floats },
  attributes: { predicate: floatPredicate, fastmathFlags },
  ...comparison,
  ...like(arith.CmpF, ({ op, predicate }: { op: Operation; predicate: string }) => ({
    predicate: predicate.replace("_", ""),
    ...fastmathOf(op),
  })),
});

export const Select = defineOp("llvm.select", {
  summary: "One of two values, as a whole or lane by lane",
  operands: { condition: booleans, trueValue: anyType, falseValue: anyType },
  attributes: { fastmathFlags },
  results: { res: compatible },
  traits: ["pure"],
  sameTypes: [["trueValue", "falseValue", "res"]],
  format: "operands attr-dict `:` type($condition) `,` type($res)",
  verify: ({ condition: { type }, res }) =>
    type instanceof VectorType &&
    type !== withElementOf(res.type, i1) &&
    `expected a condition with the lanes of '${res.type}', but got '${type}'`,
  evaluate: ({ condition, trueValue, falseValue }) => arith.selectData(condition, trueValue, falseValue),
});
