import * as arith from "../dialects/arith/ops.ts";
import {
  type AnyOpDef,
  DictionaryAttr,
  FloatAttr,
  FloatType,
  IntegerAttr,
  i1,
  i64,
  type NumberType,
  type Operation,
  type Type,
} from "../dialects/kit.ts";
import { Facts, newestAtom, SIZE_LIMIT } from "./facts.ts";
import { Polynomial, polynomialOf } from "./polynomial.ts";
import { simplify } from "./simplify.ts";
import { Substitution } from "./substitution.ts";
import { TermTable } from "./table.ts";
import { integerOf, isApply, type Reduction, staticSize, type Term, type Variable } from "./term.ts";

/** An i64 term, or a number that stands for one. */
export type Index = Term | number;

/** Builds terms in their simplest form, given what is known at the current place in the program. */
export class Algebra extends TermTable {
  facts: Facts = new Facts((term) => this.normalize(term));
  /** Terms that assertions have shown to equal older ones. */
  private equalities = new Map<Term, Term>();
  private normalizer = new Substitution(this, this.equalities);

  /** `term`, rewritten by every known equality. */
  normalize(term: Term): Term {
    return this.equalities.size === 0 ? term : this.normalizer.of(term);
  }

  /** Runs `action`, and then forgets what it assumed. */
  scoped<T>(action: () => T): T {
    const { facts, equalities, normalizer } = this;
    this.facts = facts.fork();
    this.equalities = new Map(equalities);
    try {
      return action();
    } finally {
      Object.assign(this, { facts, equalities, normalizer });
    }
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
    const atom = newestAtom(difference);
    const { quotient, rest } = difference.around(atom);
    const isUnit = quotient.isConstant && quotient.constantPart ** 2n === 1n;
    const solution =
      quotient.isConstant && (isUnit || this.facts.isExact(difference)) && rest.scale(-1n).exactQuotient(quotient);
    if (!solution) return;
    if (this.facts.isNonNegative(atom) && this.facts.isExact(solution)) this.facts.learn(solution);
    this.equate(atom, this.sum(solution));
  }

  private assumeAtMost(a: Term, b: Term, margin: bigint): void {
    const [left, right] = [polynomialOf(a), polynomialOf(b)];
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

  assumeSize(size: Term): void {
    this.assume(this.compare("ult", size, Number(SIZE_LIMIT)));
  }

  apply(sample: Operation, operands: readonly Term[], result = 0): Term {
    return simplify(this, sample, operands, result) ?? this.applyAsIs(sample, operands, result);
  }

  /** An op with one result, of the first operand's type unless `type` is given. `attributes` are plain values by name. */
  op(
    def: AnyOpDef,
    operands: readonly Term[],
    type: Type = operands[0].type,
    attributes: Readonly<Record<string, unknown>> = {},
  ): Term {
    const properties = def.attributeNames.map((name, i) =>
      name in attributes ? def.attributeKinds[i].write(attributes[name]) : undefined,
    );
    def.absorbAttributes(properties, DictionaryAttr.empty);
    return this.apply(
      this.sample(
        def,
        properties,
        operands.map((operand) => operand.type),
        [type],
      ),
      operands,
    );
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

  term(index: Index): Term {
    return typeof index === "number" ? this.integer(index) : index;
  }

  number(type: NumberType, value: number | bigint): Term {
    return this.constant(type instanceof FloatType ? FloatAttr.get(type, Number(value)) : IntegerAttr.get(type, value));
  }

  /** `value` as a constant of the type of `term`. */
  like({ type }: Term, value: number | bigint): Term {
    return this.number(type as NumberType, value);
  }

  add(...terms: Index[]): Term {
    return this.sum(new Polynomial(terms.flatMap((term) => polynomialOf(this.term(term)).monomials)));
  }

  mul(...factors: Index[]): Term {
    return this.sum(
      factors.reduce((product, factor) => product.mul(polynomialOf(this.term(factor))), Polynomial.constant(1n)),
    );
  }

  sub(a: Index, b: Index): Term {
    return this.add(a, this.mul(b, -1));
  }

  /** For operands that are not negative, as are those of `mod` and `ceilDiv`. */
  div(a: Index, b: Index): Term {
    return this.op(arith.DivUI, [this.term(a), this.term(b)]);
  }

  /** Written through `div`, so that linearizing a delinearized index cancels by itself. */
  mod(a: Index, b: Index): Term {
    return this.sub(a, this.mul(b, this.div(a, b)));
  }

  ceilDiv(a: Index, b: Index): Term {
    return this.div(this.add(a, b, -1), b);
  }

  min(a: Index, b: Index): Term {
    return this.op(arith.MinSI, [this.term(a), this.term(b)]);
  }

  max(a: Index, b: Index): Term {
    return this.op(arith.MaxSI, [this.term(a), this.term(b)]);
  }

  compare(predicate: arith.IntegerPredicate, a: Index, b: Index): Term {
    return this.op(arith.CmpI, [this.term(a), this.term(b)], i1, { predicate });
  }

  select(condition: Term, a: Index, b: Index): Term {
    return this.op(arith.Select, [condition, this.term(a), this.term(b)], this.term(a).type);
  }

  /** The row-major position of `indices`. */
  linearize(indices: readonly Term[], sizes: readonly Term[]): Term {
    return indices.reduce((position, index, dim) => this.add(this.mul(position, sizes[dim]), index), this.integer(0));
  }

  /** The indices of a row-major position that is in range. */
  delinearize(position: Term, sizes: readonly Term[]): Term[] {
    let above = this.integer(0);
    return sizes.map((size, dim) => {
      if (staticSize(size) === 1) return this.integer(0);
      const quotient = this.div(position, this.mul(...sizes.slice(dim + 1)));
      const index = this.sub(quotient, this.mul(above, size));
      above = quotient;
      return index;
    });
  }

  /** One loop over all the iterations of `loops`, and what each of those is in terms of it. */
  flatten(loops: readonly Variable[]): { loop: Variable; replacements: [Term, Term][] } {
    const sizes = loops.map(({ size }) => size);
    const loop = this.loop(this.mul(...sizes));
    return { loop, replacements: this.delinearize(loop, sizes).map((index, i) => [loops[i], index]) };
  }
}
