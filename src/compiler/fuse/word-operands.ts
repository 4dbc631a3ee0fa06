import * as arith from "../../dialects/arith/ops.ts";
import { i32, type Operation, range, sameItems } from "../../dialects/kit.ts";
import { WORD_BITS } from "../../dialects/tessera/ops.ts";
import type { Algebra } from "../../terms/algebra.ts";
import { Polynomial, polynomialOf } from "../../terms/polynomial.ts";
import { staticSize, type Term, type Variable } from "../../terms/term.ts";
import type { Fusion } from "./fusion.ts";
import { CHEAP } from "./inlining.ts";
import { rangeOf } from "./integer-ranges.ts";
import type { Access, LazyTensor } from "./lazy-tensor.ts";
import { paddedWith } from "./pieces.ts";
import { type IntegerFactor, varyingAccessesIn } from "./quantized-factors.ts";

// One side of an integer product, with two or four of its steps in each i32. Activations are stored so beforehand.
// Weights are joined where they are read, so that scheduling can pack them as narrow as they came.

/** Gives the word for the steps from `index * count` on. */
export type WordAt = (index: Variable) => Term;

/** Each of `parts` in its share of a word, the first in the lowest bits. */
export function wordOf(algebra: Algebra, parts: readonly Term[]): Term {
  const bits = WORD_BITS / parts.length;
  const shares = parts.map((part, i) => {
    const spills = rangeOf(part)[0] < 0 && i < parts.length - 1;
    const own = spills ? algebra.op(arith.AndI, [part, algebra.number(i32, 2 ** bits - 1)]) : part;
    return i === 0 ? own : algebra.op(arith.ShLI, [own, algebra.number(i32, i * bits)]);
  });
  return shares.reduce((word, share) => algebra.op(arith.OrI, [word, share]));
}

export const repeated = (algebra: Algebra, part: Term, count: number): Term =>
  wordOf(algebra, new Array(count).fill(part));

export function weightWords(algebra: Algebra, field: Term, loop: Variable, count: number): WordAt {
  const at = (index: Variable, part: number): Term =>
    algebra.substitute(field, [[loop, algebra.add(algebra.mul(index, count), part)]]);
  return (index): Term =>
    wordOf(
      algebra,
      range(count).map((part) => at(index, part)),
    );
}

/** Which steps go into a word. */
export interface Steps {
  readonly loop: Variable;
  readonly count: number;
  readonly op: Operation;
}

/** A side that is a function of one element of a tensor, along one dimension of which a loop runs. */
interface Reading {
  readonly inner: Access;
  readonly dim: number;
  partOf(element: Term): Term;
  /** Counted in groups of steps: where the loop starts, and the length of the dimension. */
  readonly start: Term;
  readonly length: Term;
}

/** What the parts of a group of steps, which `partAt` gives, are stored as. */
type Combine = (partAt: (step: Term | number) => Term) => Term;

export class ActivationWords {
  /** So that products with the same input share one tensor of its words. */
  private readonly known = new Map<string, LazyTensor>();

  constructor(private readonly fusion: Fusion) {}

  /** Nothing unless the loop starts with a group of `count` steps. */
  private readingOf({ value, padded }: IntegerFactor, loop: Variable, count: number): Reading | undefined {
    const { algebra, tensors } = this.fusion;
    const [inner] = varyingAccessesIn(value);
    const partOf = (element: Term): Term => algebra.substitute(value, [[inner, element]]);
    if (!inner || partOf(algebra.load(inner.source, [], inner.type)).variables.size > 0) return undefined;
    const { source, indices } = padded?.access ?? inner;
    const [dim, ...others] = indices.flatMap(({ variables }, at) => (variables.has(loop) ? [at] : []));
    if (dim === undefined || others.length > 0) return undefined;
    const [start, length] = [algebra.sub(indices[dim], loop), tensors.sizesOf(source)[dim]].map((term) => {
      const quotient = polynomialOf(term).exactQuotient(Polynomial.constant(BigInt(count)));
      return quotient && !term.variables.has(loop) && !term.isData ? algebra.sum(quotient) : undefined;
    });
    return start && length && { inner, dim, partOf, start, length };
  }

  /** A tensor that has an element for each group of `count` steps. */
  private tensorOf(
    { inner: { source }, dim, partOf }: Reading,
    { count, op }: Steps,
    kind: string,
    combine: Combine,
  ): LazyTensor {
    const { algebra, tensors } = this.fusion;
    const sizes = tensors.sizesOf(source);
    const key = `${kind} ${partOf(algebra.load(source, sizes, source.element)).id} ${dim} ${count}`;
    const known = this.known.get(key);
    if (known) return known;
    // Each part reads every second or fourth element, which is quick only from memory.
    if (source.summary.heavy || source.summary.cost > CHEAP) tensors.settle(source);
    const groups = tensors.define(sizes.with(dim, algebra.div(sizes[dim], count)), i32, op.location, (at) =>
      combine((step) => partOf(tensors.access(source, at.with(dim, algebra.add(algebra.mul(at[dim], count), step))))),
    );
    // Elements that are already scalars belong to the region that they were read in.
    if (!groups.elements) this.known.set(key, groups);
    return groups;
  }

  /** Where the tensor is padded, each part is `zero`. */
  wordsOf(factor: IntegerFactor, zero: Term, steps: Steps): WordAt | undefined {
    const { fusion } = this;
    const { algebra, tensors } = fusion;
    const { loop, count, op } = steps;
    const { padded } = factor;
    const reading = this.readingOf(factor, loop, count);
    if (!reading) return undefined;
    const { inner, dim, start, length } = reading;
    const { source, indices } = padded?.access ?? inner;
    const [sizes, innerSizes] = [source, inner.source].map((each) => tensors.sizesOf(each));
    const padding = padded && source.zeroPadded;
    const isPaddedElsewhere =
      !padding ||
      (sameItems(inner.indices, padded.indices) &&
        sameItems(innerSizes, tensors.sizesOf(padding.source)) &&
        innerSizes[dim] === sizes[dim]);
    if (!isPaddedElsewhere) return undefined;
    return (index): Term => {
      const own = this.tensorOf(reading, steps, "words", (partAt) => wordOf(algebra, range(count).map(partAt)));
      const words = padding
        ? paddedWith(fusion, own, padding.offsets, sizes.with(dim, length), repeated(algebra, zero, count), op)
        : own;
      return tensors.access(words, indices.with(dim, algebra.add(start, index)));
    };
  }

  /** Gives the sum of `factor`, which is not padded, over the whole loop, which is worked out once for all the columns of a product. */
  totalOf(factor: IntegerFactor, steps: Steps): (() => Term) | undefined {
    const { algebra, tensors } = this.fusion;
    const count = staticSize(steps.loop.size);
    const reading = count && this.readingOf(factor, steps.loop, count);
    if (!reading) return undefined;
    const sum: Combine = (partAt) => {
      const step = algebra.loop(count);
      const total = algebra.accumulator(i32);
      const added = algebra.op(arith.AddI, [total, partAt(step)]);
      return algebra.reduced({
        loops: [step],
        accumulators: [total],
        inits: [algebra.number(i32, 0)],
        steps: [added],
        guards: [],
      });
    };
    return (): Term =>
      tensors.access(
        this.tensorOf(reading, { ...steps, count }, "totals", sum),
        reading.inner.indices.with(reading.dim, reading.start),
      );
  }
}
