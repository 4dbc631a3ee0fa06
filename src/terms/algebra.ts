import * as arith from "../dialects/arith/ops.ts";
import { i64, type Operation } from "../dialects/kit.ts";
import { COUNT_LIMIT, SIZE_LIMIT } from "../runtime/size-limits.ts";
import { Arithmetic } from "./arithmetic.ts";
import { Facts } from "./facts.ts";
import { newestAtom, polynomialOf } from "./polynomial.ts";
import { needsProof, simplify } from "./simplify.ts";
import { Substitution } from "./substitution.ts";
import { integerOf, isApply, type Reduction, staticSize, type Term } from "./term.ts";

/** A size that is a sum gives a fact for each of its parts. Shapes that need more than this go without. */
const MAX_PRODUCTS_OF_A_SHAPE = 16;

/** Builds terms in their simplest form, given what is known at the current place in the program. */
export class Algebra extends Arithmetic {
  facts: Facts = new Facts((term) => this.normalize(term));
  /** Terms that assertions have shown to equal older ones. */
  private equalities = new Map<Term, Term>();
  private normalizer = new Substitution(this, this.equalities);

  /** `term`, rewritten by every known equality. */
  normalize(term: Term): Term {
    return this.equalities.size === 0 ? term : this.normalizer.of(term);
  }

  private knowing<T>(facts: Facts, action: () => T): T {
    const outer = { facts: this.facts, equalities: this.equalities, normalizer: this.normalizer };
    this.facts = facts;
    this.equalities = new Map(this.equalities);
    // What a normalizer remembers was simplified with the facts of its time.
    this.normalizer = new Substitution(this, this.equalities);
    try {
      return action();
    } finally {
      Object.assign(this, outer);
    }
  }

  /** Runs `action`, and then forgets what it assumed. */
  scoped<T>(action: () => T): T {
    return this.knowing(this.facts.fork(), action);
  }

  /** Runs `action` with nothing proved about order, so that the comparisons that it builds are left to run time. */
  unproved<T>(action: () => T): T {
    return this.knowing(this.facts.withoutProofs(), action);
  }

  /** Runs `action` with each of `sizes` taken to be at least 1. */
  whereNotEmpty<T>(sizes: readonly Term[], action: () => T): T {
    return this.scoped(() => {
      for (const size of sizes) this.assume(this.compare("sgt", size, 0));
      return action();
    });
  }

  private equate(term: Term, older: Term): void {
    const once = new Substitution(this, [[term, older]]);
    for (const [key, value] of this.equalities) this.equalities.set(key, once.of(value));
    this.equalities.set(term, older);
    this.normalizer = new Substitution(this, this.equalities);
    this.facts.forgetProofs();
  }

  private assumeEqual(a: Term, b: Term): void {
    const difference = polynomialOf(a).sub(polynomialOf(b));
    if (difference.isConstant) return;
    const atom = newestAtom(difference.atoms);
    const { quotient, rest } = difference.around(atom);
    const isUnit = quotient.isConstant && quotient.constantPart ** 2n === 1n;
    const solution =
      quotient.isConstant && (isUnit || this.facts.isExact(difference)) && rest.scale(-1n).exactQuotient(quotient);
    if (!solution) return;
    if (this.facts.isNonNegative(atom) && this.facts.isExact(solution)) this.facts.learn(solution);
    this.equate(atom, this.sum(solution));
  }

  private assumeAtMost(a: Term, b: Term, margin: bigint): void {
    const left = polynomialOf(a);
    const right = polynomialOf(b);
    if (this.facts.isExact(left) && this.facts.isExact(right)) this.facts.learn(right.sub(left).add(-margin));
  }

  /** Takes an i1 term that depends on no loop to be true from here on. */
  assume(condition: Term): void {
    if (isApply(condition, "arith.andi")) {
      for (const operand of condition.operands) this.assume(this.normalize(operand));
    } else if (isApply(condition, "arith.cmpi") && condition.operands[0].type === i64) {
      const { predicate } = arith.CmpI.view(condition.sample);
      const [a, b] = predicate[1] === "g" ? condition.operands.toReversed() : condition.operands;
      const isOrdered = predicate[0] === "s" || (predicate[0] === "u" && this.facts.isNonNegative(b));
      if (predicate === "eq") this.assumeEqual(a, b);
      if (predicate === "ne" && integerOf(b) === 0n && this.facts.isNonNegative(a)) this.assumeAtMost(b, a, 1n);
      if (isOrdered && predicate[0] === "u") this.assumeAtMost(this.integer(0), a, 0n);
      if (isOrdered) this.assumeAtMost(a, b, predicate[2] === "t" ? 1n : 0n);
    }
  }

