import { Apply, Max, Min } from "../../../dialects/affine/apply-ops.ts";
import * as arith from "../../../dialects/arith/ops.ts";
import { widthOf } from "../../../dialects/arith/widths.ts";
import * as index from "../../../dialects/index/ops.ts";
import {
  AffineBinary,
  AffineDim,
  type AffineExpr,
  type AffineMap,
  AffineSymbol,
  allDefined,
  ceilDivide,
  DYNAMIC,
  floorDivide,
  type Operation,
  RankedType,
  required,
  VectorType,
} from "../../../dialects/kit.ts";
import { BINARY_RANGES, type Binary, compareRanges } from "./arithmetic.ts";
import {
  hull,
  type Interval,
  maximum,
  minimum,
  overlap,
  product,
  quotient,
  remainder,
  spanOf,
  sum,
} from "./interval.ts";
import { IntegerRange, limitsOf, type Reading } from "./range.ts";

/** The range of an op's one result, from those of its operands. */
export type RangeRule = (operands: readonly IntegerRange[], op: Operation) => IntegerRange | undefined;

const INDEX_WIDTH = 64;
/** The ops of the `index` dialect must also be right on a machine of this width. */
const NARROW_INDEX_WIDTH = 32;
const SIZES: Interval = { min: 0n, max: limitsOf(INDEX_WIDTH, "signed").max };

const narrowed = (range: IntegerRange): IntegerRange => range.resized(NARROW_INDEX_WIDTH, "signed");

function atBothWidths(binary: Binary): RangeRule {
  return ([a, b]) => {
    const wide = binary(a, b, []);
    const narrow = binary(narrowed(a), narrowed(b), []);
    const low = narrowed(wide);
    return low.union(narrow) === low ? wide : wide.union(narrow.resized(INDEX_WIDTH, "signed"));
  };
}

function withFlags(binary: Binary): RangeRule {
  return ([a, b], op) => {
    const wrapping = arith.AddI.match(op) ?? arith.SubI.match(op) ?? arith.MulI.match(op) ?? arith.ShLI.match(op);
    return binary(a, b, wrapping?.overflowFlags ?? []);
  };
}

function resizing(reading: Reading): RangeRule {
  return ([input], { result }) => input.resized(widthOf(result), reading);
}

function indexCast(reading: Reading): RangeRule {
  return ([input], { result }) => {
    const width = widthOf(result);
    const wide = input.resized(width, reading);
    return input.width > NARROW_INDEX_WIDTH ? wide.union(narrowed(input).resized(width, reading)) : wide;
  };
}

const sameAsFirst: RangeRule = ([first]) => first;
const anyOfFirstTwo: RangeRule = ([a, b]) => a.union(b);

const dimension: RangeRule = ([, axis], op) => {
  const { type } = op.operand(0);
  if (!(type instanceof RankedType)) return IntegerRange.wrapping(INDEX_WIDTH, SIZES);
  const sizes = type.shape
    .filter((_, i) => axis.signed.min <= i && i <= axis.signed.max)
    .map((size) => (size === DYNAMIC || !Number.isSafeInteger(size) ? SIZES : spanOf([BigInt(size)])));
  return sizes.length > 0 ? IntegerRange.wrapping(INDEX_WIDTH, hull(sizes)) : undefined;
};

function intervalOfExpr(expr: AffineExpr, map: AffineMap, inputs: readonly IntegerRange[]): Interval | undefined {
  if (expr instanceof AffineDim) return inputs[expr.position].signed;
  if (expr instanceof AffineSymbol) return inputs[map.dimCount + expr.position].signed;
  if (!(expr instanceof AffineBinary)) return spanOf([required(expr.evaluate([]), "constant")]);
  const a = intervalOfExpr(expr.lhs, map, inputs);
  const b = intervalOfExpr(expr.rhs, map, inputs);
  if (!a || !b) return undefined;
  if (expr.operator === "+") return sum(a, b);
  if (expr.operator === "*") return product(a, b);
  const divisor = overlap(b, { min: 1n, max: b.max });
  if (!divisor) return undefined;
  if (expr.operator === "mod") return a.min >= 0n ? remainder(a, divisor) : { min: 0n, max: divisor.max - 1n };
  return quotient(a, divisor, expr.operator === "floordiv" ? floorDivide : ceilDivide);
}

function applying(pick: (a: Interval, b: Interval) => Interval): RangeRule {
  return (inputs, op) => {
    const { map } = required(Apply.match(op) ?? Min.match(op) ?? Max.match(op), "affine op");
    const results = allDefined(map.results.map((result) => intervalOfExpr(result, map, inputs)));
    const wrapped = results?.map((exact) => IntegerRange.wrapping(INDEX_WIDTH, exact));
    // Whether a result wraps before or after it is picked is up to the lowering.
    const fits = results?.every(
      (exact, i) => wrapped?.[i].signed.min === exact.min && wrapped[i].signed.max === exact.max,
    );
    return results?.length && fits ? IntegerRange.wrapping(INDEX_WIDTH, results.reduce(pick)) : undefined;
  };
}

const BINARIES: [string, RangeRule][] = Object.entries(BINARY_RANGES).flatMap(([name, binary]) => [
  [`arith.${name}i`, withFlags(binary)],
  [`index.${name}`, atBothWidths(binary)],
]);

/** By the name of the op. */
export const RANGE_RULES: ReadonlyMap<string, RangeRule> = new Map([
  ...BINARIES,
  ...Object.entries<RangeRule>({
    "affine.apply": applying(minimum),
    "affine.max": applying(maximum),
    "affine.min": applying(minimum),
    "arith.cmpi": ([a, b], op) => compareRanges(arith.CmpI.view(op).predicate, a, b),
    "arith.extsi": resizing("signed"),
    "arith.extui": resizing("unsigned"),
    "arith.index_cast": resizing("signed"),
    "arith.index_castui": resizing("unsigned"),
    "arith.select": ([{ value }, a, b]) => (value === undefined ? a.union(b) : value ? a : b),
    "arith.trunci": resizing("signed"),
    "index.casts": indexCast("signed"),
    "index.castu": indexCast("unsigned"),
    "index.cmp": ([a, b], op) => {
      const { pred } = index.Cmp.view(op);
      return compareRanges(pred, a, b).union(compareRanges(pred, narrowed(a), narrowed(b)));
    },
    "index.sizeof": () => IntegerRange.wrapping(INDEX_WIDTH, spanOf([NARROW_INDEX_WIDTH, INDEX_WIDTH].map(BigInt))),
    "memref.dim": dimension,
    "tensor.dim": dimension,
    "vector.broadcast": sameAsFirst,
    "vector.extract": sameAsFirst,
    "vector.from_elements": (elements) => elements.reduce((a, b) => a.union(b)),
    "vector.insert": anyOfFirstTwo,
    "vector.shape_cast": sameAsFirst,
    "vector.step": (_, { result }) => {
      const { type } = result;
      if (!(type instanceof VectorType) || type.isScalable) return undefined;
      return IntegerRange.wrapping(widthOf(result), { min: 0n, max: BigInt(type.shape[0] - 1) });
    },
    "vector.transpose": sameAsFirst,
  }),
]);
