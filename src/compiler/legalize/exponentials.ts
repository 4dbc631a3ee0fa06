import type { Int, Real } from "../../dialects/math/formula.ts";
import { CONSTANTS, POLYNOMIALS } from "./coefficients.ts";
import { Pair } from "./pair.ts";

/**
 * The whole number n nearest to x * factor. Adding a large constant rounds the fraction away and leaves n + offset in
 * the low bits, which is faster than any conversion.
 */
function nearestWhole(x: Real, factor: number, offset: number): { n: Real; lowBits: Int } {
  const large = 1.5 * 2 ** x.format.fractionBits + offset;
  const shifted = x.madd(factor, large);
  return { n: shifted.sub(large), lowBits: shifted.bits() };
}

/** x - n ln 2 */
const reduce = (x: Real, n: Real): Real => x.pick(CONSTANTS.ln2).reduce((r, part) => n.madd(-part, r), x);
const powerOfTwo = (like: Real, biased: Int): Real => biased.shl(like.format.fractionBits).asReal();
/** e^r - 1, for |r| <= ln 2 / 2 */
const smallExpm1 = (r: Real): Real => r.mul(r).madd(r.polynomial(POLYNOMIALS.expm1), r);

/**
 * 2^(n + shift) * rest(x, n), with n nearest to x * factor. The power is two factors, so that it reaches infinity and
 * the subnormals. At the lower limit they are zero, which spares a masked softmax the slow path for underflow.
 */
function exponential(given: Real, factor: number, rest: (x: Real, n: Real) => Real, shift = 0): Real {
  const { bias } = given.format;
  const x = given.atLeast((-2 * bias - shift) / factor).atMost((bias + 3) / factor);
  const { n, lowBits } = nearestWhole(x, factor, 2 * bias + shift);
  const half = lowBits.shru(1);
  return rest(x, n)
    .mul(powerOfTwo(x, half))
    .mul(powerOfTwo(x, lowBits.sub(half)));
}

export function exp(given: Real): Real {
  return exponential(given, Math.LOG2E, (x, n) => {
    const r = reduce(x, n);
    return r.polynomial(POLYNOMIALS.exp).madd(r, 1);
  });
}

export function expOfPair({ head, tail }: Pair): Real {
  return exponential(head, Math.LOG2E, (x, n) =>
    smallExpm1(reduce(x, n).add(tail.unless(x.is("une", head), 0))).add(1),
  );
}

export const exp2 = (given: Real): Real => exponential(given, 1, (x, n) => smallExpm1(x.sub(n).mul(Math.LN2)).add(1));

/** e^x / 2, which is finite a little longer than e^x. */
const halfExp = (given: Real): Real => exponential(given, Math.LOG2E, (x, n) => smallExpm1(reduce(x, n)).add(1), -1);

/** Past this, e^x and 1 are too far apart for a sum to show the smaller. */
const saturation = (x: Real): number => (x.precision + 2) * Math.LN2;

/** e^x - 1 = 2^n (e^r - 1) + (2^n - 1), for |x| near `saturation` at most. */
function boundedExpm1(x: Real, remainder = reduce): Real {
  const { n, lowBits } = nearestWhole(x, Math.LOG2E, x.format.bias);
  const scale = powerOfTwo(x, lowBits);
  return scale.madd(smallExpm1(remainder(x, n)), scale.sub(1));
}

/** Its error grows with n, so it suits a function that flattens out faster. */
const roughReduce = (x: Real, n: Real): Real => n.madd(-Math.LN2, x);

export function expm1(x: Real): Real {
  return boundedExpm1(x.atLeast(-saturation(x)))
    .withSignOf(x)
    .unless(x.is("ogt", saturation(x)), halfExp(x).mul(2));
}

export function sinh(x: Real): Real {
  const a = x.abs();
  const e = boundedExpm1(a);
  const moderate = e.add(e.div(e.add(1))).mul(0.5);
  return moderate.unless(a.is("ogt", saturation(x)), halfExp(a)).withSignOf(x);
}

export function cosh(x: Real): Real {
  const half = halfExp(x.abs());
  return half.add(x.of(0.25).div(half));
}

/** tanh(a) = (e^2a - 1) / (e^2a + 1) */
export function tanh(x: Real): Real {
  const e = boundedExpm1(x.abs().mul(2).atMost(saturation(x)), roughReduce);
  return e.div(e.add(2)).withSignOf(x);
}

/** erf(a) = 1 - e^log(erfc(a)). That logarithm is smooth enough for one polynomial to cover every a. */
export function erf(x: Real): Real {
  const a = x.abs().atMost(x.pick({ f32: 4, f64: 6 }));
  return boundedExpm1(a.polynomial(POLYNOMIALS.erf).madd(a, a).neg(), roughReduce).withSignOf(x);
}

export function erfc(x: Real): Real {
  const a = x.abs().atMost(x.pick({ f32: 10.5, f64: 27.5 }));
  const gaussian = expOfPair(Pair.product(a, a.neg()));
  const t = a.sub(2).div(a.add(2));
  const positive = t.polynomial(POLYNOMIALS.erfc).madd(gaussian, gaussian).div(a.madd(2, 1));
  return positive.unless(x.is("olt", 0), positive.from(2));
}
