import type { Term } from "./term.ts";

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

function normalized(given: readonly Monomial[]): readonly Monomial[] {
  if (given.every((each, i) => each.coefficient !== 0n && (i === 0 || compare(given[i - 1], each) < 0))) return given;
  const monomials: Monomial[] = [];
  for (const next of given.toSorted(compare)) {
    const like =
      monomials.length > 0 && compare(monomials[monomials.length - 1], next) === 0 ? monomials.pop() : undefined;
    const sum = like ? { coefficient: like.coefficient + next.coefficient, atoms: next.atoms } : next;
    if (sum.coefficient !== 0n) monomials.push(sum);
  }
  return monomials;
}

/** `atoms` without one of each of `divisors`, if it has them all. */
function withoutAtoms(atoms: readonly Term[], divisors: readonly Term[]): Term[] | undefined {
  const rest = [...atoms];
  for (const divisor of divisors) {
    const at = rest.indexOf(divisor);
    if (at < 0) return undefined;
    rest.splice(at, 1);
  }
  return rest;
}

/** An integer polynomial in normal form, over terms that it treats as opaque. */
export class Polynomial {
  static readonly zero: Polynomial = new Polynomial([]);
  readonly monomials: readonly Monomial[];
  private cachedKey: string | undefined;
  private cachedAtoms: readonly Term[] | undefined;

  static constant(value: bigint): Polynomial {
    return new Polynomial([{ coefficient: value, atoms: [] }]);
  }

  static atom(term: Term): Polynomial {
    return new Polynomial([{ coefficient: 1n, atoms: [term] }]);
  }

  constructor(monomials: readonly Monomial[]) {
    this.monomials = normalized(monomials);
  }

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
    return this.monomials.every(({ atoms }) => atoms.length === 0);
  }

  get isZero(): boolean {
    return this.monomials.length === 0;
  }

  add(other: Polynomial | bigint): Polynomial {
    return new Polynomial([
      ...this.monomials,
      ...(typeof other === "bigint" ? [{ coefficient: other, atoms: [] }] : other.monomials),
    ]);
  }

  sub(other: Polynomial): Polynomial {
    return this.add(other.scale(-1n));
  }

  scale(factor: bigint): Polynomial {
    if (factor === 1n) return this;
    return new Polynomial(
      this.monomials.map(({ coefficient, atoms }) => ({ coefficient: coefficient * factor, atoms })),
    );
  }

  mul(other: Polynomial): Polynomial {
    if (other.isConstant) return this.scale(other.constantPart);
    if (this.isConstant) return other.scale(this.constantPart);
    const products: Monomial[] = [];
    for (const a of this.monomials)
      for (const b of other.monomials)
        products.push({
          coefficient: a.coefficient * b.coefficient,
          atoms: a.atoms.concat(b.atoms).sort((x, y) => x.id - y.id),
        });
    return new Polynomial(products);
  }

  filter(keep: (monomial: Monomial) => boolean): Polynomial {
    return new Polynomial(this.monomials.filter(keep));
  }

  /** this = quotient * divisor + rest, where the quotient takes every monomial that `divisor` divides. */
  split(divisor: Monomial): { quotient: Polynomial; rest: Polynomial } {
    const [quotient, rest]: [Monomial[], Monomial[]] = [[], []];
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
const [MAX_PRODUCT_MONOMIALS, MAX_PRODUCT_DEGREE] = [64, 32];

/** Whether multiplying `factors` out keeps to a size that can be worked with. */
export function isSmallProduct(factors: readonly Polynomial[]): boolean {
  let [count, degree] = [1, 0];
  for (const { monomials } of factors) {
    count *= monomials.length;
    degree += monomials.at(-1)?.atoms.length ?? 0;
  }
  return factors.length < 2 || (count <= MAX_PRODUCT_MONOMIALS && degree <= MAX_PRODUCT_DEGREE);
}

/** An i64 term as a polynomial. */
export function polynomialOf(term: Term): Polynomial {
  if (term.kind === "sum") return term.polynomial;
  return term.kind === "constant" ? Polynomial.constant(BigInt(term.value.value)) : Polynomial.atom(term);
}
