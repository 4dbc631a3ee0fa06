import { COUNT_LIMIT, SIZE_LIMIT } from "../runtime/size-limits.ts";
import { newestAtom, type Polynomial, polynomialOf, withoutAtoms } from "./polynomial.ts";
import { isApply, type Term } from "./term.ts";

export const WORD_LIMIT = 2 ** 63;

/** What an atom lies between, in terms of older atoms. */
export interface Bounds {
  readonly lower: readonly Polynomial[];
  readonly upper: readonly Polynomial[];
}

/** Numbers that a value lies between, both included. */
export interface Range {
  readonly low: number;
  readonly high: number;
}

/** None of `atoms` is negative, and their product, with 1 in place of each 0, is at most `limit`. */
export interface BoundedProduct {
  readonly atoms: readonly Term[];
  readonly limit: number;
}

const ANY_WORD: Range = { low: -WORD_LIMIT, high: WORD_LIMIT };
/** How many atoms of one product may be replaced by their bounds. */
const MAX_REPLACEMENTS = 6;

/** Floats are exact up to here. A larger end of a range is moved outward by far more than its rounding error. */
const EXACT_LIMIT = 2 ** 50;
const SLACK = 2 ** -40;
const roundedUp = (value: number): number => (Math.abs(value) > EXACT_LIMIT ? value + Math.abs(value) * SLACK : value);
const roundedDown = (value: number): number => -roundedUp(-value);

/** How large polynomials can get, over the unbounded integers. That says whether the machine's arithmetic wraps. */
export class Ranges {
  private readonly ofAtoms = new Map<Term, Range>();
  private readonly ofPolynomials = new Map<Polynomial, Range>();

  constructor(
    private readonly boundsOf: (atom: Term) => Bounds,
    private readonly products: readonly BoundedProduct[],
  ) {}

  /** Of a minimum, a maximum or a select, which is one of two values. */
  private ofChoice(atom: Term): Range {
    if (!isApply(atom, "arith.minsi") && !isApply(atom, "arith.maxsi") && !isApply(atom, "arith.select"))
      return ANY_WORD;
    const [a, b] = atom.operands.slice(-2).map((operand) => this.ofValue(operand));
    return { low: Math.min(a.low, b.low), high: Math.max(a.high, b.high) };
  }

  ofAtom(atom: Term): Range {
    const known = this.ofAtoms.get(atom);
    if (known) return known;
    // Bounds that lead back to the atom say nothing.
    this.ofAtoms.set(atom, ANY_WORD);
    const { lower, upper } = this.boundsOf(atom);
    let { low, high } = this.ofChoice(atom);
    for (const bound of lower) low = Math.max(low, this.of(bound).low);
    for (const bound of upper) high = Math.min(high, this.of(bound).high);
    const range = { low, high };
    this.ofAtoms.set(atom, range);
    return range;
  }

  /** Of the machine's value, which is not the polynomial's if that wraps. */
  ofValue(term: Term): Range {
    const range = this.of(polynomialOf(term));
    return range.low >= -WORD_LIMIT && range.high <= WORD_LIMIT ? range : ANY_WORD;
  }

  /** Polynomials that are at least `atom * others`, none of which is negative. */
  private largerProducts(atom: Term, others: readonly Term[]): Polynomial[] {
    const { lower, upper } = this.boundsOf(atom);
    const larger = upper
      .filter((bound) => !bound.isConstant)
      .map((bound) => bound.times({ coefficient: 1n, atoms: others }));
    if (!isApply(atom, "arith.divui") || lower.length === 0) return larger;
    // (x / d) * d <= x, and so for each part of d, if none is negative.
    const [dividend, divisor] = atom.operands.map(polynomialOf);
    if (this.of(dividend).high >= WORD_LIMIT || !this.hasNoNegativePart(divisor)) return larger;
    const rest = divisor.monomials.map(({ atoms }) => atoms.length > 0 && withoutAtoms(others, atoms)).find(Boolean);
    return rest ? [dividend.times({ coefficient: 1n, atoms: rest }), ...larger] : larger;
  }

  /** The most that a product can be, if none of its `atoms` is negative. */
  private limitOf(atoms: readonly Term[], replacements: number): number {
    let limit = 1;
    for (let i = 0; i < atoms.length; i++) limit *= this.ofAtom(atoms[i]).high;
    if (atoms.length < 2 || limit <= SIZE_LIMIT) return limit;
    for (const product of this.products) {
      const rest = product.atoms.reduce((left, atom) => withoutAtoms(left, [atom]) ?? left, atoms);
      if (rest.length + 2 <= atoms.length) limit = Math.min(limit, product.limit * this.limitOf(rest, replacements));
    }
    if (limit <= COUNT_LIMIT || replacements === 0) return limit;
    const bounded = atoms.filter((atom) => this.boundsOf(atom).upper.some((bound) => !bound.isConstant));
    if (bounded.length === 0) return limit;
    const atom = newestAtom(bounded);
    for (const larger of this.largerProducts(atom, withoutAtoms(atoms, [atom]) ?? []))
      if (limit > COUNT_LIMIT) limit = Math.min(limit, this.measure(larger, replacements - 1).high);
    return limit;
  }

  private ofProduct(atoms: readonly Term[], replacements: number): Range {
    if (atoms.length === 1) return this.ofAtom(atoms[0]);
    let low = 1;
    let magnitude = 1;
    let isSigned = false;
    for (let i = 0; i < atoms.length; i++) {
      const range = this.ofAtom(atoms[i]);
      isSigned ||= range.low < 0;
      low *= range.low;
      magnitude *= Math.max(-range.low, range.high);
    }
    return isSigned ? { low: -magnitude, high: magnitude } : { low, high: this.limitOf(atoms, replacements) };
  }

  private measure({ monomials }: Polynomial, replacements: number): Range {
    let low = 0;
    let high = 0;
    for (let i = 0; i < monomials.length; i++) {
      const coefficient = Number(monomials[i].coefficient);
      const product = this.ofProduct(monomials[i].atoms, replacements);
      low = roundedDown(low + roundedDown(coefficient * (coefficient > 0 ? product.low : product.high)));
      high = roundedUp(high + roundedUp(coefficient * (coefficient > 0 ? product.high : product.low)));
    }
    return Number.isNaN(low + high) ? { low: -Infinity, high: Infinity } : { low, high };
  }

  of(polynomial: Polynomial): Range {
    let range = this.ofPolynomials.get(polynomial);
    if (!range) {
      range = this.measure(polynomial, MAX_REPLACEMENTS);
      this.ofPolynomials.set(polynomial, range);
    }
    return range;
  }

  /** Whether every coefficient and every atom is at least 0. */
  hasNoNegativePart({ monomials }: Polynomial): boolean {
    for (let i = 0; i < monomials.length; i++) {
      const { coefficient, atoms } = monomials[i];
      if (coefficient < 0n) return false;
      for (let j = 0; j < atoms.length; j++) if (this.ofAtom(atoms[j]).low < 0) return false;
    }
    return true;
  }
}
