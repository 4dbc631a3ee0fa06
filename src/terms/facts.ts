import { IntegerType } from "../dialects/kit.ts";
import { Polynomial, polynomialOf } from "./polynomial.ts";
import { type Bounds, Samples } from "./samples.ts";
import { isApply, type Term } from "./term.ts";

/** Every size is checked to be below this. */
export const SIZE_LIMIT = 2n ** 31n;
/** Every element count is checked to be below this, so a product of sizes is taken to be. */
export const COUNT_LIMIT = 2n ** 46n;
const WORD_LIMIT = 2n ** 63n;
const MAX_PROOF_STEPS = 200;

const UNBOUNDED: Bounds = { lower: [], upper: [] };
const magnitudeOf = (value: bigint): bigint => (value < 0n ? -value : value);
const between = (low: bigint, high: bigint): Bounds => ({
  lower: [Polynomial.constant(low)],
  upper: [Polynomial.constant(high)],
});

/** Atoms are bounded in terms of older ones, and nothing that is fixed in a nest is bounded by its loops. */
export function newestAtom(polynomial: Polynomial): Term {
  const rank = ({ variables, id }: Term): number => id + (variables.size > 0 ? 2 ** 40 : 0);
  return polynomial.atoms.reduce((a, b) => (rank(b) > rank(a) ? b : a));
}

/** What is known about the order of i64 terms: from their own structure, and from assertions that have been passed. */
export class Facts {
  private readonly proofs = new Map<string, boolean>();
  private readonly structural = new Map<Term, Bounds>();
  private samples: Samples | undefined = undefined;
  private stepsLeft = 0;

  constructor(
    private readonly normalize: (term: Term) => Term,
    private readonly learnt: Map<Term, Bounds> = new Map(),
  ) {}

  /** A copy that can learn more without changing this one. */
  fork(): Facts {
    return new Facts(this.normalize, new Map(this.learnt));
  }

  /** Takes `polynomial >= 0` for a fact, if that bounds its newest atom. */
  learn(polynomial: Polynomial): void {
    if (polynomial.isConstant) return;
    const atom = newestAtom(polynomial);
    const { quotient, rest } = polynomial.around(atom);
    const sign = quotient.isConstant ? quotient.constantPart : 0n;
    if (sign !== 1n && sign !== -1n) return;
    const { lower, upper } = this.learnt.get(atom) ?? UNBOUNDED;
    // The latest few are the ones that matter, and a long list would slow every proof.
    const extend = (bounds: readonly Polynomial[], bound: Polynomial): Polynomial[] => [
      bound,
      ...bounds.filter((other, i) => other.key !== bound.key && (other.isConstant || i < 3)),
    ];
    this.learnt.set(
      atom,
      sign === 1n ? { lower: extend(lower, rest.scale(-1n)), upper } : { lower, upper: extend(upper, rest) },
    );
    this.forgetProofs();
  }

  forgetProofs(): void {
    this.proofs.clear();
    this.structural.clear();
    this.samples = undefined;
  }

  private exactPolynomial(term: Term): Polynomial[] {
    const polynomial = polynomialOf(term);
    return this.isExact(polynomial) ? [polynomial] : [];
  }

  private boundsOfQuotient(dividend: Term, divisor: Term): Bounds {
    if (!this.isNonNegative(dividend) || !this.isNonNegative(divisor)) return UNBOUNDED;
    const count = this.maximum(polynomialOf(dividend))?.add(1n).exactQuotient(polynomialOf(divisor));
    return { lower: [Polynomial.zero], upper: [...(count ? [count.add(-1n)] : []), polynomialOf(dividend)] };
  }

  private deriveBounds(atom: Term): Bounds {
    if (atom.kind === "variable" && atom.role !== "accumulator")
      return {
        lower: [Polynomial.zero],
        upper: [polynomialOf(this.normalize(atom.size)).add(-1n), Polynomial.constant(COUNT_LIMIT)],
      };
    if (!isApply(atom)) return UNBOUNDED;
    const { operands, sample } = atom;
    const sourceWidth = BigInt(operands[0].type instanceof IntegerType ? operands[0].type.width : 0);
    const exact = (): Polynomial[] => operands.flatMap((operand) => this.exactPolynomial(operand));
    const ifAllNonNegative = (terms: readonly Term[]): Polynomial[] =>
      terms.every((term) => this.isNonNegative(term)) ? [Polynomial.zero] : [];
    switch (sample.name) {
      case "arith.extui":
        return between(0n, 2n ** sourceWidth - 1n);
      case "arith.extsi":
        return between(-(2n ** (sourceWidth - 1n)), 2n ** (sourceWidth - 1n) - 1n);
      case "arith.divui":
        return this.boundsOfQuotient(operands[0], operands[1]);
      case "arith.minsi":
        return { lower: ifAllNonNegative(operands), upper: exact() };
      case "arith.maxsi":
        return { lower: exact(), upper: [] };
      case "arith.select":
        return { lower: ifAllNonNegative(operands.slice(1)), upper: [] };
      default:
        return UNBOUNDED;
    }
  }

  private boundsOf(atom: Term): Bounds {
    const own = this.structural.get(atom) ?? this.deriveBounds(atom);
    this.structural.set(atom, own);
    const learnt = this.learnt.get(atom);
    return learnt ? { lower: [...learnt.lower, ...own.lower], upper: [...learnt.upper, ...own.upper] } : own;
  }

