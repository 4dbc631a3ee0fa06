import * as arith from "../../dialects/arith/ops.ts";
import * as indexOps from "../../dialects/index/ops.ts";
import {
  type AnyOpDef,
  anyFloat,
  bool,
  constantAttribute,
  DYNAMIC,
  f32,
  floatLike,
  IntegerAttr,
  indexType,
  isNumberType,
  type Rule,
  rule,
  ruleForAny,
  TensorType,
  type Value,
  withElementOf,
} from "../../dialects/kit.ts";
import * as math from "../../dialects/math/ops.ts";
import * as tensor from "../../dialects/tensor/ops.ts";
import * as ub from "../../dialects/ub/ops.ts";
import { binary, compare, compareFloats, select } from "../single-ops.ts";

const ARITH_TWINS = new Map<AnyOpDef, AnyOpDef>([
  [indexOps.Add, arith.AddI],
  [indexOps.Sub, arith.SubI],
  [indexOps.Mul, arith.MulI],
  [indexOps.DivS, arith.DivSI],
  [indexOps.DivU, arith.DivUI],
  [indexOps.CeilDivS, arith.CeilDivSI],
  [indexOps.CeilDivU, arith.CeilDivUI],
  [indexOps.FloorDivS, arith.FloorDivSI],
  [indexOps.RemS, arith.RemSI],
  [indexOps.RemU, arith.RemUI],
  [indexOps.MaxS, arith.MaxSI],
  [indexOps.MaxU, arith.MaxUI],
  [indexOps.MinS, arith.MinSI],
  [indexOps.MinU, arith.MinUI],
  [indexOps.Shl, arith.ShLI],
  [indexOps.ShrS, arith.ShRSI],
  [indexOps.ShrU, arith.ShRUI],
  [indexOps.And, arith.AndI],
  [indexOps.Or, arith.OrI],
  [indexOps.XOr, arith.XOrI],
]);

/** index.add(a, b) -> arith.addi(a, b), and so on */
const lowerIndexArithmetic = ruleForAny("lower-index-arithmetic", [...ARITH_TWINS.keys()], {
  match: (op) => ARITH_TWINS.get(op.def),
  build: (twin, b, op) => binary(b, twin, op.operand(0), op.operand(1)),
});

/** index.cmp -> arith.cmpi */
const lowerIndexComparison = rule("lower-index-comparison", indexOps.Cmp, {
  match: () => true,
  build: (_, b, { pred, lhs, rhs }) => compare(b, pred, lhs, rhs).as(bool),
});

/** index.casts -> arith.index_cast, and index.castu -> arith.index_castui */
const lowerIndexCast = ruleForAny("lower-index-cast", [indexOps.CastS, indexOps.CastU], {
  match: (op) => (op.def === indexOps.CastS ? arith.IndexCast : arith.IndexCastUI),
  build: (cast, b, op) => b.create(cast, { in: op.operand(0), out: op.result.type }),
});

/** index.constant, index.sizeof -> arith.constant */
const lowerIndexConstant = ruleForAny(
  "lower-index-constant",
  [indexOps.Constant, indexOps.BoolConstant, indexOps.SizeOf],
  {
    match: (op) => constantAttribute(op.result) ?? IntegerAttr.get(indexType, BigInt(indexType.width)),
    build: (value, b) => b.create(arith.Constant, { value }),
  },
);

/** poison -> 0, or a tensor as small as its type allows */
const refinePoison = rule("refine-poison", ub.Poison, {
  match: ({ result: { type } }) => (isNumberType(type) || type instanceof TensorType) && type,
  build: (type, b) =>
    type instanceof TensorType
      ? tensor.empty(
          b,
          type.shape.map((size) => (size === DYNAMIC ? arith.indexValue(b, 0) : size)),
          type.element,
        )
      : arith.constant(b, type, 0),
});

/** convertf(x) -> truncf(extf(x)), through a format that holds every x */
const lowerConvertF = rule("lower-convertf", arith.ConvertF, {
  match: () => true,
  build(_, b, { in: source, out, roundingmode }) {
    const wide = b.create(arith.ExtF, { in: source, out: withElementOf(source.type, f32) });
    return b.create(arith.TruncF, { in: wide, out: out.type, roundingmode }).as(floatLike);
  },
});

/** flush_denormals(x) -> |x| < the smallest normal ? x * 0 : x */
const lowerFlushDenormals = rule("lower-flush-denormals", arith.FlushDenormals, {
  match: ({ operand }) => operand.is(anyFloat),
  build(_, b, { operand }) {
    const magnitude = b.create(math.AbsF, { operand });
    const isSubnormal = compareFloats(b, "olt", magnitude, arith.smallestNormal(arith.formatOf(operand)));
    return select(b, isSubnormal, binary(b, arith.MulF, operand, 0), operand).as(floatLike);
  },
});

/** maximumnumf(a, b) -> maximumf(a is NaN ? b : a, b is NaN ? a : b), and the same for the minimum */
const lowerExtremeNumber = rule("lower-extreme-number", [arith.MaximumNumF, arith.MinimumNumF], {
  match: ({ op, lhs }) => lhs.is(anyFloat) && (op.def === arith.MaximumNumF ? arith.MaximumF : arith.MinimumF),
  build(extremum, b, { lhs, rhs }) {
    const unlessNaN = (x: Value, other: Value): Value => select(b, compareFloats(b, "uno", x, x), other, x);
    return binary(b, extremum, unlessNaN(lhs, rhs), unlessNaN(rhs, lhs)).as(floatLike);
  },
});

/** subui_extended(a, b) -> a - b, a < b */
const lowerSubUIExtended = rule("lower-subui-extended", arith.SubUIExtended, {
  match: () => true,
  build: (_, b, { lhs, rhs }) => [binary(b, arith.SubI, lhs, rhs), compare(b, "ult", lhs, rhs)],
});

export const scalarRules: readonly Rule[] = [
  lowerConvertF,
  lowerFlushDenormals,
  lowerExtremeNumber,
  lowerSubUIExtended,
  lowerIndexArithmetic,
  lowerIndexComparison,
  lowerIndexCast,
  lowerIndexConstant,
  refinePoison,
];
