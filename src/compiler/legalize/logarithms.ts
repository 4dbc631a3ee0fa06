import type { Real } from "../../dialects/math/formula.ts";
import { CONSTANTS, POLYNOMIALS } from "./coefficients.ts";
import { Pair } from "./pair.ts";

// With x = 2^k (1 + f) and s = f / (2 + f), log(x) = k ln 2 + 2 atanh(s).

function reduce(x: Real): { k: Real; f: Real; s: Real } {
  const { significand, exponent } = x.decompose(Math.SQRT1_2);
  const f = significand.sub(1);
  return { k: exponent.toReal(), f, s: f.div(f.add(2)) };
}

function withSpecialCases(x: Real, result: Real): Real {
  return result.unless(x.is("oeq", Infinity), x).unless(x.is("oeq", 0), -Infinity).unless(x.is("ult", 0), NaN);
}

/** log(x) + correction. Writing 2s as f - sf keeps the error of the division out of the leading term. */
export function log(x: Real, correction = x.of(-0)): Real {
  const { k, f, s } = reduce(x);
  const [ln2Head, ln2Tail] = x.pick(CONSTANTS.ln2);
  const z = s.mul(s);
  const small = s.madd(z.polynomial(POLYNOMIALS.log).madd(z, f.neg()), k.madd(ln2Tail, correction));
  return withSpecialCases(x, k.madd(ln2Head, f.add(small)));
}

export function log1p(x: Real): Real {
  const sum = x.add(1);
  return log(sum, x.sub(sum.sub(1)).div(sum)).unless(x.is("oeq", 0), x);
}

/** With ten or so extra bits, for finite x above zero. */
export function preciseLog(x: Real): Pair {
  const { k, f, s: quotient } = reduce(x);
  const [ln2Head, ln2Tail] = x.pick(CONSTANTS.ln2);
  const product = Pair.product(quotient, f);
  const remainder = f.sub(quotient.mul(2)).sub(product.head).sub(product.tail);
  const s = new Pair(quotient, remainder.div(f.add(2)));
  const z = s.mul(s);
  const series = Pair.constant(x, "twoThirds").add(z.head.polynomial(POLYNOMIALS.preciseLog).mul(z.head));
  const { head, tail } = series.mul(z).add(x.of(2)).mul(s).add(k.mul(ln2Head));
  return Pair.orderedSum(head, k.madd(ln2Tail, tail));
}

const logTimes =
  (factor: keyof typeof CONSTANTS) =>
  (x: Real): Real =>
    withSpecialCases(x, preciseLog(x).mul(Pair.constant(x, factor)).rounded());

export const log2 = logTimes("log2e");
export const log10 = logTimes("log10e");

/** log(1 + excess), where 1 + excess nears 2a as a grows, but the square inside it overflows. */
function inverseHyperbolic(a: Real, excess: Real): Real {
  const isHuge = a.is("ogt", 2 ** a.precision);
  return log1p(excess.unless(isHuge, a)).add(a.of(0).unless(isHuge, Math.LN2));
}

export function asinh(x: Real): Real {
  const [a, square] = [x.abs(), x.mul(x)];
  return inverseHyperbolic(a, a.add(square.div(square.add(1).sqrt().add(1)))).withSignOf(x);
}

export function acosh(x: Real): Real {
  const t = x.sub(1);
  return inverseHyperbolic(x, t.add(t.madd(t, t.mul(2)).sqrt())).unless(x.is("olt", 1), NaN);
}

export function atanh(x: Real): Real {
  const a = x.abs();
  return log1p(a.mul(2).div(a.from(1)))
    .mul(0.5)
    .withSignOf(x);
}
