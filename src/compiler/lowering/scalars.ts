import * as arith from "../../dialects/arith/ops.ts";
import * as indexOps from "../../dialects/index/ops.ts";
import {
  type AnyOpDef,
  bool,
  constantAttribute,
  DYNAMIC,
  IntegerAttr,
  indexType,
  isNumberType,
  type Rule,
  rule,
  ruleForAny,
  TensorType,
} from "../../dialects/kit.ts";
import * as tensor from "../../dialects/tensor/ops.ts";
import * as ub from "../../dialects/ub/ops.ts";
import { binary, compare } from "./build.ts";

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

export const scalarRules: readonly Rule[] = [
  lowerIndexArithmetic,
  lowerIndexComparison,
  lowerIndexCast,
  lowerIndexConstant,
  refinePoison,
];
