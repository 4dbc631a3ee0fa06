import type { Real } from "../../dialects/math/formula.ts";
import { CONSTANTS } from "./coefficients.ts";

/** Two halves whose products with each other are exact (Veltkamp). */
function halves(x: Real): [Real, Real] {
  const spread = x.mul(2 ** Math.ceil(x.precision / 2) + 1);
  const head = spread.sub(spread.sub(x));
  return [head, x.sub(head)];
}

/** An unevaluated sum of two floats, for about twice the precision. Nothing in it may come near overflow. */
export class Pair {
  constructor(
    readonly head: Real,
    readonly tail: Real,
  ) {}

  static constant(like: Real, name: keyof typeof CONSTANTS): Pair {
    const [head, tail] = like.pick(CONSTANTS[name]);
    return Pair.orderedSum(like.of(head), like.of(tail));
  }

  /** Exact (Knuth). */
  static sum(a: Real, b: Real): Pair {
    const head = a.add(b);
    const fromB = head.sub(a);
    return new Pair(head, a.sub(head.sub(fromB)).add(b.sub(fromB)));
  }

  /** Exact where `large` is zero or no smaller than `small`. */
  static orderedSum(large: Real, small: Real): Pair {
    const head = large.add(small);
    return new Pair(head, small.sub(head.sub(large)));
  }

  /** Exact unless it underflows (Dekker). */
  static product(a: Real, b: Real): Pair {
    const [[a1, a2], [b1, b2]] = [halves(a), halves(b)];
    const head = a.mul(b);
    return new Pair(head, a2.madd(b2, a2.madd(b1, a1.madd(b2, a1.madd(b1, head.neg())))));
  }

  add(other: Real): Pair {
    const { head, tail } = Pair.sum(this.head, other);
    return new Pair(head, tail.add(this.tail));
  }

  mul(other: Pair): Pair {
    const { head, tail } = Pair.product(this.head, other.head);
    return new Pair(head, this.head.madd(other.tail, this.tail.madd(other.head, tail)));
  }

  rounded(): Real {
    return this.head.add(this.tail);
  }

  /** Of the two floats around an exact sum, the one whose last bit is set. Rounding that again rounds only once. */
  roundedToOdd(): Real {
    const bits = this.head.bits();
    const towardsZero = bits.add(bits.xor(this.tail.bits()).shrs(bits.width - 1));
    return this.head.unless(this.tail.is("one", 0), towardsZero.or(1).asReal());
  }
}
