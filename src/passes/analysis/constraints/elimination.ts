import { floorDivide } from "../../../dialects/kit.ts";
import { Compound, Linear, type Unknown } from "./linear.ts";

/** `sum == 0` or `sum >= 0` */
export interface Constraint {
  readonly sum: Linear;
  readonly isEquality: boolean;
}

/** Each elimination can square the number of inequalities. Past this, those of one unknown are forgotten instead. */
const MAX_COMBINATIONS = 600;

const magnitude = (value: bigint): bigint => (value < 0n ? -value : value);

/** Removes unknowns from constraints: by substitution where there is an equality, and else by Fourier and Motzkin. */
export class Elimination {
  /** By the key of their sums. No two are parallel, and the coefficients of each have no common factor. */
  private readonly rows = new Map<string, Constraint>();
  private readonly defined = new Set<Compound>();
  /** Whether the constraints were found to contradict each other. */
  isEmpty = false;
  /** Whether each integer solution of what is left extends to one of the original. */
  isExact = true;

  constructor(
    constraints: readonly Constraint[],
    private readonly keep: (unknown: Unknown) => boolean,
  ) {
    for (const { sum, isEquality } of constraints) {
      this.add(sum, isEquality);
      this.define(sum);
    }
    while (!this.isEmpty && (this.substituteOne() || this.combineOne()));
  }

  get constraints(): Constraint[] {
    return this.isEmpty ? [{ sum: Linear.from(-1), isEquality: false }] : [...this.rows.values()];
  }

  private goes(unknown: Unknown): boolean {
    if (unknown instanceof Substitute) return true;
    return unknown instanceof Compound ? unknown.some((inner) => !this.keep(inner)) : !this.keep(unknown);
  }

  /** Adds what is known of the compound unknowns that are to go. */
  private define(sum: Linear): void {
    for (const unknown of sum.terms.keys()) {
      if (!(unknown instanceof Compound) || this.defined.has(unknown) || !this.goes(unknown)) continue;
      this.defined.add(unknown);
      const { facts } = unknown;
      if (facts.length < 2) this.isExact = false;
      for (const fact of facts) {
        this.add(fact, false);
        this.define(fact);
      }
    }
  }

  private add(given: Linear, isEquality: boolean): void {
    const { commonFactor, constant } = given;
    if (commonFactor === 0n) {
      this.isEmpty ||= isEquality ? constant !== 0n : constant < 0n;
      return;
    }
    this.isEmpty ||= isEquality && constant % commonFactor !== 0n;
    const sum = commonFactor === 1n ? given : given.floorDiv(commonFactor);
    const parallel = this.rows.get(sum.key);
    const opposite = this.rows.get(sum.times(-1).key);
    // What the rows so far say of `sum`.
    const fixed = (parallel?.isEquality && parallel) || (opposite?.isEquality && opposite);
    const least = parallel ? sum.constant - parallel.sum.constant : undefined;
    const greatest = opposite ? sum.constant + opposite.sum.constant : undefined;
    if (fixed) {
      this.add(Linear.from(least ?? greatest ?? 0n), isEquality);
    } else if (isEquality || greatest === 0n) {
      this.isEmpty ||= (least ?? 0n) > 0n || (greatest ?? 0n) < 0n;
      if (opposite) this.rows.delete(opposite.sum.key);
      this.rows.set(sum.key, { sum, isEquality: true });
    } else {
      this.isEmpty ||= (greatest ?? 0n) < 0n;
      if (least === undefined || least < 0n) this.rows.set(sum.key, { sum, isEquality });
    }
  }

  /** Removes and gives the rows that mention `unknown`. */
  private take(unknown: Unknown): Constraint[] {
    const taken: Constraint[] = [];
    for (const [key, row] of this.rows) if (row.sum.terms.has(unknown) && this.rows.delete(key)) taken.push(row);
    return taken;
  }

  /** Uses `equation == 0` to remove `unknown` from every row. */
  private substitute(unknown: Unknown, equation: Linear): void {
    const pivot = equation.coefficient(unknown);
    for (const { sum, isEquality } of this.take(unknown)) {
      const factor = sum.coefficient(unknown) * (pivot < 0n ? 1n : -1n);
      this.add(sum.times(magnitude(pivot)).plus(equation, factor), isEquality);
    }
  }

  private substituteOne(): boolean {
    let best: { sum: Linear; unknown: Unknown; size: bigint } | undefined;
    for (const { sum, isEquality } of this.rows.values()) {
      if (best?.size === 1n) break;
      if (!isEquality) continue;
      for (const [unknown, factor] of sum.terms)
        if ((!best || magnitude(factor) < best.size) && this.goes(unknown))
          best = { sum, unknown, size: magnitude(factor) };
    }
    if (!best) return false;
    const { sum, unknown, size } = best;
    const pivot = sum.coefficient(unknown);
    const others = [...sum.terms].filter(([other]) => other !== unknown && this.goes(other));
    if (size > 1n && others.length > 0) {
      // A step of Euclid's algorithm: with a new unknown in its place, the other coefficients become remainders.
      let equation = Linear.of(unknown).minus(Linear.of(new Substitute()));
      for (const [other, factor] of others) equation = equation.plus(Linear.of(other), floorDivide(factor, pivot));
      this.substitute(unknown, equation);
      return true;
    }
    this.substitute(unknown, sum);
    // The rest of the equation must still be a multiple of the coefficient.
    if (size > 1n) this.add(sum.without(unknown).mod(size), true);
    return true;
  }

  /** The unknown whose elimination is exact, if there is one, and adds the fewest rows. */
  private cheapest(): { unknown: Unknown; isExact: boolean } | undefined {
    const tallies = new Map<Unknown, { counts: number[]; areUnits: boolean[] }>();
    for (const { sum } of this.rows.values())
      for (const [unknown, factor] of sum.terms) {
        const tally = tallies.get(unknown) ?? { counts: [0, 0], areUnits: [true, true] };
        const side = Number(factor < 0n);
        tally.counts[side]++;
        tally.areUnits[side] &&= magnitude(factor) === 1n;
        tallies.set(unknown, tally);
      }
    let best: { unknown: Unknown; isExact: boolean; cost: number } | undefined;
    for (const [unknown, { counts, areUnits }] of tallies) {
      const isExact = areUnits.includes(true);
      const cost = counts[0] * counts[1] - counts[0] - counts[1] + (isExact ? 0 : MAX_COMBINATIONS);
      if ((!best || cost < best.cost) && this.goes(unknown)) best = { unknown, isExact, cost };
    }
    return best;
  }

  private combineOne(): boolean {
    const choice = this.cheapest();
    if (!choice) return false;
    const { unknown } = choice;
    const sums = this.take(unknown).map(({ sum }) => sum);
    const lower = sums.filter((sum) => sum.coefficient(unknown) > 0n);
    const upper = sums.filter((sum) => sum.coefficient(unknown) < 0n);
    if (lower.length * upper.length > MAX_COMBINATIONS) {
      this.isExact = false;
      return true;
    }
    for (const below of lower)
      for (const above of upper) {
        const a = below.coefficient(unknown);
        const b = -above.coefficient(unknown);
        const gap = below.times(b).plus(above, a);
        // A gap this wide always holds an integer.
        this.isExact &&= choice.isExact || a === 1n || b === 1n || (gap.value ?? -1n) >= (a - 1n) * (b - 1n);
        this.add(gap, false);
      }
    return true;
  }
}

/** An unknown that the elimination brings in, and removes again. */
class Substitute {}
