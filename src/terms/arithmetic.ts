import * as arith from "../dialects/arith/ops.ts";
import {
  type AnyOpDef,
  DictionaryAttr,
  FloatAttr,
  FloatType,
  IntegerAttr,
  i1,
  type NumberType,
  type Operation,
  type Properties,
  type Type,
} from "../dialects/kit.ts";
import type { Facts } from "./facts.ts";
import { Polynomial, polynomialOf } from "./polynomial.ts";
import { TermTable } from "./table.ts";
import { type Reduction, staticSize, type Term, type Variable } from "./term.ts";

/** An i64 term, or a number that stands for one. */
export type Index = Term | number;

/** The words that terms are built with. `Algebra` gives them their simplifying, whose rules are written in them too. */
export abstract class Arithmetic extends TermTable {
  abstract facts: Facts;
  /** By the operands' type, and then by predicate. */
  private readonly comparisons = new Map<Type, Partial<Record<arith.IntegerPredicate, Operation>>>();

  abstract apply(sample: Operation, operands: readonly Term[], result?: number): Term;
  /** The last value of accumulator `result`. */
  abstract reduced(reduction: Reduction, result?: number): Term;

  /** An op with one result, of the first operand's type unless `type` is given. `attributes` are plain values by name. */
  op(
    def: AnyOpDef,
    operands: readonly Term[],
    type: Type = operands[0].type,
    attributes?: Readonly<Record<string, unknown>>,
  ): Term {
    const properties = attributes ? propertiesOf(def, attributes) : def.defaultProperties;
    return this.apply(this.sample(def, properties, operands.map(typeOf), [type]), operands);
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

  private polynomial(index: Index): Polynomial {
    return polynomialOf(this.term(index));
  }

  add(...terms: Index[]): Term {
    let total = Polynomial.zero;
    for (let i = 0; i < terms.length; i++) total = this.polynomial(terms[i]).add(total);
    return this.sum(total);
  }

  mul(...factors: Index[]): Term {
    let product = this.polynomial(factors[0] ?? 1);
    for (let i = 1; i < factors.length; i++) product = product.mul(this.polynomial(factors[i]));
    return this.sum(product);
  }

  sub(a: Index, b: Index): Term {
    return this.sum(this.polynomial(a).sub(this.polynomial(b)));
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
    const operands = [this.term(a), this.term(b)];
    const { type } = operands[0];
    const samples = this.comparisons.get(type) ?? {};
    this.comparisons.set(type, samples);
    samples[predicate] ??= this.sample(arith.CmpI, propertiesOf(arith.CmpI, { predicate }), [type, type], [i1]);
    return this.apply(samples[predicate], operands);
  }

  and(...conditions: Term[]): Term {
    return conditions.reduce((a, b) => this.op(arith.AndI, [a, b]), this.number(i1, 1));
  }

  or(...conditions: Term[]): Term {
    return conditions.reduce((a, b) => this.op(arith.OrI, [a, b]), this.number(i1, 0));
  }

  select(condition: Term, a: Index, b: Index): Term {
    return this.op(arith.Select, [condition, this.term(a), this.term(b)], this.term(a).type);
  }

  /** The row-major position of `indices`. */
  linearize(indices: readonly Term[], sizes: readonly Term[]): Term {
    let position = Polynomial.zero;
    for (let dim = 0; dim < indices.length; dim++)
      position = position.mul(polynomialOf(sizes[dim])).add(polynomialOf(indices[dim]));
    return this.sum(position);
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

  /** A loop over `count` stretches, a loop over the `length` steps of one, and the position that the two stand for. */
  inStretches(count: Index, length: Index): { stretch: Variable; step: Variable; position: Term } {
    const stretch = this.loop(count);
    const step = this.loop(length);
    return { stretch, step, position: this.add(this.mul(stretch, length), step) };
  }

  /** One loop over all the iterations of `loops`, and what each of those is in terms of it. */
  flatten(loops: readonly Variable[]): { loop: Variable; replacements: [Term, Term][] } {
    const sizes = loops.map(({ size }) => size);
    const loop = this.loop(this.mul(...sizes));
    return { loop, replacements: this.delinearize(loop, sizes).map((index, i) => [loops[i], index]) };
  }
}

const typeOf = ({ type }: Term): Type => type;

function propertiesOf(def: AnyOpDef, attributes: Readonly<Record<string, unknown>>): Properties {
  const properties = def.attributeNames.map((name, i) =>
    name in attributes ? def.attributeKinds[i].write(attributes[name]) : undefined,
  );
  def.absorbAttributes(properties, DictionaryAttr.empty);
  return properties;
}
