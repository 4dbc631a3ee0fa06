// What each elementwise op makes of one element of each operand.
import { BOOL } from "../../../builder/element-types.ts";
import { refuse } from "../../../builder/refusal.ts";
import type { ScalarExpr } from "../../../builder/scalar.ts";
import * as arith from "../../../dialects/arith/ops.ts";
import * as complex from "../../../dialects/complex/formulas.ts";
import type { AnyOpDef } from "../../../dialects/kit.ts";
import * as math from "../../../dialects/math/ops.ts";
import type { Direction } from "../../../dialects/stablehlo/attributes.ts";
import type { Element } from "../tensor.ts";
import * as bits from "./bits.ts";
import * as special from "./special.ts";

type Pair = complex.Pair<ScalarExpr>;
type OnNumbers = (...numbers: ScalarExpr[]) => ScalarExpr;
type OnPairs = (...pairs: Pair[]) => Element;
export type Formula = (...elements: Element[]) => Element;

const noComplex: OnPairs = () => refuse("it does not take complex numbers");

/** The result may be wider than the operands: the caller rounds it. */
const formula =
  (onNumbers: OnNumbers, onPairs = noComplex): Formula =>
  (...elements): Element =>
    elements.some(({ length }) => length === 2)
      ? onPairs(...elements.map(([real, imaginary]): Pair => [real.widened(), imaginary.widened()]))
      : [onNumbers(...elements.map(([number]) => number))];

const mathFormula = (def: AnyOpDef, onPairs?: OnPairs): Formula =>
  formula((x, ...others) => x.math(def, ...others), onPairs);
const byKind =
  (onFloats: OnNumbers, onIntegers: OnNumbers): OnNumbers =>
  (...numbers): ScalarExpr =>
    (numbers[0].isFloat ? onFloats : onIntegers)(...numbers);

export const select = (condition: ScalarExpr, a: Element, b: Element): Element =>
  a.map((part, k) => condition.select(part, b[k]));

const RELATIONS = { EQ: "eq", NE: "ne", GE: "ge", GT: "gt", LE: "le", LT: "lt" } as const;

/** Complex numbers are ordered by their real parts, and then by their imaginary ones. */
export function compare(direction: Direction, isTotal: boolean, lhs: Element, rhs: Element): ScalarExpr {
  const [a, b] = [lhs, rhs].map((element) => element.map((x) => (isTotal && x.isFloat ? bits.totalOrderKey(x) : x)));
  const holds = a.map((part, k) => part[RELATIONS[direction]](b[k]));
  return holds.length === 1 ? holds[0] : a[0].eq(b[0]).select(holds[1], holds[0]);
}

function sign(x: ScalarExpr): ScalarExpr {
  if (x.isFloat) return x.eq(0).or(x.ne(x)).select(x, x.like(1).math(math.CopySign, x));
  return x.lt(0).select(-1, x.ne(0).to(x.type));
}

export const add = formula((a, b) => (a.type === BOOL ? a.or(b) : a.add(b)), complex.add);
export const subtract = formula((a, b) => a.sub(b), complex.sub);
export const multiply = formula((a, b) => (a.type === BOOL ? a.and(b) : a.mul(b)), complex.mul);
export const divide = formula(
  byKind((a, b) => a.div(b), bits.integerQuotient),
  complex.div,
);
export const conj = formula((x) => x, complex.conj);
export const maximum = formula(
  (a, b) => a.max(b),
  (a, b) => select(compare("GE", false, a, b), a, b),
);
export const minimum = formula(
  (a, b) => a.min(b),
  (a, b) => select(compare("LE", false, a, b), a, b),
);

/** By the name of the op in either dialect. */
export const FORMULAS: Readonly<Record<string, Formula | undefined>> = {
  abs: formula(
    (x) => x.abs(),
    (z) => [complex.abs(z)],
  ),
  acos: mathFormula(math.Acos, complex.acos),
  acosh: mathFormula(math.Acosh, complex.acosh),
  add,
  and: formula((a, b) => a.and(b)),
  asin: mathFormula(math.Asin, complex.asin),
  asinh: mathFormula(math.Asinh, complex.asinh),
  atan: mathFormula(math.Atan, complex.atan),
  atan2: mathFormula(math.Atan2, complex.atan2),
  atanh: mathFormula(math.Atanh, complex.atanh),
  bessel_i1e: formula(special.scaledBesselI1),
  cbrt: mathFormula(math.Cbrt, complex.cbrt),
  ceil: mathFormula(math.Ceil),
  clamp: (least, x, most) => minimum(maximum(x, least), most),
  complex: ([real], [imaginary]) => [real, imaginary],
  conj,
  convert: (x) => x,
  cosh: mathFormula(math.Cosh, complex.cosh),
  cosine: mathFormula(math.Cos, complex.cos),
  count_leading_zeros: formula((x) => x.apply(math.CountLeadingZeros)),
  digamma: formula(special.digamma),
  divide,
  erf: mathFormula(math.Erf),
  erf_inv: formula(special.inverseErf),
  erfc: mathFormula(math.Erfc),
  exponential: mathFormula(math.Exp, complex.exp),
  exponential_minus_one: mathFormula(math.ExpM1, complex.expm1),
  floor: mathFormula(math.Floor),
  imag: ([real, imaginary]) => [imaginary ?? real.like(0)],
  is_finite: formula((x) => x.widened().abs().lt(Infinity)),
  is_inf: formula((x) => x.widened().abs().eq(Infinity)),
  is_neg_inf: formula((x) => x.widened().eq(-Infinity)),
  is_pos_inf: formula((x) => x.widened().eq(Infinity)),
  lgamma: formula(special.logGamma),
  log: mathFormula(math.Log, complex.log),
  log_plus_one: mathFormula(math.Log1p, complex.log1p),
  logistic: formula((x) => x.widened().like(1).div(x.widened().neg().exp().add(1)), complex.logistic),
  maximum,
  minimum,
  mulhi: formula(bits.highProduct),
  multiply,
  negate: formula((x) => x.neg(), complex.neg),
  next_after: formula(bits.nextAfter),
  not: formula((x) => x.not()),
  or: formula((a, b) => a.or(b)),
  polygamma: formula(special.polygamma),
  popcnt: formula((x) => x.apply(math.CtPop)),
  power: formula(
    byKind((a, b) => a.math(math.PowF, b), bits.integerPower),
    complex.pow,
  ),
  real: ([real]) => [real],
  remainder: formula(byKind((a, b) => a.rem(b), bits.integerRemainder)),
  round_nearest_afz: mathFormula(math.Round),
  round_nearest_even: mathFormula(math.RoundEven),
  rsqrt: mathFormula(math.Rsqrt, complex.rsqrt),
  select: ([condition], a, b) => select(condition, a, b),
  shift_left: formula(bits.shift(arith.ShLI)),
  shift_right_arithmetic: formula(bits.shiftRightArithmetic),
  shift_right_logical: formula(bits.shift(arith.ShRUI)),
  sign: formula(sign, complex.sign),
  sine: mathFormula(math.Sin, complex.sin),
  sinh: mathFormula(math.Sinh, complex.sinh),
  sqrt: mathFormula(math.Sqrt, complex.sqrt),
  square: (x) => multiply(x, x),
  subtract,
  tan: mathFormula(math.Tan, complex.tan),
  tanh: mathFormula(math.Tanh, complex.tanh),
  uniform_dequantize: (x) => x,
  uniform_quantize: (x) => x,
  xor: formula((a, b) => a.xor(b)),
  zeta: formula(special.zeta),
};
