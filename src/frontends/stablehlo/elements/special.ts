// Special functions, from their series. All but `inverseErf` work in float64, where the series' cancellation is harmless.
import { FLOAT64 } from "../../../builder/element-types.ts";
import type { ScalarExpr } from "../../../builder/scalar.ts";
import { range } from "../../../dialects/kit.ts";
import * as math from "../../../dialects/math/ops.ts";

/** B2, B4, ... */
const BERNOULLI = [1 / 6, -1 / 30, 1 / 42, -1 / 30, 5 / 66, -691 / 2730, 7 / 6, -3617 / 510, 43867 / 798];
/** From here on, the asymptotic series with those terms are exact in float64. */
const LARGE = 10;

/** The sum of coefficients[k] * x^k. */
const polynomial = (x: ScalarExpr, coefficients: readonly number[]): ScalarExpr =>
  coefficients
    .slice(0, -1)
    .reduceRight((sum, coefficient) => sum.mul(x).add(coefficient), x.like(coefficients[coefficients.length - 1]));

const reciprocal = (x: ScalarExpr): ScalarExpr => x.like(1).div(x);
const isPole = (x: ScalarExpr): ScalarExpr => x.le(0).and(x.eq(x.floor()));
/** pi * x, less whole turns of pi, so that its sine and tangent are accurate near their zeros. */
const halfTurns = (x: ScalarExpr): ScalarExpr => x.sub(x.round()).mul(Math.PI);

/** Stirling's series, after gamma(x + 1) = x gamma(x) has made the argument large, and with reflection below 0. */
export function logGamma(given: ScalarExpr): ScalarExpr {
  const x = given.to(FLOAT64);
  const positive = x.abs();
  const isSmall = positive.lt(LARGE);
  const z = isSmall.select(positive.add(LARGE), positive);
  const rising = range(LARGE).reduce((product, k) => product.mul(positive.add(k)), x.like(1));
  const series = polynomial(
    reciprocal(z.square()),
    BERNOULLI.map((b, k) => b / ((2 * k + 2) * (2 * k + 1))),
  ).div(z);
  const stirling = z
    .sub(0.5)
    .mul(z.log().sub(1))
    .add((Math.log(2 * Math.PI) - 1) / 2)
    .add(series);
  const value = stirling.sub(isSmall.select(rising, 1).log());
  const reflected = halfTurns(x).math(math.Sin).abs().div(Math.PI).log().add(positive.log()).add(value).neg();
  const general = x.eq(1).or(x.eq(2)).select(0, x.lt(0).select(reflected, value));
  return positive.eq(Infinity).select(Infinity, general);
}

export function digamma(given: ScalarExpr): ScalarExpr {
  const x = given.to(FLOAT64);
  const isReflected = x.lt(0.5);
  const positive = isReflected.select(x.like(1).sub(x), x);
  const z = positive.add(LARGE);
  const series = polynomial(reciprocal(z.square()), [0, ...BERNOULLI.map((b, k) => b / (2 * k + 2))]);
  const value = range(LARGE).reduce(
    (sum, k) => sum.sub(reciprocal(positive.add(k))),
    z.log().sub(z.like(0.5).div(z)).sub(series),
  );
  const reflected = value.sub(x.like(Math.PI).div(halfTurns(x).math(math.Tan)));
  return isPole(x).select(NaN, isReflected.select(reflected, value));
}

/** The first terms one by one, and the rest by the Euler-Maclaurin formula. */
export function zeta(givenPower: ScalarExpr, givenStart: ScalarExpr): ScalarExpr {
  const s = givenPower.to(FLOAT64);
  const q = givenStart.to(FLOAT64);
  const termAt = (k: number): ScalarExpr => q.add(k).math(math.PowF, s.neg());
  const z = q.add(LARGE);
  const corrections = BERNOULLI.reduceRight((rest, b, k) => {
    const growth = s
      .add(2 * k + 1)
      .mul(s.add(2 * k + 2))
      .div(z.square().mul((2 * k + 3) * (2 * k + 4)));
    return rest.mul(growth).add(b);
  }, s.like(0));
  const tail = z
    .div(s.sub(1))
    .add(0.5)
    .add(corrections.mul(s).div(z.mul(2)))
    .mul(termAt(LARGE));
  const sum = range(LARGE).reduceRight((total, k) => total.add(termAt(k)), tail);
  const atPole = s.rem(2).eq(0).select(Infinity, s.like(NaN));
  const isUndefined = s.lt(1).or(q.le(0).and(s.ne(s.floor())));
  return s.eq(1).select(Infinity, isUndefined.select(NaN, isPole(q).select(atPole, sum)));
}

export function polygamma(givenOrder: ScalarExpr, x: ScalarExpr): ScalarExpr {
  const order = givenOrder.to(FLOAT64);
  const sign = order.rem(2).mul(2).sub(1);
  const value = sign.mul(logGamma(order.add(1)).exp()).mul(zeta(order.add(1), x));
  return order
    .lt(0)
    .or(order.ne(order.floor()))
    .select(NaN, order.eq(0).select(digamma(x), value));
}

/** Products of the first 0, 1, 2... ratios. */
function runningProducts(count: number, ratio: (k: number) => number): number[] {
  const products = [1];
  for (let k = 1; k < count; k++) products.push(products[k - 1] * ratio(k));
  return products;
}

/** Below this the power series is used, and above it the asymptotic one. Each has the terms that float64 needs there. */
const BESSEL_CROSSOVER = 20;

export function scaledBesselI1(given: ScalarExpr): ScalarExpr {
  const x = given.to(FLOAT64).abs();
  const near = polynomial(
    x.square(),
    runningProducts(38, (k) => 1 / (4 * k * (k + 1))),
  );
  const far = polynomial(
    reciprocal(x),
    runningProducts(28, (k) => ((2 * k - 1) ** 2 - 4) / (8 * k)),
  );
  const value = x
    .lt(BESSEL_CROSSOVER)
    .select(near.mul(x).mul(0.5).mul(x.neg().exp()), far.div(x.mul(2 * Math.PI).sqrt()));
  return value.math(math.CopySign, given.to(FLOAT64));
}

/** The constant of Winitzki's approximation, whose relative error is 0.002. */
const WINITZKI = 0.147;

/** That approximation, and then steps of Halley's method, each of which triples the digits. */
export function inverseErf(given: ScalarExpr): ScalarExpr {
  const x = given.widened().abs();
  const logarithm = x.neg().math(math.Log1p).add(x.math(math.Log1p));
  const middle = logarithm.mul(0.5).add(2 / (Math.PI * WINITZKI));
  let y = middle.square().sub(logarithm.div(WINITZKI)).sqrt().sub(middle).max(0).sqrt();
  for (const _ of range(x.type === FLOAT64 ? 3 : 2)) {
    const error = x.lt(0.5).select(y.math(math.Erf).sub(x), x.like(1).sub(x).sub(y.math(math.Erfc)));
    const step = error.mul(y.square().exp()).mul(Math.sqrt(Math.PI) / 2);
    y = y.sub(step.div(step.mul(y).add(1)));
  }
  return x.eq(1).select(Infinity, y).math(math.CopySign, given.widened());
}
