// Functions of the bits of one number.
import { signed, unsigned } from "../../../builder/element-types.ts";
import type { ScalarExpr } from "../../../builder/scalar.ts";
import * as arith from "../../../dialects/arith/ops.ts";
import { type FloatType, range } from "../../../dialects/kit.ts";
import * as math from "../../../dialects/math/ops.ts";

const widthOf = (x: ScalarExpr): number => x.type.mlir.width;
export const bitsOf = (x: ScalarExpr): ScalarExpr => x.reinterpreted(unsigned(widthOf(x)));

/** A shift by the width or more leaves no bit. */
export const shift =
  (def: typeof arith.ShLI | typeof arith.ShRUI) =>
  (x: ScalarExpr, amount: ScalarExpr): ScalarExpr => {
    const fits = amount.isBelow(widthOf(x));
    return fits.select(x.apply(def, fits.select(amount, 0)), 0);
  };

export const shiftRightArithmetic = (x: ScalarExpr, amount: ScalarExpr): ScalarExpr =>
  x.apply(arith.ShRSI, amount.isBelow(widthOf(x)).select(amount, widthOf(x) - 1));

/** A divisor that cannot trap: 1 in place of 0, and of the -1 that would overflow. */
function safeDivisor(x: ScalarExpr, divisor: ScalarExpr): ScalarExpr {
  const lowest = -(1n << BigInt(widthOf(x) - 1));
  const traps = x.type.kind === "signed" ? divisor.eq(0).or(divisor.eq(-1).and(x.eq(lowest))) : divisor.eq(0);
  return traps.select(1, divisor);
}

export const integerQuotient = (x: ScalarExpr, y: ScalarExpr): ScalarExpr =>
  y.eq(0).select(-1, x.div(safeDivisor(x, y)));
export const integerRemainder = (x: ScalarExpr, y: ScalarExpr): ScalarExpr =>
  y.eq(0).select(x, x.rem(safeDivisor(x, y)));

/** By squaring, once for each bit. A negative power is 0, unless the base is 1 or -1. */
export function integerPower(base: ScalarExpr, exponent: ScalarExpr): ScalarExpr {
  let square = base;
  let power = base.like(1);
  for (const bit of range(widthOf(base))) {
    power = exponent.apply(arith.ShRUI, bit).and(1).eq(0).select(power, power.mul(square));
    square = square.mul(square);
  }
  return base.type.kind === "signed" ? exponent.lt(0).and(base.abs().ne(1)).select(0, power) : power;
}

/** The upper half of a product, from the products of halves. */
export function highProduct(a: ScalarExpr, b: ScalarExpr): ScalarExpr {
  const half = widthOf(a) / 2;
  const high = (x: ScalarExpr): ScalarExpr => x.apply(arith.ShRUI, half);
  const low = (x: ScalarExpr): ScalarExpr => x.and(2 ** half - 1);
  const middle = high(a)
    .mul(low(b))
    .add(high(low(a).mul(low(b))));
  const crossed = low(a).mul(high(b)).add(low(middle));
  const product = high(a).mul(high(b)).add(high(middle)).add(high(crossed));
  return product.sub(a.lt(0).select(b, 0)).sub(b.lt(0).select(a, 0));
}

/** An integer that orders floats totally: -NaN, -inf, ..., -0, +0, ..., +inf, +NaN. */
export function totalOrderKey(x: ScalarExpr): ScalarExpr {
  const bits = x.reinterpreted(signed(widthOf(x)));
  return bits.lt(0).select(bits.xor((1n << BigInt(widthOf(x) - 1)) - 1n), bits);
}

export function nextAfter(x: ScalarExpr, toward: ScalarExpr): ScalarExpr {
  const bits = bitsOf(x);
  const grows = x.lt(toward).xor(x.lt(0));
  const stepped = grows.select(bits.add(1), bits.sub(1)).reinterpreted(x.type);
  const smallest = bits.like(1).reinterpreted(x.type).math(math.CopySign, toward);
  const isUnordered = x.ne(x).or(toward.ne(toward));
  return isUnordered.select(x.add(toward), x.eq(toward).select(toward, x.eq(0).select(smallest, stepped)));
}

/** Rounds to the nearest even of `mantissaBits`, and then overflows or flushes to zero as `exponentBits` would. */
export function reducePrecision(x: ScalarExpr, exponentBits: number, mantissaBits: number): ScalarExpr {
  const { format } = x.type.mlir as FloatType;
  const dropped = format.fractionBits - mantissaBits;
  let bits = bitsOf(x);
  if (dropped > 0) {
    const unit = 1n << BigInt(dropped);
    const isOdd = bits.apply(arith.ShRUI, dropped).and(1);
    bits = bits
      .add(isOdd)
      .add(unit / 2n - 1n)
      .and(-unit);
  }
  let rounded = bits.reinterpreted(x.type);
  if (exponentBits < format.exponentBits) {
    const bias = 2 ** (exponentBits - 1) - 1;
    const size = rounded.abs();
    const limited = size.ge(2 ** (bias + 1)).select(Infinity, size.lt(2 ** (1 - bias)).select(0, size));
    rounded = limited.math(math.CopySign, x);
  }
  return x.ne(x).select(x, rounded);
}
