import type { Term } from "./term.ts";

declare module "./term.ts" {
  interface TermNode {
    /** Read it with `polynomialOf`. */
    polynomial: Polynomial | undefined;
  }
}

export interface Monomial {
  readonly coefficient: bigint;
  /** In the order of their ids, with repeats for powers. */
  readonly atoms: readonly Term[];
}

/** Lower degrees first, and then by the atoms' ids. */
function compare({ atoms: a }: Monomial, { atoms: b }: Monomial): number {
  if (a.length !== b.length) return a.length - b.length;
  for (let i = 0; i < a.length; i++) if (a[i] !== b[i]) return a[i].id - b[i].id;
  return 0;
}

/** The sum of two lists of monomials that are each in order. */
function merged(left: readonly Monomial[], right: readonly Monomial[]): readonly Monomial[] {
  if (left.length === 0 || right.length === 0) return left.length === 0 ? right : left;
  const monomials: Monomial[] = [];
  let i = 0;
  let j = 0;
  while (i < left.length && j < right.length) {
    const order = compare(left[i], right[j]);
    if (order !== 0) monomials.push(order < 0 ? left[i++] : right[j++]);
    else {
      const coefficient = left[i].coefficient + right[j++].coefficient;
      if (coefficient !== 0n) monomials.push({ coefficient, atoms: left[i].atoms });
      i++;
    }
  }
  while (i < left.length) monomials.push(left[i++]);
  while (j < right.length) monomials.push(right[j++]);
  return monomials;
}

function mergedAtoms(left: readonly Term[], right: readonly Term[]): readonly Term[] {
  if (left.length === 0 || right.length === 0) return left.length === 0 ? right : left;
  const atoms: Term[] = [];
  for (let i = 0, j = 0; i < left.length || j < right.length; )
    atoms.push(j === right.length || (i < left.length && left[i].id <= right[j].id) ? left[i++] : right[j++]);
  return atoms;
}

/** `atoms` without one of each of `divisors`, if it has them all. */
export function withoutAtoms(atoms: readonly Term[], divisors: readonly Term[]): readonly Term[] | undefined {
  if (divisors.length === 0) return atoms;
  if (!atoms.includes(divisors[0])) return undefined;
  const rest = atoms.slice();
  for (const divisor of divisors) {
    const at = rest.indexOf(divisor);
    if (at < 0) return undefined;
    rest.splice(at, 1);
  }
  return rest;
}

const fitsWord = ({ coefficient }: Monomial): boolean =>
  coefficient >= -0x8000000000000000n && coefficient <= 0x7fffffffffffffffn;

/** An integer polynomial in normal form, over terms that it treats as opaque. */
export class Polynomial {
  static readonly zero: Polynomial = new Polynomial([]);
  private cachedKey: string | undefined = undefined;
  private cachedAtoms: readonly Term[] | undefined = undefined;

  static constant(value: bigint): Polynomial {
    return Polynomial.of({ coefficient: value, atoms: [] });
  }

  static of(monomial: Monomial): Polynomial {
    return monomial.coefficient === 0n ? Polynomial.zero : new Polynomial([monomial]);
  }

  /** Multiplying or dividing them all by one monomial keeps their order, so nothing is ever sorted. */
  private constructor(readonly monomials: readonly Monomial[]) {}

  /** Equal polynomials have equal keys. */
  get key(): string {
    if (this.cachedKey === undefined) {
      this.cachedKey = "";
      for (const { coefficient, atoms } of this.monomials) {
        this.cachedKey += `+${coefficient}`;
        for (const { id } of atoms) this.cachedKey += `*${id}`;
      }
    }
    return this.cachedKey;
  }

  get atoms(): readonly Term[] {
    if (!this.cachedAtoms) {
      const distinct: Term[] = [];
      for (const { atoms } of this.monomials)
        for (const atom of atoms) if (!distinct.includes(atom)) distinct.push(atom);
      this.cachedAtoms = distinct;
    }
    return this.cachedAtoms;
  }

  get constantPart(): bigint {
    return this.monomials[0]?.atoms.length === 0 ? this.monomials[0].coefficient : 0n;
  }

  get isConstant(): boolean {
    const { monomials } = this;
    return monomials.length === 0 || (monomials.length === 1 && monomials[0].atoms.length === 0);
  }

  get isZero(): boolean {
    return this.monomials.length === 0;
  }

  add(other: Polynomial | bigint): Polynomial {
    const { monomials } = typeof other === "bigint" ? Polynomial.constant(other) : other;
    return monomials.length === 0 ? this : new Polynomial(merged(this.monomials, monomials));
  }

  sub(other: Polynomial): Polynomial {
    return this.add(other.scale(-1n));
  }

