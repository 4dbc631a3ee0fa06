import {
  type Builder,
  boolLike,
  constantAttribute,
  constantFloat,
  FloatType,
  IntegerType,
  i1,
  integerLike,
  producer,
  type Rule,
  rule,
  type Value,
} from "../kit.ts";
import { extendedAlike } from "./cast-rules.ts";
import {
  CmpF,
  CmpI,
  compareFloats,
  complemented,
  constant,
  ExtUI,
  formatOf,
  highestSigned,
  type IntegerPredicate,
  lowestSigned,
  Select,
  SIToFP,
  scalarInt,
  UIToFP,
  widthOf,
  XOrI,
} from "./ops.ts";

type Relation = "eq" | "ne" | "lt" | "le" | "gt" | "ge";
const OPPOSITE = { eq: "ne", ne: "eq", lt: "ge", le: "gt", gt: "le", ge: "lt" } as const;
const MIRRORED = { eq: "eq", ne: "ne", lt: "gt", le: "ge", gt: "lt", ge: "le" } as const;

const isEquality = (relation: string): boolean => relation === "eq" || relation === "ne";
const relationOf = (predicate: string): Relation => predicate.slice(-2) as Relation;
const predicateOf = (relation: Relation, isSigned: boolean): IntegerPredicate =>
  (isEquality(relation) ? relation : (isSigned ? "s" : "u") + relation) as IntegerPredicate;
const through = (table: Record<Relation, Relation>, predicate: IntegerPredicate): IntegerPredicate =>
  predicateOf(table[relationOf(predicate)], predicate[0] === "s");

/** c < x -> x > c */
const compareConstantLast = rule("compare-constant-last", CmpI, {
  match: ({ lhs, rhs }) => constantAttribute(lhs) && !constantAttribute(rhs),
  rewrite: (_, __, { op, predicate, lhs, rhs }) =>
    CmpI.update(op, { predicate: through(MIRRORED, predicate), lhs: rhs, rhs: lhs }),
});

/** ext(x) == ext(y) -> x == y */
const narrowEquality = rule("narrow-equality", CmpI, {
  match: (op) => isEquality(op.predicate) && extendedAlike(op),
  build: ({ operands }, b, { predicate }) => b.create(CmpI, { predicate, ...operands }),
});

/** not(x < y) -> x >= y */
const invertComparison = rule("invert-comparison", XOrI, {
  match: ({ lhs, rhs }) => scalarInt(rhs) === -1n && producer(lhs, CmpI),
  build: ({ predicate, lhs, rhs }, b) => b.create(CmpI, { predicate: through(OPPOSITE, predicate), lhs, rhs }),
});

/** Whether the rounding or overflow of a converted integer could change how it compares with `limit`. */
function conversionMatters(converted: Value, width: number, isSigned: boolean, limit: number): boolean {
  const { fractionBits, bias, nan } = formatOf(converted);
  const magnitudeBits = isSigned ? width - 1 : width;
  const magnitude = Math.abs(limit);
  if (magnitudeBits > bias && (magnitude === Infinity || nan !== "ieee")) return true;
  return width > fractionBits + 1 && magnitude >= 2 ** (fractionBits + 1) && magnitude < 2 ** (magnitudeBits + 1);
}

/** itofp(x) < c -> x < c as integers, or a constant */
const compareConvertedInteger = rule("compare-converted-integer", CmpF, {
  match({ lhs, rhs }) {
    const signed = producer(lhs, SIToFP);
    const source = (signed ?? producer(lhs, UIToFP))?.in;
    const limit = source && rhs.type instanceof FloatType ? constantFloat(rhs) : undefined;
    if (!source || limit === undefined || Number.isNaN(limit)) return undefined;
    const isSigned = signed !== undefined;
    return !conversionMatters(lhs, widthOf(source), isSigned, limit) && { x: source.as(integerLike), isSigned, limit };
  },
  build({ x, isSigned, limit }, b, { predicate }) {
    const width = widthOf(x);
    const [lowest, highest] = isSigned ? [lowestSigned(width), highestSigned(width)] : [0n, highestSigned(width + 1)];
    let relation = relationOf(predicate);
    const isWhole = Number.isInteger(limit);
    if (!(relation in OPPOSITE) || limit < lowest || limit > highest || (!isWhole && isEquality(relation)))
      return constant(b, i1, BigInt(compareFloats(predicate, 0, limit)));
    if (!isWhole) relation = relation[0] === "l" ? (limit > 0 ? "le" : "lt") : limit > 0 ? "gt" : "ge";
    const rhs = constant(b, x.type, Math.trunc(limit));
    return b.create(CmpI, { predicate: predicateOf(relation, isSigned), lhs: x, rhs });
  },
});

/** select(c, select(c, x, y), z) -> select(c, x, z), and likewise on the other side */
const skipDecidedSelect = rule("skip-decided-select", Select, {
  match({ condition, true_value, false_value }) {
    const [onTrue, onFalse] = [producer(true_value, Select), producer(false_value, Select)];
    if (onFalse?.condition === condition) return { true_value, false_value: onFalse.false_value };
    return onTrue?.condition === condition && { true_value: onTrue.true_value, false_value };
  },
  build: (choices, b, { condition }) => b.create(Select, { condition, ...choices }),
});

/** select(not(c), x, y) -> select(c, y, x) */
const selectOnComplement = rule("select-on-complement", Select, {
  match: ({ condition }) => condition.type === i1 && complemented(condition)?.as(boolLike),
  build: (condition, b, { true_value, false_value }) =>
    b.create(Select, { condition, true_value: false_value, false_value: true_value }),
});

const not = (b: Builder, bit: Value): Value => b.create(XOrI, { lhs: bit.as(boolLike), rhs: constant(b, i1, 1n) });

/** select(c, 1, 0) -> extui(c), and select(c, 0, 1) -> extui(not(c)) */
const selectBit = rule("select-bit", Select, {
  match({ true_value, false_value, result: { type } }) {
    const [one, onTrue, onFalse] = [type === i1 ? -1n : 1n, scalarInt(true_value), scalarInt(false_value)];
    const isInverted = onTrue === 0n && onFalse === one;
    return type instanceof IntegerType && (isInverted || (onTrue === one && onFalse === 0n)) && { isInverted };
  },
  build({ isInverted }, b, { condition, result: { type } }) {
    const bit = isInverted ? not(b, condition) : condition;
    return type === i1 ? bit : b.create(ExtUI, { in: bit, out: type });
  },
});

export const compareRules: readonly Rule[] = [
  compareConstantLast,
  narrowEquality,
  invertComparison,
  compareConvertedInteger,
  skipDecidedSelect,
  selectOnComplement,
  selectBit,
];
