import {
  anyType,
  boolLike,
  constantBool,
  defineOp,
  floatLike,
  i1,
  integerLike,
  isPoison,
  mapElements,
  poison,
  ShapedData,
  ShapedType,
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
  fold: ({ predicate, lhs, rhs }) => lhs === rhs && BigInt(compareIntegers(predicate, 1, 0n, 0n)),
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
  verify({ condition, result }) {
    const expected = withElementOf(result.type, i1);
    return (
      condition.type !== i1 &&
      condition.type !== expected &&
      `expected condition type to have the same shape as the result type, expected '${expected}', but got '${condition.type}'`
    );
  },
  fold({ condition, true_value, false_value }) {
    const known =
      true_value === false_value || isPoison(false_value) || (isPoison(true_value) ? false : constantBool(condition));
    return known !== undefined && (known ? true_value : false_value);
  },
  foldsByEvaluation: true,
  evaluate({ condition, true_value, false_value }) {
    if (!(condition instanceof ShapedData)) return condition ? true_value : false_value;
    return mapElements([condition, true_value, false_value], 1, ([pick, a, b]) => [
      pick === poison ? poison : pick ? a : b,
    ]);
  },
});
