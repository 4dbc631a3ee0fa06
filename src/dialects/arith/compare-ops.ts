import {
  anyType,
  boolLike,
  constantBool,
  constantFloat,
  constantInt,
  type Data,
  defineOp,
  type ElementEvaluator,
  floatLike,
  i1,
  integerLike,
  isPoison,
  mapElements,
  type Operation,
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
import { CONCRETE, type Float, type Int, inAnyDomain } from "./domain.ts";
import { floatMeaning } from "./fast-math.ts";
import { widthOf } from "./widths.ts";

interface Order<T> {
  equal(a: T, b: T): boolean;
  less(a: T, b: T): boolean;
}

/** On numbers that are not NaN. */
const RELATIONS: Record<string, <T>(order: Order<T>, a: T, b: T) => boolean> = {
  eq: (order, a, b) => order.equal(a, b),
  ne: (order, a, b) => !order.equal(a, b),
  lt: (order, a, b) => order.less(a, b),
  le: (order, a, b) => !order.less(b, a),
  gt: (order, a, b) => order.less(b, a),
  ge: (order, a, b) => !order.less(a, b),
  rd: () => true,
  no: () => false,
};

export function compareIntegers(
  predicate: IntegerPredicate,
  width: number,
  a: Int,
  b: Int,
  int = CONCRETE.int,
): boolean {
  const holds = RELATIONS[predicate.slice(-2)];
  return predicate[0] === "u" ? holds(int, int.unsigned(width, a), int.unsigned(width, b)) : holds(int, a, b);
}

export function compareFloats(predicate: FloatPredicate, a: Float, b: Float, float = CONCRETE.float): boolean {
  if (predicate === "true" || predicate === "false") return predicate === "true";
  return float.isNaN(a) || float.isNaN(b) ? predicate[0] === "u" : RELATIONS[predicate.slice(1)](float, a, b);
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
  evaluateElement: inAnyDomain(({ int }, { predicate, lhs }) => {
    const width = widthOf(lhs);
    return (a: Int, b: Int) => BigInt(compareIntegers(predicate, width, a, b, int));
  }),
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
  evaluateElement: floatMeaning(
    ({ float }, { predicate }: { op: Operation; predicate: FloatPredicate }) =>
      (a: Float, b: Float) =>
        BigInt(compareFloats(predicate, a, b, float)),
  ),
});

export const selectLane: ElementEvaluator = ([pick, a, b]) => [pick === poison ? poison : pick ? a : b];

export function selectData(condition: Data, onTrue: Data, onFalse: Data): Data {
  if (!(condition instanceof ShapedData)) return condition ? onTrue : onFalse;
  return mapElements([condition, onTrue, onFalse], 1, selectLane)[0];
}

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
  evaluate: ({ condition, true_value, false_value }) => selectData(condition, true_value, false_value),
});
