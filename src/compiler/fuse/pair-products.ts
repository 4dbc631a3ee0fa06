import * as arith from "../../dialects/arith/ops.ts";
import { f32, i8, i32, type Operation, product, sameItems } from "../../dialects/kit.ts";
import * as tessera from "../../dialects/tessera/ops.ts";
import type { Algebra } from "../../terms/algebra.ts";
import { polynomialOf } from "../../terms/polynomial.ts";
import {
  integerOf,
  isApply,
  isReduced,
  type Reduction,
  sizesOf,
  staticSize,
  type Term,
  type Variable,
} from "../../terms/term.ts";
import { defineDecision } from "../decisions.ts";
import { isContraction } from "../dispatch/nest.ts";
import type { Fusion } from "./fusion.ts";
import { magnitudeOf, rangeOf } from "./integer-ranges.ts";
import { accessesIn, type LazyTensor } from "./lazy-tensor.ts";
import { FactorFinder, type IntegerFactor, varyingAccessesIn } from "./quantized-factors.ts";
import { splitReduction } from "./split-loops.ts";
import { zeroPadded } from "./tensor-ops.ts";

// A product of narrow integers takes two steps at once, as pairs. Activations are stored in pairs beforehand. Weights
// are paired where they are read, so that scheduling can pack them as narrow as they came.

const MULTIPLY_PAIRS = defineDecision("multiply-pairs", {
  summary: "Sums a product of quantized numbers in integers, two steps at once, and applies any scales afterwards",
  otherwise: "It is summed as it is written",
});

const HALF = 2 ** tessera.HALF_BITS;
const SUM_LIMIT = 2 ** 31;

const fitsHalf = (term: Term): boolean => rangeOf(term)[0] >= -HALF / 2 && rangeOf(term)[1] < HALF / 2;

/** `low` must have no bits in the high half. */
const joined = (algebra: Algebra, low: Term, high: Term): Term =>
  algebra.op(arith.OrI, [low, algebra.op(arith.ShLI, [high, algebra.number(i32, tessera.HALF_BITS)])]);

const paired = (algebra: Algebra, low: Term, high: Term): Term =>
  joined(algebra, algebra.op(arith.AndI, [low, algebra.number(i32, HALF - 1)]), high);

/** Makes a side's pair for the steps `2 * pair` and `2 * pair + 1`. */
type Pairing = (pair: Variable) => Term;

/** Pairs the products of one function. */
export class PairProducts {
  private readonly algebra: Algebra;
  private readonly finder: FactorFinder;
  /** The tensors of pairs, so that products with the same input share one. */
  private readonly known = new Map<string, LazyTensor>();

  constructor(private readonly fusion: Fusion) {
    this.algebra = fusion.algebra;
    this.finder = new FactorFinder(fusion.algebra, fusion.tensors);
  }

  /** For `field - zero`, where the field is a few bits of a constant. */
  private ofWeights(weight: Term, loop: Variable): Pairing | undefined {
    const { algebra } = this;
    const number = (value: number): Term => algebra.number(i32, value);
    let [field, zero] = [weight, number(0)];
    while (isApply(field, "arith.subi") && !field.operands[1].variables.has(loop))
      [field, zero] = [field.operands[0], algebra.op(arith.AddI, [zero, field.operands[1]])];
    if (isApply(field, "arith.extsi") && field.operands[0].type === i8) {
      field = algebra.op(arith.XOrI, [algebra.op(arith.ExtUI, field.operands, i32), number(128)]);
      zero = algebra.op(arith.AddI, [zero, number(128)]);
    }
    if (rangeOf(field)[0] < 0 || !fitsHalf(field)) return undefined;
    return (pair): Term => {
      const [low, high] = [0, 1].map((half) => algebra.substitute(field, [[loop, algebra.add(pair, pair, half)]]));
      const fields = joined(algebra, low, high);
      return integerOf(zero) === 0n ? fields : algebra.op(tessera.SubPairs, [fields, paired(algebra, zero, zero)]);
    };
  }

