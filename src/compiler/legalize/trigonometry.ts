import { bitLength, range } from "../../dialects/kit.ts";
import type { Int, Real } from "../../dialects/math/formula.ts";
import { POLYNOMIALS, TWO_OVER_PI } from "./coefficients.ts";
import { highProductUnsigned } from "./integers.ts";
import { Pair } from "./pair.ts";

const WINDOW_WORDS = 3;

/** Three words of 2/pi, `position` bits after those that a number in [1/2, 1) needs. Selects stand in for a table. */
function windowOfTwoOverPi({ format, precision }: Real, position: Int): Int[] {
  const { width } = position;
  const [wordShift, lastStart] = [Math.log2(width), (format.bias + 1) / width];
  const wordAt = (i: number): Int =>
    position.of(
      BigInt.asIntN(width, TWO_OVER_PI.digits >> BigInt(TWO_OVER_PI.fractionBits + precision + 2 - (i + 1) * width)),
    );
  let words = range(lastStart + WINDOW_WORDS + 1).map(wordAt);
  for (const bit of range(bitLength(BigInt(lastStart))).reverse()) {
    const [all, skip, isSet] = [words, 2 ** bit, position.hasBit(wordShift + bit)];
    words = all.slice(0, skip + WINDOW_WORDS).map((word, i) => word.unless(isSet, all[i + skip] ?? word));
  }
  const offset = position.lowBits(wordShift);
  const rest = offset.xor(width - 1);
  return range(WINDOW_WORDS).map((i) => words[i].shl(offset).or(words[i + 1].shru(1).shru(rest)));
}

/**
 * |x| = quadrant * pi/2 + r, with |r| <= pi/4, for any size of x (Payne and Hanek). The bits of 2/pi before the window
 * only add whole turns, and those after it are too small to matter.
 */
function reduce(x: Real): { quadrant: Int; r: Pair } {
  const { width, format } = x;
  const a = x.abs();
  const bits = a.bits();
  const significand = bits.lowBits(format.fractionBits).or(2 ** format.fractionBits);
  const [first, second, third] = windowOfTwoOverPi(x, bits.shru(format.fractionBits).sub(format.bias - 1));
  // |x| * 2/pi modulo 4, in two words with two bits before the point.
  const partial = significand.mul(second);
  const low = partial.add(highProductUnsigned(significand, third));
  const carry = low.is("ult", partial).toInt(low.type);
  const high = significand.mul(first).add(highProductUnsigned(significand, second)).add(carry);
  const half = width / 2;
  const pieces = [high.shl(2).shrs(half + 2), high.lowBits(half), low.shru(half), low.lowBits(half)];
  const [top, next, ...others] = pieces.map((piece, i) => piece.toReal().mul(2 ** (2 - (i + 1) * half)));
  const fraction = others.reduce((sum, piece) => sum.add(piece), Pair.sum(top, next));
  const { head, tail } = fraction.mul(Pair.constant(x, "halfPi"));
  const isSmall = a.is("olt", Math.PI / 4);
  return {
    quadrant: high
      .shru(width - 3)
      .add(1)
      .shru(1)
      .unless(isSmall, 0),
    r: new Pair(head.unless(isSmall, a).unless(x.isFinite().not(), NaN), tail.unless(isSmall, 0)),
  };
}

export function sincos(x: Real): [sin: Real, cos: Real] {
  const { quadrant, r } = reduce(x);
  const { head, tail } = r;
  const z = head.mul(head);
  const sine = head.add(z.madd(z.polynomial(POLYNOMIALS.sin).madd(head, tail.mul(-0.5)), tail));
  const cosine = z.madd(z.polynomial(POLYNOMIALS.cos).madd(z, -0.5), head.mul(tail).neg()).add(1);
  const sineFrom = (turns: Int): Real => {
    const value = sine.unless(turns.hasBit(0), cosine);
    return value.unless(turns.hasBit(1), value.neg());
  };
  return [sineFrom(quadrant).mul(x.of(1).withSignOf(x)), sineFrom(quadrant.add(1))];
}

export function tan(x: Real): Real {
  const [sine, cosine] = sincos(x);
  return sine.div(cosine);
}

/** Finds the angle within the first octant, and reflects it. */
export function atan2(y: Real, x: Real): Real {
  const [rise, run] = [y.abs(), x.abs()];
  const isSteep = rise.is("ogt", run);
  const ratio = rise.unless(isSteep, run).div(run.unless(isSteep, rise));
  const t = ratio.unless(rise.is("oeq", run), x.of(1).unless(run.is("oeq", 0), 0));
  const z = t.mul(t);
  const angle = z.polynomial(POLYNOMIALS.atan).mul(z).madd(t, t);
  const isLeft = x.hasSignBit();
  const quarters = x.of(0).unless(isLeft, 2).unless(isSteep, 1);
  const { head, tail } = Pair.constant(x, "halfPi");
  return quarters.madd(head, quarters.madd(tail, angle.unless(isSteep.xor(isLeft), angle.neg()))).withSignOf(y);
}

const otherLeg = (x: Real): Real => x.from(1).mul(x.add(1)).sqrt();

export const atan = (x: Real): Real => atan2(x, x.of(1));
export const asin = (x: Real): Real => atan2(x, otherLeg(x));
export const acos = (x: Real): Real => atan2(otherLeg(x), x);
