import { type Polynomial, polynomialOf } from "./polynomial.ts";
import type { Bounds } from "./ranges.ts";
import { isApply, type Term } from "./term.ts";

/** How far above its least value an atom is taken, at each point. A loop reaches its end if that is nearer. */
const STEPS: readonly ((atom: Term) => number)[] = [
  ({ kind }): number => (kind === "variable" ? 0 : 37),
  ({ kind }): number => (kind === "variable" ? 1 << 20 : 5),
  ({ id }): number => 1 + (id % 7),
  ({ id, kind }): number => (kind === "variable" && id % 2 === 0 ? 0 : 11 + (id % 89)),
];

/** A value for each atom that keeps to all that is known, or NaN where none was found. */
class Point {
  private readonly values = new Map<Term, number>();

  constructor(
    private readonly boundsOf: (atom: Term) => Bounds,
    private readonly stepOf: (atom: Term) => number,
  ) {}

  private choose(atom: Term): number {
    const { lower, upper } = this.boundsOf(atom);
    const least = Math.max(...lower.map(this.at));
    const most = Math.min(...upper.map(this.at));
    const value = isApply(atom, "arith.divui")
      ? Math.floor(this.at(polynomialOf(atom.operands[0])) / this.at(polynomialOf(atom.operands[1])))
      : Math.min(Math.max(least, 0) + this.stepOf(atom), most);
    return least <= value && value <= most ? value : Number.NaN;
  }

  private valueOf(atom: Term): number {
    let value = this.values.get(atom);
    if (value === undefined) {
      // Bounds that lead back to the atom give no value.
      this.values.set(atom, Number.NaN);
      value = this.choose(atom);
      this.values.set(atom, value);
    }
    return value;
  }

  readonly at = ({ monomials }: Polynomial): number => {
    let total = 0;
    for (let i = 0; i < monomials.length; i++) {
      const { coefficient, atoms } = monomials[i];
      let product = Number(coefficient);
      for (let j = 0; j < atoms.length; j++) product *= this.valueOf(atoms[j]);
      total += product;
    }
    return total;
  };
}

/**
 * Tries claims at a few points. Most claims are false, and a counterexample shows that far sooner than a failed search
 * for a proof. A wrong one could only cost a simplification.
 */
export class Samples {
  private readonly points: readonly Point[];

  constructor(boundsOf: (atom: Term) => Bounds) {
    this.points = STEPS.map((stepOf) => new Point(boundsOf, stepOf));
  }

  mayBeNonNegative(polynomial: Polynomial): boolean {
    return !this.points.some((point) => point.at(polynomial) < 0);
  }
}
