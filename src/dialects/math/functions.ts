// The real functions that JavaScript lacks, or defines differently from C.
import { decodeFloat, encodeFloat, type FloatFormat, f64, joinFloat, splitFloat } from "../kit.ts";

export const isNegative = (x: number): boolean => x < 0 || Object.is(x, -0);
export const copySign = (magnitude: number, sign: number): number => Math.abs(magnitude) * (isNegative(sign) ? -1 : 1);
export const roundHalfAway = (x: number): number => copySign(Math.round(Math.abs(x)), x);
export const roundHalfEven = (x: number): number => (Math.abs(x % 1) === 0.5 ? 2 * Math.round(x / 2) : Math.round(x));

export function power(base: number, exponent: number): number {
  return base === 1 || (base === -1 && Math.abs(exponent) === Infinity) ? 1 : base ** exponent;
}

/** The sign comes from the exponent's own parity, which a double loses past 2^53. */
export function integerPower(base: number, exponent: bigint): number {
  return copySign(power(Math.abs(base), Number(exponent)), exponent & 1n ? base : 1);
}

/** mantissa * 2^exponent */
type Dyadic = readonly [mantissa: bigint, exponent: number];

/** `x` must be finite. */
function exactly(x: number): Dyadic {
  const parts = splitFloat(f64.format, encodeFloat(f64.format, x));
  return parts.kind === "finite" ? [parts.negative ? -parts.significand : parts.significand, parts.exponent] : [0n, 0];
}

const times = ([a, i]: Dyadic, [b, j]: Dyadic): Dyadic => [a * b, i + j];
const scaledTo = (exponent: number, [mantissa, own]: Dyadic): bigint => mantissa << BigInt(own - exponent);

function plus(a: Dyadic, b: Dyadic): Dyadic {
  const exponent = Math.min(a[1], b[1]);
  return [scaledTo(exponent, a) + scaledTo(exponent, b), exponent];
}

function rounded(format: FloatFormat, [mantissa, exponent]: Dyadic): number {
  const negative = mantissa < 0n;
  const significand = negative ? -mantissa : mantissa;
  return decodeFloat(format, joinFloat(format, { kind: "finite", negative, significand, exponent }));
}

/** a * b + c, rounded once. */
export function fusedMultiplyAdd(format: FloatFormat, a: number, b: number, c: number): number {
  if (!Number.isFinite(a) || !Number.isFinite(b) || a === 0 || b === 0) return a * b + c;
  return Number.isFinite(c) ? rounded(format, plus(times(exactly(a), exactly(b)), exactly(c))) : c;
}

/** From here on, erf rounds to 1 and the series for it is slow. */
const ERF_TAIL = 6;
const FRACTION_BITS = 192;
const TWO_OVER_ROOT_PI: Dyadic = [0x120dd750429b6d11ae3a914fed7fd8688281341d7587cea2en, -FRACTION_BITS];

/** The Taylor series, in fixed point that is wide enough for its cancellation and for that of 1 - erf. */
function erfSeries(x: number): Dyadic {
  const square = scaledTo(-FRACTION_BITS, times(exactly(x), exactly(x)));
  let sum = 0n;
  for (let n = 0n, term = 1n << BigInt(FRACTION_BITS); term !== 0n; ) {
    sum += term / (2n * n + 1n);
    term = -((term * square) >> BigInt(FRACTION_BITS)) / ++n;
  }
  return times(times([sum, -FRACTION_BITS], exactly(x)), TWO_OVER_ROOT_PI);
}

export function erf(x: number): number {
  return x !== 0 && Math.abs(x) < ERF_TAIL ? rounded(f64.format, erfSeries(x)) : Math.sign(x);
}

export function erfc(x: number): number {
  if (Math.abs(x) < ERF_TAIL) return rounded(f64.format, plus([1n, 0], erfSeries(-x)));
  const head = Math.fround(x);
  if (x < 0 || head === Infinity) return 1 - Math.sign(x);
  let fraction = x;
  for (let depth = 30; depth > 0; depth--) fraction = x + depth / 2 / fraction;
  // The square of `head` is exact, which keeps its rounding error out of the exponential.
  const gaussian = Math.exp(-head * head);
  return gaussian === 0 ? 0 : gaussian * (Math.exp((head - x) * (head + x)) / (fraction * Math.sqrt(Math.PI)));
}
