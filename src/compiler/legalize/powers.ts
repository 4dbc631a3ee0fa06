import { constantFloat, constantInt } from "../../dialects/kit.ts";
import type { Bool, Int, Real } from "../../dialects/math/formula.ts";
import * as math from "../../dialects/math/ops.ts";
import { exp, expOfPair } from "./exponentials.ts";
import { log, preciseLog } from "./logarithms.ts";
import { Pair } from "./pair.ts";

const isZeroOrInfinite = (a: Real): Bool => a.is("oeq", 0).or(a.is("oeq", Infinity));

/** The exponents that a few products reach within the error of the general formula, or close to it. */
function constantPower(x: Real, exponent: number | undefined): Real | undefined {
  const square = (y: Real): Real => y.mul(y);
  const root = (): Real => x.sqrt().abs().unless(x.is("oeq", -Infinity), Infinity);
  const formulas: Record<string, (() => Real) | undefined> = {
    "-2": () => x.reciprocal().div(x),
    "-1": () => x.reciprocal(),
    "-0.5": () => root().reciprocal(),
    0: () => x.of(1),
    0.5: root,
    1: () => x,
    2: () => square(x),
    3: () => square(x).mul(x),
    4: () => square(square(x)),
  };
  return formulas[String(exponent)]?.();
}

/** |x|^y = e^(y log |x|), with the sign of x where y is odd. */
function power(x: Real, y: Pair, isOdd: Bool): Real {
  const a = x.abs();
  const extreme = a.unless(y.head.is("olt", 0), a.reciprocal());
  const magnitude = expOfPair(preciseLog(a).mul(y)).unless(isZeroOrInfinite(a).or(a.isNaN()), extreme);
  return magnitude.unless(isOdd, magnitude.withSignOf(x)).unless(y.head.is("oeq", 0), 1);
}

export function powf(x: Real, y: Real): Real {
  const simple = constantPower(x, constantFloat(y.value));
  if (simple) return simple;
  const isWhole = (z: Real): Bool => z.unary(math.Trunc).is("oeq", z);
  // Any larger exponent gives the same result, and would overflow a pair.
  const limit = 2 ** (2 * x.precision);
  const isOdd = isWhole(y).and(isWhole(y.mul(0.5)).not());
  const isComplex = x.is("olt", 0).and(x.isFinite()).and(isWhole(y).not());
  return power(x, new Pair(y.atLeast(-limit).atMost(limit), y.of(0)), isOdd)
    .unless(isComplex.or(y.isNaN()), NaN)
    .unless(x.is("oeq", 1), 1);
}

export function fpowi(x: Real, n: Int): Real {
  const simple = constantPower(x, Number(constantInt(n.value)));
  if (simple) return simple;
  const low = n.lowBits(x.width - x.precision);
  return power(x, Pair.sum(n.sub(low).toReal(x.type), low.toReal(x.type)), n.hasBit(0));
}

/** One step of Newton's method from e^(log(a) / 3). */
export function cbrt(x: Real): Real {
  const a = x.abs();
  const guess = exp(log(a).mul(1 / 3));
  const excess = guess.sub(a.div(guess.mul(guess)));
  return excess
    .madd(-1 / 3, guess)
    .unless(isZeroOrInfinite(a), a)
    .withSignOf(x);
}
