import type { AnyOpDef } from "../../dialects/kit.ts";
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

/** expm1(x) -> exp(x) - 1 */
const lowerExpM1 = byRows(math.ExpM1, (b, operands, type, op) => {
  const one = constant(b, type, 1);
  return emit(b, llvm.FSub, [emit(b, llvm.Exp, operands, type, flagsOf(op)), one], type, flagsOf(op));
});

/** log1p(x) -> log(1 + x) */
export const lowerLog1p: Lowering = byRows(math.Log1p, (b, [x], type, op) =>
  emit(b, llvm.Log, [emit(b, llvm.FAdd, [constant(b, type, 1), x], type, flagsOf(op))], type, flagsOf(op)),
);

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
