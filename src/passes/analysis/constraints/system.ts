import { type Constraint, Elimination } from "./elimination.ts";
import { Linear, type LinearLike, type Unknown } from "./linear.ts";

/** Both ends are included. One that is left out is not known. */
export interface ConstantBounds {
  readonly min?: bigint;
  readonly max?: bigint;
}

/** The bounded sum is at least each of `lower`, and at most each of `upper`. */
export interface Bounds {
  readonly lower: readonly Linear[];
  readonly upper: readonly Linear[];
}

export interface Projection {
  readonly system: ConstraintSystem;
  /** If not, it may have more solutions than it should. It never has fewer. */
  readonly isExact: boolean;
}

/**
 * Linear equalities and inequalities over the integers, all of which hold. Every answer is sound: where the solver is
 * not exact, it takes the system to have more solutions than it has.
 */
export class ConstraintSystem {
  private readonly rows: Constraint[];

  constructor(constraints: readonly Constraint[] = []) {
    this.rows = [...constraints];
  }

  get constraints(): readonly Constraint[] {
    return this.rows;
  }

  clone(): ConstraintSystem {
    return new ConstraintSystem(this.rows);
  }

  /** Adds `a == b`. */
  equal(a: LinearLike, b: LinearLike): this {
    this.rows.push({ sum: Linear.from(a).minus(b), isEquality: true });
    return this;
  }

  /** Adds `a <= b`. */
  atMost(a: LinearLike, b: LinearLike): this {
    this.rows.push({ sum: Linear.from(b).minus(a), isEquality: false });
    return this;
  }

  /** Adds `a < b`. */
  less(a: LinearLike, b: LinearLike): this {
    return this.atMost(Linear.from(a).plus(1), b);
  }

  /** Adds the constraints of `other`. */
  include(other: ConstraintSystem): this {
    this.rows.push(...other.rows);
    return this;
  }

  /** A copy with unknowns replaced, as `Linear.substitute` does. */
  substitute(replace: (unknown: Unknown) => Linear | undefined): ConstraintSystem {
    return new ConstraintSystem(this.rows.map(({ sum, isEquality }) => ({ sum: sum.substitute(replace), isEquality })));
  }

  /** True only if there is certainly no integer solution. */
  isEmpty(): boolean {
    return new Elimination(this.rows, () => false).isEmpty;
  }

  provesAtMost(a: LinearLike, b: LinearLike): boolean {
    return this.clone().less(b, a).isEmpty();
  }

  provesLess(a: LinearLike, b: LinearLike): boolean {
    return this.clone().atMost(b, a).isEmpty();
  }

  provesEqual(a: LinearLike, b: LinearLike): boolean {
    return this.provesAtMost(a, b) && this.provesAtMost(b, a);
  }

  /** True only if every solution of this system solves `other`. */
  implies(other: ConstraintSystem): boolean {
    return other.rows.every(({ sum, isEquality }) =>
      isEquality ? this.provesEqual(0, sum) : this.provesAtMost(0, sum),
    );
  }

  /** What follows for the unknowns that `keep` accepts. A compound unknown stays if all that it is made of do. */
  project(keep: (unknown: Unknown) => boolean): Projection {
    const { constraints, isExact, isEmpty } = new Elimination(this.rows, keep);
    return { system: new ConstraintSystem(constraints), isExact: isExact || isEmpty };
  }

  /** Bounds of `sum` in terms of the unknowns that `keep` accepts. There may be none if the system is empty. */
  bounds(sum: Linear, keep: (unknown: Unknown) => boolean): Bounds {
    const target = {};
    const { system } = this.clone()
      .equal(Linear.of(target), sum)
      .project((unknown) => unknown === target || keep(unknown));
    const lower: Linear[] = [];
    const upper: Linear[] = [];
    for (const row of system.rows) {
      const factor = row.sum.coefficient(target);
      const rest = row.sum.without(target);
      if (factor === 0n || rest.some((unknown) => unknown === target)) continue;
      const limit = factor > 0n ? rest.times(-1) : rest;
      const divisor = factor > 0n ? factor : -factor;
      if (row.isEquality) return { lower: [limit.floorDiv(divisor)], upper: [limit.floorDiv(divisor)] };
      if (factor > 0n) lower.push(limit.ceilDiv(divisor));
      else upper.push(limit.floorDiv(divisor));
    }
    return { lower, upper };
  }

  constantBounds(sum: Linear): ConstantBounds {
    const { lower, upper } = this.bounds(sum, () => false);
    return { min: lower[0]?.value, max: upper[0]?.value };
  }

  /** The plain unknowns, in the order of their first appearances. */
  get unknowns(): Unknown[] {
    const found = new Set<Unknown>();
    for (const { sum } of this.rows) sum.some((unknown) => !found.add(unknown));
    return [...found];
  }
}
