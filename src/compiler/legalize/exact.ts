import * as arith from "../../dialects/arith/ops.ts";
import { BlockArgument, bitLength, constantFloat, type Operation, range, type Value } from "../../dialects/kit.ts";
import type { Bool, Int, Real } from "../../dialects/math/formula.ts";
import * as math from "../../dialects/math/ops.ts";
import * as scf from "../../dialects/scf/ops.ts";
import { Pair } from "./pair.ts";

// The float ops that have one right answer.

/** Adding a full half would carry the float just below it up to 1. */
export function roundHalfAway(x: Real): Real {
  return x.add(x.of(0.5 - 2 ** -(x.precision + 1)).withSignOf(x)).unary(math.Trunc);
}

/** Whether `value` starts as a number and is then only ever what `op` made of it. */
function accumulatesFromNumber(value: Value, op: Operation): boolean {
  if (!(value instanceof BlockArgument)) return false;
  const loop = scf.For.match(value.owner.parentOp);
  const start = loop?.initArgs[value.index - 1];
  if (!start || value.owner.terminator.operand(value.index - 1) !== op.result) return false;
  return !Number.isNaN(constantFloat(start) ?? NaN);
}

/** `maxnumf` or `minnumf`. A reduction stays a `maximumf` or `minimumf` of its accumulator, which scheduling can split. */
export function extremumOfNumbers(op: Operation, operands: readonly Real[]): Real {
  const isMaximum = op.def === arith.MaxNumF;
  const extremum = isMaximum ? arith.MaximumF : arith.MinimumF;
  for (const [x, y] of [operands, operands.toReversed()]) {
    const limit = constantFloat(y.value) ?? NaN;
    // On a tie between zeros, the constant wins only if it has the winning sign.
    const orEqual = Object.is(limit, isMaximum ? -0 : 0) ? "e" : "t";
    if (!Number.isNaN(limit)) return y.unless(x.is(`o${isMaximum ? "g" : "l"}${orEqual}`, y), x);
    if (accumulatesFromNumber(y.value, op))
      return y.binary(extremum, x.unless(x.isNaN(), isMaximum ? -Infinity : Infinity));
  }
  const [x, y] = operands;
  return x.unless(x.isNaN(), y).binary(extremum, y.unless(y.isNaN(), x));
}

const isFiniteNonzero = (x: Real): Bool => x.isFinite().and(x.is("une", 0));

/** With x = a 2^i and y = m 2^j for whole a and m, the remainder is (a 2^(i - j) mod m) 2^j. */
export function remainder(x: Real, y: Real): Real {
  const { fractionBits, bias } = x.format;
  const [dividend, divisor] = [x, y].map((each) => each.abs().decompose(2 ** fractionBits));
  const modulus = divisor.significand.toInt();
  // A float's estimate of the quotient is off by a few at most, so wrapping products still give the true difference.
  const subtractMultiple = (n: Int, estimate: Real): Int =>
    n.sub(estimate.div(divisor.significand).unary(math.RoundEven).toInt().mul(modulus));
  const multiply = (a: Int, b: Int): Int => {
    const rough = subtractMultiple(a.mul(b), a.toReal().mul(b.toReal()));
    return subtractMultiple(rough, rough.toReal());
  };
  const gap = dividend.exponent.sub(divisor.exponent);
  const power = range(bitLength(BigInt(2 * bias + fractionBits))).reduceRight(
    (partial, bit) => multiply(partial, partial.unless(gap.hasBit(bit), partial.shl(1))),
    modulus.of(1),
  );
  const signed = multiply(power, dividend.significand.toInt());
  return signed
    .unless(signed.is("slt", 0), signed.add(modulus))
    .toReal()
    .scale(divisor.exponent)
    .withSignOf(x)
    .unless(x.abs().is("olt", y.abs()), x)
    .unless(x.isFinite().and(y.is("one", 0)).not(), NaN);
}

/** (head + tail) * 2^n, rounded once. A subnormal result is rounded again, and only the tail can break that tie. */
function scalePair({ head, tail }: Pair, n: Int): Real {
  const { bias, fractionBits } = head.format;
  const lost = head.sub(head.scale(n).scale(n.neg()));
  const halfStep = head.of(2 ** -(fractionBits + 1)).scale(
    n
      .neg()
      .add(1 - bias)
      .clamp(-bias, bias),
  );
  const isTie = lost.abs().is("oeq", halfStep);
  return head.unless(isTie.and(tail.mul(head.of(1).withSignOf(lost)).is("ogt", 0)), head.add(lost)).scale(n);
}

/** Boldo and Melquiond's sum with one rounding to odd, on operands scaled so that nothing in it leaves the range. */
export function fusedMultiplyAdd(a: Real, b: Real, c: Real): Real {
  const { precision, format } = a;
  const [x, y, z] = [a, b, c].map((each) => {
    const { significand, exponent } = each.abs().decompose();
    return { significand: significand.withSignOf(each), exponent };
  });
  const exponent = x.exponent.add(y.exponent);
  const gap = z.exponent.sub(exponent);
  const product = Pair.product(x.significand, y.significand);
  // Far enough below the product, only the addend's sign matters. Far enough above, the product does not.
  const sum = Pair.sum(product.head, z.significand.scale(gap.clamp(-2 * precision - 4, precision + 4)));
  const total = Pair.sum(sum.head, Pair.sum(sum.tail, product.tail).roundedToOdd());
  const limit = format.bias + 3 * precision;
  return scalePair(total, exponent.clamp(-limit, limit))
    .unless(gap.is("sgt", precision + 4).or(c.isFinite().not()), c)
    .unless(c.is("oeq", 0), a.mul(b))
    .unless(isFiniteNonzero(a).and(isFiniteNonzero(b)).not(), a.mul(b).add(c));
}
