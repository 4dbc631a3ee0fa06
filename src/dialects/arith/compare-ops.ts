import {
  anyType,
  boolLike,
  constantBool,
  constantFloat,
  constantInt,
  defineOp,
  floatLike,
  i1,
  integerLike,
  isPoison,
  mapElements,
  poison,
  producer,
  RankedType,
  ShapedData,
  ShapedType,
  sameItems,
  type Type,
  withElementOf,
} from "../kit.ts";
import {
  type FloatPredicate,
  fastmath,
  floatPredicate,
  type IntegerPredicate,
  integerPredicate,
} from "./attributes.ts";
import { ExtSI, ExtUI } from "./cast-ops.ts";
import { unsigned, widthOf } from "./widths.ts";

const RELATIONS: Record<string, (a: number | bigint, b: number | bigint) => boolean> = {
  eq: (a, b) => a === b,
  ne: (a, b) => a !== b,
  lt: (a, b) => a < b,
  le: (a, b) => a <= b,
  gt: (a, b) => a > b,
  ge: (a, b) => a >= b,
  rd: () => true,
  no: () => false,
};

export function compareIntegers(predicate: IntegerPredicate, width: number, a: bigint, b: bigint): boolean {
  const holds = RELATIONS[predicate.slice(-2)];
  return predicate[0] === "u" ? holds(unsigned(width, a), unsigned(width, b)) : holds(a, b);
}

export function compareFloats(predicate: FloatPredicate, a: number, b: number): boolean {
  if (predicate === "true" || predicate === "false") return predicate === "true";
  return Number.isNaN(a) || Number.isNaN(b) ? predicate[0] === "u" : RELATIONS[predicate.slice(1)](a, b);
}

export const comparison = {
  results: { result: boolLike },
  traits: ["pure", "sameTypeOperands", "elementwise"],
  derivedTypes: {
    result: {
      from: "lhs",
      summary: "result type has i1 element type and same shape as operands",
      derive: (type: Type): Type => withElementOf(type, i1),
    },
  },
} as const;

export const CmpI = defineOp("arith.cmpi", {
  summary: "Integer comparison",
  operands: { lhs: integerLike, rhs: integerLike },
  attributes: { predicate: integerPredicate },
  ...comparison,
  format: "$predicate `,` $lhs `,` $rhs attr-dict `:` type($lhs)",
  fold({ predicate, lhs, rhs, result }) {
    if (lhs === rhs) return BigInt(compareIntegers(predicate, 1, 0n, 0n));
    const limit = constantInt(rhs);
    if (limit === -1n) return predicate === "eq" && lhs.type === result.type && lhs.as(boolLike);
    if (limit !== 0n || predicate !== "ne") return undefined;
    const bit = (producer(lhs, ExtSI) ?? producer(lhs, ExtUI))?.in ?? lhs;
    return bit.type === result.type && bit.as(boolLike);
  },
  foldsByEvaluation: ({ lhs, rhs }) => !isPoison(lhs) && !isPoison(rhs),
  evaluateElement({ predicate, lhs }) {
    const width = widthOf(lhs);
    return (a: bigint, b: bigint) => BigInt(compareIntegers(predicate, width, a, b));
  },
});

export const CmpF = defineOp("arith.cmpf", {
  summary: "Float comparison",
  operands: { lhs: floatLike, rhs: floatLike },
  attributes: { predicate: floatPredicate, fastmath },
  ...comparison,
  format: "$predicate `,` $lhs `,` $rhs (`fastmath` `` $fastmath^)? attr-dict `:` type($lhs)",
  fold: ({ predicate, lhs, rhs }) =>
    (Number.isNaN(constantFloat(lhs)) || Number.isNaN(constantFloat(rhs))) &&
    BigInt(compareFloats(predicate, NaN, NaN)),
  foldsByEvaluation: ({ lhs, rhs }) => !isPoison(lhs) && !isPoison(rhs),
  evaluateElement:
    ({ predicate }) =>
    (a: number, b: number) =>
      BigInt(compareFloats(predicate, a, b)),
});

export const Select = defineOp("arith.select", {
  summary: "One of two values, as a whole or element by element",
  operands: { condition: boolLike, true_value: anyType, false_value: anyType },
  results: { result: anyType },
  traits: ["pure", "elementwise"],
  sameTypes: [["true_value", "false_value", "result"]],
  parse(p) {
    const [condition, onTrue, onFalse, ...extra] = p.operands();
    if (!onFalse || extra.length > 0) p.failOp("expected 3 operands");
    const discardable = p.attrDict();
    const first = p.colonType();
    const [conditionType, result] = p.eat(",") ? [first, p.type()] : [i1, first];
    return {
      condition: p.resolve(condition, conditionType),
      true_value: p.resolve(onTrue, result),
      false_value: p.resolve(onFalse, result),
      result,
      discardable,
    };
  },
  print(p, { op, condition, result }) {
    p.print` ${op.operands}`;
    p.attrDict(op);
    p.print` : ${condition.type instanceof ShapedType ? [condition.type, result.type] : result.type}`;
  },
  verifyTypes({ condition: { type: mask }, result: { type } }) {
    const shapeOf = (each: Type): readonly number[] => (each instanceof RankedType ? each.shape : []);
    const fits =
      mask === i1 ||
      (mask instanceof ShapedType && type instanceof ShapedType && sameItems(shapeOf(mask), shapeOf(type)));
    return !fits && "failed to verify that condition is signless i1 or has matching shape";
  },
  verify({ condition, result }) {
    const expected = withElementOf(result.type, i1);
    return (
      condition.type !== i1 &&
      condition.type !== expected &&
      `expected condition type to have the same shape as the result type, expected '${expected}', but got '${condition.type}'`
    );
  },
  fold({ condition, true_value, false_value }) {
    const known = constantBool(condition);
    if (known !== undefined) return known ? true_value : false_value;
    if (true_value === false_value || isPoison(true_value)) return false_value;
    if (isPoison(false_value)) return true_value;
    if (condition.type === true_value.type && constantBool(true_value) && constantBool(false_value) === false)
      return condition;
    const test = producer(condition, CmpI);
    const comparesBoth = test && [true_value, false_value].every((value) => value === test.lhs || value === test.rhs);
    return comparesBoth && (test.predicate === "eq" ? false_value : test.predicate === "ne" && true_value);
  },
  foldsByEvaluation: true,
  evaluate({ condition, true_value, false_value }) {
    if (!(condition instanceof ShapedData)) return condition ? true_value : false_value;
    return mapElements([condition, true_value, false_value], 1, ([pick, a, b]) => [
      pick === poison ? poison : pick ? a : b,
    ]);
  },
});
