import type { Term } from "./term.ts";

export interface Monomial {
  readonly coefficient: bigint;
  /** In the order of their ids, with repeats for powers. */
  readonly atoms: readonly Term[];
}

const keyOf = (atoms: readonly Term[]): string => atoms.map(({ id }) => id).join("*");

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
  readonly key: string;

  static constant(value: bigint): Polynomial {
    return new Polynomial([{ coefficient: value, atoms: [] }]);
  }

  static atom(term: Term): Polynomial {
    return new Polynomial([{ coefficient: 1n, atoms: [term] }]);
  }

  constructor(monomials: readonly Monomial[]) {
    const byKey = new Map<string, Monomial>();
    for (const { coefficient, atoms } of monomials) {
      const key = keyOf(atoms);
      byKey.set(key, { coefficient: coefficient + (byKey.get(key)?.coefficient ?? 0n), atoms });
    }
    const entries = [...byKey].filter(([, { coefficient }]) => coefficient !== 0n).sort(([a], [b]) => (a < b ? -1 : 1));
    this.monomials = entries.map(([, monomial]) => monomial);
    this.key = entries.map(([key, { coefficient }]) => `${coefficient}:${key}`).join();
  }

  get atoms(): Term[] {
    return [...new Set(this.monomials.flatMap(({ atoms }) => atoms))];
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
    return new Polynomial(
      this.monomials.map(({ coefficient, atoms }) => ({ coefficient: coefficient * factor, atoms })),
    );
  }

  mul(other: Polynomial): Polynomial {
    return new Polynomial(
      this.monomials.flatMap((a) =>
        other.monomials.map((b) => ({
          coefficient: a.coefficient * b.coefficient,
          atoms: [...a.atoms, ...b.atoms].sort((x, y) => x.id - y.id),
        })),
      ),
    );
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

/** An i64 term as a polynomial. */
export function polynomialOf(term: Term): Polynomial {
  if (term.kind === "sum") return term.polynomial;
  return term.kind === "constant" ? Polynomial.constant(BigInt(term.value.value)) : Polynomial.atom(term);
}