  assumeBetween(low: number, term: Term, high: number): void {
    this.assumeAtMost(this.integer(low), term, 0n);
    this.assumeAtMost(term, this.integer(high), 0n);
  }

  assumeSize(size: Term): void {
    this.assume(this.compare("ult", size, SIZE_LIMIT));
  }

  /** The numbers whose product is that of `sizes`, and which `assumeCount` takes to have been checked. */
  factorsOf(sizes: readonly Term[]): Term[] {
    return sizes.flatMap((size) => {
      const [{ coefficient, atoms } = { coefficient: 0n, atoms: [] }, ...others] = polynomialOf(size).monomials;
      const isProduct =
        others.length === 0 && coefficient > 0n && atoms.every((atom) => this.facts.isNonNegative(atom));
      return isProduct && this.facts.isExact(polynomialOf(size)) ? [this.integer(coefficient), ...atoms] : size;
    });
  }

  /** Takes the product of the factors of `sizes`, with 1 in place of each 0, to be below `COUNT_LIMIT`. */
  assumeCount(sizes: readonly Term[]): void {
    if (sizes.every(({ kind }) => kind === "constant")) return;
    let limit = COUNT_LIMIT;
    let products: Term[][] = [[]];
    for (const factor of this.factorsOf(sizes)) {
      const polynomial = polynomialOf(factor);
      const parts = polynomial.monomials.filter(({ atoms }) => atoms.length > 0);
      const offset = Number(polynomial.constantPart);
      if (parts.length === 0) limit /= Math.max(offset, 1);
      const isPositive = parts.every(
        ({ coefficient, atoms }) => coefficient > 0n && atoms.every((atom) => this.facts.isNonNegative(atom)),
      );
      const atoms = parts.flatMap((part) => (part.atoms.length === 1 ? part.atoms : []));
      if (!isPositive || atoms.length === 0 || !this.facts.isExact(polynomial)) continue;
      if (products.length * atoms.length > MAX_PRODUCTS_OF_A_SHAPE) continue;
      // a <= factor - offset <= max(factor, 1) * (1 - offset)
      limit *= 1 - Math.min(offset, 0);
      products = products.flatMap((product) => atoms.map((atom) => [...product, atom]));
    }
    for (const atoms of products) this.facts.learnProduct({ atoms, limit: Math.floor(limit) });
  }

  apply(sample: Operation, operands: readonly Term[], result = 0): Term {
    if (!needsProof(sample))
      return simplify(this, sample, operands, result) ?? this.applyAsIs(sample, operands, result);
    const asIs = this.applyAsIs(sample, operands, result);
    const { simplest } = this.facts;
    let term = simplest.get(asIs);
    if (!term) {
      term = simplify(this, sample, operands, result) ?? asIs;
      simplest.set(asIs, term);
    }
    return term;
  }

  /** The last value of accumulator `result`. Loops of one step, and accumulators that it does not need, are dropped. */
  reduced(given: Reduction, result = 0): Term {
    if (given.loops.some(({ size }) => staticSize(size) === 0)) return given.inits[result];
    const needed = new Set([given.accumulators[result]]);
    for (const { condition } of given.guards) for (const variable of condition.variables) needed.add(variable);
    for (const variable of needed)
      for (const other of given.steps[given.accumulators.indexOf(variable)]?.variables ?? []) needed.add(other);
    const keep = <T>(items: readonly T[]): T[] => items.filter((_, i) => needed.has(given.accumulators[i]));
    const accumulators = keep(given.accumulators);
    const position = accumulators.indexOf(given.accumulators[result]);
    const unit = given.guards.length > 0 ? [] : given.loops.filter(({ size }) => staticSize(size) === 1);
    const atZero = unit.map((loop) => [loop, this.integer(0)] as const);
    if (unit.length === given.loops.length)
      return this.substitute(given.steps[result], [
        ...atZero,
        ...given.accumulators.map((each, i) => [each, given.inits[i]] as const),
      ]);
    const steps = keep(given.steps).map((step) => (unit.length > 0 ? this.substitute(step, atZero) : step));
    const loops = given.loops.filter((loop) => !unit.includes(loop));
    return this.reducedAsIs({ loops, accumulators, inits: keep(given.inits), steps, guards: given.guards }, position);
  }

  substitute(term: Term, replacements: Iterable<readonly [Term, Term]>): Term {
    return new Substitution(this, replacements).of(term);
  }
}
