import { IntegerType } from "../dialects/kit.ts";
import { ceilDivide, floorDivide } from "../ir/affine-expr.ts";
import { isSmallProduct, newestAtom, Polynomial, polynomialOf, withoutAtoms } from "./polynomial.ts";
import { type BoundedProduct, type Bounds, type Range, Ranges, WORD_LIMIT } from "./ranges.ts";
import { Samples } from "./samples.ts";
import { isApply, type Term } from "./term.ts";

const MAX_PROOF_STEPS = 200;

const UNBOUNDED: Bounds = { lower: [], upper: [] };
const between = (low: bigint, high: bigint): Bounds => ({
  lower: [Polynomial.constant(low)],
  upper: [Polynomial.constant(high)],
});

const implies = (a: BoundedProduct, b: BoundedProduct): boolean =>
  a.limit <= b.limit && withoutAtoms(a.atoms, b.atoms) !== undefined;

/** What is known about the order of i64 terms: from their own structure, and from assertions that have been passed. */
export class Facts {
  /** The simplest form of terms that take a proof to simplify, as far as these facts go. */
  readonly simplest: Map<Term, Term> = new Map();
  private readonly proofs = new Map<string, boolean>();
  private readonly bounds = new Map<Term, Bounds>();
  private samples: Samples | undefined = undefined;
  private knownRanges: Ranges | undefined = undefined;
  private stepsLeft = 0;

  constructor(
    private readonly normalize: (term: Term) => Term,
    private readonly learnt: Map<Term, Bounds> = new Map(),
    public products: readonly BoundedProduct[] = [],
    private readonly canProve = true,
  ) {}

  /** A copy that can learn more without changing this one. */
  fork(): Facts {
    return new Facts(this.normalize, new Map(this.learnt), this.products, this.canProve);
  }

  withoutProofs(): Facts {
    return new Facts(this.normalize, new Map(), [], false);
  }

  private get ranges(): Ranges {
    this.knownRanges ??= new Ranges((atom) => this.boundsOf(atom), this.products);
    return this.knownRanges;
  }

  /** Numbers that the machine's value of `term` lies between. */
  rangeOf(term: Term): Range {
    return this.ranges.ofValue(term);
  }

  /** The most that the product of `factors` can be, where it does not wrap. */
  limitOfProduct(factors: readonly Term[]): number {
    const polynomials = factors.map(polynomialOf);
    if (!isSmallProduct(polynomials) || !polynomials.every((each) => this.isExact(each))) return Infinity;
    return this.ranges.of(polynomials.reduce((a, b) => a.mul(b))).high;
  }

  learnProduct(product: BoundedProduct): void {
    if (product.atoms.length < 2 || this.products.some((known) => implies(known, product))) return;
    this.products = [product, ...this.products.filter((known) => !implies(product, known))];
    this.forgetProofs();
  }

  /** Takes `polynomial >= 0` for a fact, if that bounds its newest atom. */
  learn(polynomial: Polynomial): void {
    if (polynomial.isConstant) return;
    const atom = newestAtom(polynomial.atoms);
    const { quotient, rest } = polynomial.around(atom);
    const sign = quotient.isConstant ? quotient.constantPart : 0n;
    if (sign !== 1n && sign !== -1n) return;
    const { lower, upper } = this.learnt.get(atom) ?? UNBOUNDED;
    // The latest few are the ones that matter, and a long list would slow every proof.
    const extend = (bounds: readonly Polynomial[], bound: Polynomial): Polynomial[] => [
      bound,
      ...bounds.filter((other, i) => !other.equals(bound) && (other.isConstant || i < 3)),
    ];
    this.learnt.set(
      atom,
      sign === 1n ? { lower: extend(lower, rest.scale(-1n)), upper } : { lower, upper: extend(upper, rest) },
    );
    this.forgetProofs();
  }

  forgetProofs(): void {
    this.proofs.clear();
    this.bounds.clear();
    this.simplest.clear();
    this.knownRanges = undefined;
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

  /** However it rounds. PyTorch's sizes of windows are such quotients, whose dividends can be negative. */
  private boundsOfSignedQuotient(dividend: Term, divisor: Polynomial): Bounds {
    const { low, high } = this.ranges.ofValue(dividend);
    if (!divisor.isConstant || divisor.constantPart <= 0n || ![low, high].every(Number.isSafeInteger)) return UNBOUNDED;
    return between(floorDivide(BigInt(low), divisor.constantPart), ceilDivide(BigInt(high), divisor.constantPart));
  }

  private deriveBounds(atom: Term): Bounds {
    if (atom.kind === "variable" && atom.role !== "accumulator")
      return {
        lower: [Polynomial.zero],
        upper: this.exactPolynomial(this.normalize(atom.size)).map((size) => size.add(-1n)),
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
      case "arith.divsi":
      case "arith.floordivsi":
      case "arith.ceildivsi":
        return this.boundsOfSignedQuotient(operands[0], polynomialOf(operands[1]));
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
    let bounds = this.bounds.get(atom);
    if (!bounds) {
      const learnt = this.learnt.get(atom);
      // Deriving them may come back to the atom, through what has been learnt of an older one.
      this.bounds.set(atom, learnt ?? UNBOUNDED);
      const own = this.deriveBounds(atom);
      bounds = learnt ? { lower: [...learnt.lower, ...own.lower], upper: [...learnt.upper, ...own.upper] } : own;
      this.bounds.set(atom, bounds);
    }
    return bounds;
  }

  /** Whether the machine's wrapping arithmetic gives the polynomial's true value. Only then does its sign mean anything. */
  isExact(polynomial: Polynomial): boolean {
    const { monomials } = polynomial;
    if (monomials.length === 1 && monomials[0].coefficient === 1n && monomials[0].atoms.length === 1) return true;
    if (polynomial.isConstant) return polynomial.wrapped() === polynomial;
    const { low, high } = this.ranges.of(polynomial);
    return low > -WORD_LIMIT && high < WORD_LIMIT;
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
    if (!this.canProve) return false;
    if (this.ranges.hasNoNegativePart(polynomial)) return true;
    this.samples ??= new Samples((atom) => this.boundsOf(atom));
    if (!this.samples.mayBeNonNegative(polynomial)) return false;
    const known = this.proofs.get(polynomial.key);
    if (known !== undefined) return known;
    if (this.stepsLeft-- <= 0) return false;
    const atom = newestAtom(polynomial.atoms);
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
    return this.proves(polynomial) && this.isExact(polynomial);
  }

  /** Whether `a + margin <= b` can be shown for the machine's signed values. */
  isAtMost(a: Term, b: Term, margin = 0n): boolean {
    const left = polynomialOf(a);
    const right = polynomialOf(b);
    // Most claims are false, and that shows sooner than whether the two sides wrap.
    return this.proves(right.sub(left).add(-margin)) && this.isExact(left) && this.isExact(right);
  }

  /** An upper bound that depends on no loop. */
  maximum(polynomial: Polynomial): Polynomial | undefined {
    if (polynomial.atoms.every(({ variables }) => variables.size === 0)) return polynomial;
    const atom = newestAtom(polynomial.atoms);
    const { quotient, rest } = polynomial.around(atom);
    const outer = this.stepsLeft;
    this.stepsLeft = MAX_PROOF_STEPS;
    const [negated] = this.lowerBoundsOfProduct(quotient.scale(-1n), atom);
    this.stepsLeft = outer;
    return negated && this.maximum(rest.sub(negated));
  }
}
