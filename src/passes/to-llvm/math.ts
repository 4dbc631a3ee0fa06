import { type AnyOpDef, type Builder, i1, type Value, withElementOf } from "../../dialects/kit.ts";
import * as llvm from "../../dialects/llvm/ops.ts";
import * as math from "../../dialects/math/ops.ts";
import { constant, emit, extract } from "./building.ts";
import { byRows, fastmathOf, flagsOf, renamed, withTwoResults } from "./elementwise.ts";
import type { Lowering } from "./lowering.ts";

/** The bits by which `llvm.is.fpclass` names kinds of floats. */
const NANS = 0b00_0000_0011;
const FINITE_NUMBERS = 0b01_1111_1000;

const TWINS: readonly (readonly [AnyOpDef, AnyOpDef, object?])[] = [
  [math.AbsF, llvm.FAbs],
  [math.AbsI, llvm.Abs, { is_int_min_poison: false }],
  [math.Acos, llvm.ACos],
  [math.Asin, llvm.ASin],
  [math.Atan, llvm.ATan],
  [math.Atan2, llvm.ATan2],
  [math.Ceil, llvm.FCeil],
  [math.CopySign, llvm.CopySign],
  [math.Cos, llvm.Cos],
  [math.Cosh, llvm.Cosh],
  [math.CountLeadingZeros, llvm.CountLeadingZeros, { is_zero_poison: false }],
  [math.CountTrailingZeros, llvm.CountTrailingZeros, { is_zero_poison: false }],
  [math.CtPop, llvm.CtPop],
  [math.Exp, llvm.Exp],
  [math.Exp2, llvm.Exp2],
  [math.Floor, llvm.FFloor],
  [math.Fma, llvm.FMA],
  [math.FPowI, llvm.PowI],
  [math.IsFinite, llvm.IsFPClass, { bit: FINITE_NUMBERS }],
  [math.IsNaN, llvm.IsFPClass, { bit: NANS }],
  [math.Log, llvm.Log],
  [math.Log10, llvm.Log10],
  [math.Log2, llvm.Log2],
  [math.PowF, llvm.Pow],
  [math.Round, llvm.Round],
  [math.RoundEven, llvm.RoundEven],
  [math.Sin, llvm.Sin],
  [math.Sinh, llvm.Sinh],
  [math.Sqrt, llvm.Sqrt],
  [math.Tan, llvm.Tan],
  [math.Tanh, llvm.Tanh],
  [math.Trunc, llvm.FTrunc],
];

function compare(b: Builder, predicate: "oeq" | "olt", lhs: Value, rhs: Value): Value {
  return emit(b, llvm.FCmp, [lhs, rhs], withElementOf(lhs.type, i1), { predicate });
}

/**
 * `result` is f(`seen`), where `seen` is what rounding near 1 has left of `x`. Near zero, f(t) / t hardly changes, so
 * scaling by x / seen restores the lost digits. Fast-math flags would let LLVM cancel that, so none is passed on.
 */
function restored(b: Builder, x: Value, seen: Value, result: Value): Value {
  const { type } = x;
  const scaled = emit(b, llvm.FMul, [result, emit(b, llvm.FDiv, [x, seen], type)], type);
  const nearZero = emit(b, llvm.Select, [compare(b, "oeq", seen, constant(b, type, 0)), x, scaled], type);
  const isSmall = compare(b, "olt", emit(b, llvm.FAbs, [x], type), constant(b, type, 0.5));
  return emit(b, llvm.Select, [isSmall, nearZero, result], type);
}

/** expm1(x) -> exp(x) - 1, with its digits restored */
const lowerExpM1 = byRows(math.ExpM1, (b, [x], type) => {
  const power = emit(b, llvm.Exp, [x], type);
  const result = emit(b, llvm.FSub, [power, constant(b, type, 1)], type);
  return restored(b, x, emit(b, llvm.Log, [power], type), result);
});

/** log1p(x) -> log(1 + x), with its digits restored */
export const lowerLog1p: Lowering = byRows(math.Log1p, (b, [x], type) => {
  const one = constant(b, type, 1);
  const sum = emit(b, llvm.FAdd, [one, x], type);
  return restored(b, x, emit(b, llvm.FSub, [sum, one], type), emit(b, llvm.Log, [sum], type));
});

/** rsqrt(x) -> 1 / sqrt(x) */
const lowerRsqrt = byRows(math.Rsqrt, (b, operands, type, op) =>
  emit(b, llvm.FDiv, [constant(b, type, 1), emit(b, llvm.Sqrt, operands, type, flagsOf(op))], type, flagsOf(op)),
);

const lowerSincos = withTwoResults(math.Sincos, (b, [x], op) => {
  const both = emit(b, llvm.Sincos, [x], llvm.structType([x.type, x.type]), fastmathOf(op));
  return [extract(b, both, [0]), extract(b, both, [1])];
});

export const mathRules: readonly Lowering[] = [
  ...TWINS.map(([def, twin, fields]) => renamed(def, twin, fields)),
  lowerExpM1,
  lowerLog1p,
  lowerRsqrt,
  lowerSincos,
];