  /** A tensor like `source`, but for `dim` being half as long, of the pairs of its `widened` elements. */
  private pairsAlong(source: LazyTensor, dim: number, widened: (element: Term) => Term, op: Operation): LazyTensor {
    const { algebra, tensors } = this.fusion;
    const sizes = tensors.sizesOf(source);
    const key = `${widened(algebra.load(source, sizes, source.element)).id} ${dim}`;
    const known = this.known.get(key);
    if (known) return known;
    // Read twice, a reduction would be computed for one half and stored for the other.
    if (source.summary.heavy) tensors.store(source);
    const pairs = tensors.define(sizes.with(dim, algebra.div(sizes[dim], 2)), i32, op.location, (at) => {
      const [low, high] = [0, 1].map((half) =>
        tensors.access(source, at.with(dim, algebra.add(at[dim], at[dim], half))),
      );
      return paired(algebra, widened(low), widened(high));
    });
    // Elements that are already scalars belong to the region that they were read in.
    if (!pairs.elements) this.known.set(key, pairs);
    return pairs;
  }

  /** For a function of one element of a tensor, along a dimension of which `loop` runs from an even start. */
  private ofActivations({ value, padded }: IntegerFactor, loop: Variable, op: Operation): Pairing | undefined {
    const { algebra, fusion } = this;
    const { tensors } = fusion;
    const [inner] = varyingAccessesIn(value);
    const widened = (element: Term): Term => algebra.substitute(value, [[inner, element]]);
    if (!inner || widened(algebra.like(inner, 0)).variables.size > 0) return undefined;
    const { source, indices } = padded?.access ?? inner;
    const [dim, ...others] = indices.flatMap(({ variables }, at) => (variables.has(loop) ? [at] : []));
    if (dim === undefined || others.length > 0) return undefined;
    const halved = (term: Term): Term | undefined => {
      const half = polynomialOf(term).exactQuotient(polynomialOf(algebra.integer(2)));
      return half && !term.variables.has(loop) && !term.isData ? algebra.sum(half) : undefined;
    };
    const [sizes, innerSizes] = [source, inner.source].map((each) => tensors.sizesOf(each));
    const start = halved(algebra.sub(indices[dim], loop));
    const halfSize = halved(sizes[dim]);
    const padding = source.zeroPadded;
    const isPaddedElsewhere =
      !padded ||
      (padding &&
        sameItems(inner.indices, padded.indices) &&
        sameItems(innerSizes, tensors.sizesOf(padding.source)) &&
        innerSizes[dim] === sizes[dim]);
    if (!start || !halfSize || !isPaddedElsewhere) return undefined;
    return (pair): Term => {
      const own = this.pairsAlong(inner.source, dim, widened, op);
      const pairs = padded && padding ? zeroPadded(fusion, own, padding.offsets, sizes.with(dim, halfSize), op) : own;
      return tensors.access(pairs, indices.with(dim, algebra.add(start, pair)));
    };
  }

  private pairingOf(factor: IntegerFactor, loop: Variable, op: Operation): Pairing | undefined {
    const isConstant = !factor.padded && accessesIn(factor.value).every(({ source }) => source.summary.isConstant);
    return (isConstant && this.ofWeights(factor.value, loop)) || this.ofActivations(factor, loop, op);
  }

  /** The sum of the product of `integers` over `loops`, if one of them can take two steps at once. */
  private integerSum(
    integers: readonly IntegerFactor[],
    loops: readonly Variable[],
    op: Operation,
  ): ((init: Term) => Term) | undefined {
    const { algebra } = this;
    for (const loop of loops.toReversed()) {
      const size = staticSize(loop.size) ?? Number.NaN;
      const [left, right] = size % 2 === 0 ? integers.map((factor) => this.pairingOf(factor, loop, op)) : [];
      if (!left || !right) continue;
      return (init): Term => {
        const pair = algebra.loop(size / 2);
        const total = algebra.accumulator(i32);
        return algebra.reduced({
          loops: loops.map((each) => (each === loop ? pair : each)),
          accumulators: [total],
          inits: [init],
          steps: [algebra.op(arith.AddI, [total, algebra.op(tessera.DotPairs, [left(pair), right(pair)])])],
          guards: [],
        });
      };
    }
    return undefined;
  }

