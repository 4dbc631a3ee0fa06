import * as arith from "../../dialects/arith/ops.ts";
import { bitLength, constantInt, range } from "../../dialects/kit.ts";
import type { Int } from "../../dialects/math/formula.ts";

/** The truncated quotient, moved one step away from zero if it is inexact and `step` has its sign. */
function divideRounding(a: Int, b: Int, step: 1 | -1): Int {
  const quotient = a.binary(arith.DivSI, b);
  const isInexact = quotient.mul(b).is("ne", a);
  return quotient.unless(isInexact.and(a.xor(b).is(step > 0 ? "sge" : "slt", 0)), quotient.add(step));
}

export const ceilDivideSigned = (a: Int, b: Int): Int => divideRounding(a, b, 1);
export const floorDivideSigned = (a: Int, b: Int): Int => divideRounding(a, b, -1);

export function ceilDivideUnsigned(a: Int, b: Int): Int {
  const quotient = a.binary(arith.DivUI, b);
  return quotient.unless(quotient.mul(b).is("ne", a), quotient.add(1));
}

/** The upper word of the product, from the four products of half words. */
export function highProductUnsigned(a: Int, b: Int): Int {
  const half = a.width / 2;
  const [[a0, a1], [b0, b1]] = [a, b].map((x) => [x.lowBits(half), x.shru(half)]);
  const first = a1.mul(b0).add(a0.mul(b0).shru(half));
  const second = a0.mul(b1).add(first.lowBits(half));
  return a1.mul(b1).add(first.shru(half)).add(second.shru(half));
}

export function highProductSigned(a: Int, b: Int): Int {
  const ifNegative = (x: Int, y: Int): Int => x.shrs(x.width - 1).and(y);
  return highProductUnsigned(a, b).sub(ifNegative(a, b)).sub(ifNegative(b, a));
}

/** Squares and multiplies for each bit of the exponent. A negative one leaves only the powers of 1 and -1. */
export function ipowi(base: Int, exponent: Int): Int {
  const known = constantInt(exponent.value);
  const isKnown = known !== undefined && known >= 0n;
  let [result, square] = [base.of(1), base];
  for (const bit of range(isKnown ? bitLength(known) : base.width - 1)) {
    if (!isKnown) result = result.unless(exponent.hasBit(bit), result.mul(square));
    else if ((known >> BigInt(bit)) & 1n) result = result.mul(square);
    square = square.mul(square);
  }
  return isKnown ? result : result.unless(exponent.is("slt", 0).and(base.add(1).is("ugt", 2)), 0);
}
