import {
  Block,
  Builder,
  elementOf,
  i64,
  indexType,
  type MemRefType,
  rankedTensor,
  type TensorType,
  typesOf,
  type Value,
} from "../../dialects/kit.ts";
import { type Fact, factFields } from "../../dialects/tessera/facts.ts";
import * as tessera from "../../dialects/tessera/ops.ts";
import type { Algebra } from "../../terms/algebra.ts";
import { Emitter, Form } from "../../terms/emitter.ts";
import { allReductionsIn, findTerms, sizesOf, type Term, type Variable } from "../../terms/term.ts";
import { type Nest, termsOf } from "./nest.ts";

/** Emits the host's scalar code, and nests as `tessera.dispatch`. */
export class DispatchWriter extends Emitter {
  constructor(algebra: Algebra) {
    super(algebra, new Builder(new Block()));
  }

  override loopNest(
    loops: readonly Variable[],
    inits: readonly Value[],
    step: (accumulators: readonly Value[]) => readonly Value[],
  ): readonly Value[] {
    const extents = sizesOf(loops).map(this.index);
    const body = this.builder.region([...typesOf(extents), ...typesOf(inits)], (inner, args) => {
      const counters = loops.map((loop, i) => [loop, args[i]] as const);
      inner.create(tessera.Yield, {
        values: this.within(inner, counters, false, () => step(args.slice(loops.length))),
      });
    });
    return this.builder.create(tessera.Reduce, { extents, inits, body, results: typesOf(inits) });
  }

  /** What is known of the host's numbers that `terms` use. Later stages then need not look at the host's checks. */
  private factsAbout(terms: readonly Term[]): Fact[] {
    const { facts } = this.algebra;
    const isOfHost = (term: Term): term is Term =>
      term.kind === "outer" ||
      (term.kind !== "sum" && term.kind !== "constant" && this.known(Form.scalar, term) !== undefined);
    const numbers = findTerms(terms, isOfHost).filter(({ type }) => type === i64);
    const ranges = numbers.map((number) => ({ ...facts.rangeOf(number), atoms: [number] }));
    const products = facts.products
      .map(({ atoms, limit }) => ({ low: 0, high: limit, atoms: atoms.filter((atom) => numbers.includes(atom)) }))
      .filter(({ atoms }) => atoms.length > 1);
    return [...ranges, ...products]
      .filter(({ low, high }) => Number.isSafeInteger(low) && Number.isSafeInteger(high))
      .map(({ low, high, atoms }) => ({ low, high, factors: atoms.map(this.index) }));
  }

  /** Gives the tensor that `nest` leaves, or nothing if it stores to a buffer. */
  dispatch(nest: Nest): Value | undefined {
    const { loops, kind, location } = nest;
    const dest = nest.buffer as Value<TensorType | MemRefType>;
    const extents = sizesOf(loops).map(this.index);
    const reducing = allReductionsIn(termsOf(nest)).flatMap(({ reduction }) => sizesOf(reduction.loops));
    for (const size of reducing) if (size.variables.size === 0 && !size.isData) this.index(size);
    const facts = factFields(this.factsAbout([...sizesOf(loops), ...termsOf(nest)]));
    const b = this.builder.located(location);
    const body = b.region(
      loops.map(() => indexType),
      (inner, counters) =>
        this.within(
          inner,
          loops.map((loop, i) => [loop, counters[i]]),
          true,
          () => {
            for (const guard of nest.guards) this.guard(guard);
            const value = this.typed(nest.value, elementOf(dest.type));
            inner.create(tessera.Store, { value, address: this.index(nest.address) });
          },
        ),
    );
    const result = dest.is(rankedTensor) ? dest.type : undefined;
    return b.create(tessera.Dispatch, { kind, dest, extents, ...facts, body, result });
  }
}