  /** The factors of the element that `reduction` adds up, if it is a sum of products. */
  private productIn({ accumulators: [total], steps: [step] }: Reduction): readonly Term[] | undefined {
    const [add, multiply] = total.type === i32 ? [arith.AddI, arith.MulI] : [arith.AddF, arith.MulF];
    const element = isApply(step) && step.sample.def === add && step.operands.find((operand) => operand !== total);
    const isProduct = element && step.operands.includes(total) && !element.variables.has(total) && !element.reduces;
    return isProduct && isApply(element) && element.sample.def === multiply ? element.operands : undefined;
  }

  private factorsIn(reduction: Reduction): { integers: IntegerFactor[]; scales: Term[] } {
    const sides = this.productIn(reduction)?.map((side) => this.finder.factorsOf(side)) ?? [];
    return { integers: sides.flatMap((side) => side.integers), scales: sides.flatMap((side) => side.scales) };
  }

  /** `reduction` with its weights in terms of constants, and its loops split where those have a scale for each block. */
  private opened(reduction: Reduction): Reduction | undefined {
    const { algebra, finder } = this;
    const sum = algebra.reduced({ ...reduction, steps: reduction.steps.map((step) => finder.fromConstants(step)) });
    const split = isReduced(sum) && splitReduction(algebra, sum);
    return split && isReduced(split) ? split.reduction : undefined;
  }

  /** `sum` in pairs, if it is a contraction of quantized numbers. `around` are the loops of its results. */
  rewritten(sum: Term, around: readonly Variable[], op: Operation): Term | undefined {
    const { algebra, decisions } = this.fusion;
    if (!isReduced(sum) || (sum.type !== i32 && sum.type !== f32)) return undefined;
    const given = sum.reduction;
    const isPlain = given.accumulators.length === 1 && given.guards.length === 0 && isContraction(given, around);
    const reduction = isPlain && this.factorsIn(given).integers.length === 2 && this.opened(given);
    if (!reduction) return undefined;
    const { integers, scales } = this.factorsIn(reduction);
    const { loops, accumulators, inits } = reduction;
    const scaling = loops.filter((loop) => scales.some(({ variables }) => variables.has(loop)));
    const inner = loops.filter((loop) => !scaling.includes(loop));
    const values = integers.map(({ value }) => value);
    if (values.length !== 2 || !values.every(fitsHalf)) return undefined;
    // A sum of integers wraps around as it would have. One of floats would not have.
    const largest = product([
      ...values.map(magnitudeOf),
      ...sizesOf(inner).map((size) => staticSize(size) ?? Infinity),
    ]);
    const isExact = sum.type === i32 ? scales.length === 0 : largest < SUM_LIMIT;
    const summed = isExact && this.integerSum(integers, inner, op);
    if (!summed || !decisions.take(MULTIPLY_PAIRS, op.location, "both sides are integers that fit 16 bits"))
      return undefined;
    if (sum.type === i32) return summed(inits[0]);
    // Applied one by one, a large scale could overflow before a small one undid it.
    const scale = scales.reduce((a, b) => algebra.op(arith.MulF, [a, b]), algebra.number(f32, 1));
    const scaled = algebra.op(arith.MulF, [algebra.op(arith.SIToFP, [summed(algebra.number(i32, 0))], f32), scale]);
    return algebra.reduced({
      ...reduction,
      loops: scaling,
      steps: [algebra.op(arith.AddF, [accumulators[0], scaled])],
    });
  }
}