  scale(factor: bigint): Polynomial {
    return this.times({ coefficient: factor, atoms: [] });
  }

  times(factor: Monomial): Polynomial {
    if (factor.coefficient === 0n) return Polynomial.zero;
    if (factor.coefficient === 1n && factor.atoms.length === 0) return this;
    return new Polynomial(
      this.monomials.map(({ coefficient, atoms }) => ({
        coefficient: coefficient * factor.coefficient,
        atoms: mergedAtoms(atoms, factor.atoms),
      })),
    );
  }

  mul(other: Polynomial): Polynomial {
    if (other.monomials.length > this.monomials.length) return other.mul(this);
    let product = Polynomial.zero;
    for (let i = 0; i < other.monomials.length; i++) product = this.times(other.monomials[i]).add(product);
    return product;
  }

  filter(keep: (monomial: Monomial, position: number) => boolean): Polynomial {
    return new Polynomial(this.monomials.filter(keep));
  }

  /** With each coefficient wrapped to 64 bits, as the machine's arithmetic does. */
  wrapped(): Polynomial {
    if (this.monomials.every(fitsWord)) return this;
    const monomials = this.monomials.map(({ coefficient, atoms }) => ({
      coefficient: BigInt.asIntN(64, coefficient),
      atoms,
    }));
    return new Polynomial(monomials.filter(({ coefficient }) => coefficient !== 0n));
  }

  equals({ monomials }: Polynomial): boolean {
    if (monomials.length !== this.monomials.length) return false;
    for (let i = 0; i < monomials.length; i++)
      if (monomials[i].coefficient !== this.monomials[i].coefficient || compare(monomials[i], this.monomials[i]) !== 0)
        return false;
    return true;
  }

  /** this = quotient * divisor + rest, where the quotient takes every monomial that `divisor` divides. */
  split(divisor: Monomial): { quotient: Polynomial; rest: Polynomial } {
    const quotient: Monomial[] = [];
    const rest: Monomial[] = [];
    for (const monomial of this.monomials) {
      const atoms =
        monomial.coefficient % divisor.coefficient === 0n ? withoutAtoms(monomial.atoms, divisor.atoms) : undefined;
      if (atoms) quotient.push({ coefficient: monomial.coefficient / divisor.coefficient, atoms });
      else rest.push(monomial);
    }
    return { quotient: new Polynomial(quotient), rest: new Polynomial(rest) };
  }

  /** this = quotient * atom + rest */
  around(atom: Term): { quotient: Polynomial; rest: Polynomial } {
    return this.split({ coefficient: 1n, atoms: [atom] });
  }

  /** this = quotient * divisor + rest, by long division on the divisor's monomial of highest degree. */
  divide(divisor: Polynomial): { quotient: Polynomial; rest: Polynomial } {
    const leading = divisor.monomials.toSorted((a, b) => b.atoms.length - a.atoms.length).at(0);
    const quotient = leading ? this.split(leading).quotient : Polynomial.zero;
    return { quotient, rest: this.sub(quotient.mul(divisor)) };
  }

  /** The quotient, if `divisor` leaves nothing over. */
  exactQuotient(divisor: Polynomial): Polynomial | undefined {
    const { quotient, rest } = this.divide(divisor);
    return rest.isZero && !divisor.isZero ? quotient : undefined;
  }
}

/** Addresses stay far below these. Only arithmetic on data gets there, and it would go on growing with each step. */
const MAX_PRODUCT_MONOMIALS = 64;
const MAX_PRODUCT_DEGREE = 32;

/** Whether multiplying `factors` out keeps to a size that can be worked with. */
export function isSmallProduct(factors: readonly Polynomial[]): boolean {
  let count = 1;
  let degree = 0;
  for (const { monomials } of factors) {
    count *= monomials.length;
    degree += monomials.at(-1)?.atoms.length ?? 0;
  }
  return factors.length < 2 || (count <= MAX_PRODUCT_MONOMIALS && degree <= MAX_PRODUCT_DEGREE);
}

/** An i64 term as a polynomial. */
export function polynomialOf(term: Term): Polynomial {
  term.polynomial ??=
    term.kind === "constant"
      ? Polynomial.constant(BigInt(term.value.value))
      : Polynomial.of({ coefficient: 1n, atoms: [term] });
  return term.polynomial;
}

/** Atoms are bounded in terms of older ones, and nothing that is fixed in a nest is bounded by its loops. */
export function newestAtom(atoms: readonly Term[]): Term {
  return atoms.reduce(newerOf);
}

function newerOf(a: Term, b: Term): Term {
  const bVaries = b.variables.size > 0;
  return (a.variables.size > 0 === bVaries ? b.id > a.id : bVaries) ? b : a;
}