  private magnitudeOfAtom(atom: Term): bigint {
    if (isApply(atom) && /^arith\.(minsi|maxsi|select)$/.test(atom.sample.name)) {
      const [a, b] = atom.operands.slice(-2).map((operand) => this.magnitude(polynomialOf(operand)));
      if (a < WORD_LIMIT && b < WORD_LIMIT) return a > b ? a : b;
    }
    const { lower, upper } = this.boundsOf(atom);
    const least = (bounds: readonly Polynomial[]): bigint =>
      bounds.map((bound) => this.magnitude(bound)).reduce((a, b) => (b < a ? b : a), WORD_LIMIT);
    const [below, above] = [least(lower), least(upper)];
    return below > above ? below : above;
  }

  /** A bound on the absolute value. */
  private magnitude({ monomials }: Polynomial): bigint {
    let total = 0n;
    for (const { coefficient, atoms } of monomials) {
      const factors = atoms.map((atom) => this.cachedMagnitude(atom));
      const product = factors.reduce((a, b) => a * b, 1n);
      const isCount = factors.every((factor) => factor < COUNT_LIMIT * 1024n) && atoms.every(({ isData }) => !isData);
      total +=
        magnitudeOf(coefficient) * (isCount && factors.length > 1 && product > COUNT_LIMIT ? COUNT_LIMIT : product);
    }
    return total;
  }

  private readonly magnitudes = new WeakMap<Bounds, bigint>();

  private cachedMagnitude(atom: Term): bigint {
    const key = this.learnt.get(atom) ?? this.structural.get(atom);
    const magnitude = (key && key !== UNBOUNDED ? this.magnitudes.get(key) : undefined) ?? this.magnitudeOfAtom(atom);
    if (key && key !== UNBOUNDED) this.magnitudes.set(key, magnitude);
    return magnitude;
  }

  /** Whether the machine's wrapping arithmetic gives the polynomial's true value. Only then does its sign mean anything. */
  isExact(polynomial: Polynomial): boolean {
    const [first, ...rest] = polynomial.monomials;
    const isLoneAtom = rest.length === 0 && first?.coefficient === 1n && first.atoms.length === 1;
    return isLoneAtom || polynomial.isConstant || this.magnitude(polynomial) < WORD_LIMIT;
  }

  /** What `factor * atom` is at least. */
  private lowerBoundsOfProduct(factor: Polynomial, atom: Term): Polynomial[] {
    const isRising = this.search(factor);
    if (!isRising && !this.search(factor.scale(-1n))) return [];
    const { lower, upper } = this.boundsOf(atom);
    const bounds = (isRising ? lower : upper).map((bound) => bound.mul(factor));
    if (!isApply(atom, "arith.divui") || lower.length === 0) return bounds;
    // x - d < d * (x / d) <= x, which is what bounds a remainder.
    const [dividend, divisor] = atom.operands.map(polynomialOf);
    const multiple = this.isNonNegative(atom.operands[0]) ? factor.exactQuotient(divisor) : undefined;
    return multiple ? [(isRising ? dividend.sub(divisor).add(1n) : dividend).mul(multiple), ...bounds] : bounds;
  }

  /** Replaces the newest atom by each of its bounds in turn, until only a number is left. */
  private search(polynomial: Polynomial): boolean {
    if (polynomial.isConstant) return polynomial.constantPart >= 0n;
    const known = this.proofs.get(polynomial.key);
    if (known !== undefined) return known;
    this.samples ??= new Samples((atom) => this.boundsOf(atom));
    if (!this.samples.mayBeNonNegative(polynomial) || this.stepsLeft-- <= 0) return false;
    const atom = newestAtom(polynomial);
    const { quotient, rest } = polynomial.around(atom);
    const holds = this.lowerBoundsOfProduct(quotient, atom).some((bound) => this.search(rest.add(bound)));
    if (holds || this.stepsLeft > 0) this.proofs.set(polynomial.key, holds);
    return holds;
  }

  /** Whether `polynomial >= 0` can be shown, over the unbounded integers. */
  proves(polynomial: Polynomial): boolean {
    const outer = this.stepsLeft;
    this.stepsLeft = MAX_PROOF_STEPS;
    const holds = this.search(polynomial);
    this.stepsLeft = outer;
    return holds;
  }

  isNonNegative(term: Term): boolean {
    const polynomial = polynomialOf(term);
    return this.isExact(polynomial) && this.proves(polynomial);
  }

  /** Whether `a + margin <= b` can be shown for the machine's signed values. */
  isAtMost(a: Term, b: Term, margin = 0n): boolean {
    const [left, right] = [polynomialOf(a), polynomialOf(b)];
    return this.isExact(left) && this.isExact(right) && this.proves(right.sub(left).add(-margin));
  }

  /** An upper bound that depends on no loop. */
  maximum(polynomial: Polynomial): Polynomial | undefined {
    if (polynomial.atoms.every(({ variables }) => variables.size === 0)) return polynomial;
    const atom = newestAtom(polynomial);
    const { quotient, rest } = polynomial.around(atom);
    const outer = this.stepsLeft;
    this.stepsLeft = MAX_PROOF_STEPS;
    const [negated] = this.lowerBoundsOfProduct(quotient.scale(-1n), atom);
    this.stepsLeft = outer;
    return negated && this.maximum(rest.sub(negated));
  }
}
