import * as arith from "../../dialects/arith/ops.ts";
import { f32, i32, type Operation, product, required } from "../../dialects/kit.ts";
import type { Algebra } from "../../terms/algebra.ts";
import {
  type Apply,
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
import type { ByteDots } from "../target.ts";
import { type Dot, Dots, fitsHalf } from "./dots.ts";
import type { Fusion } from "./fusion.ts";
import { magnitudeOf } from "./integer-ranges.ts";
import { FactorFinder, type IntegerFactor } from "./quantized-factors.ts";
import { mayScaleAfterwards } from "./scales.ts";
import { splitReduction } from "./split-loops.ts";

const MULTIPLY_INTEGERS = defineDecision("multiply-integers", {
  summary: "Sums a product of quantized numbers in integers, several steps at once, and applies any scales afterwards",
  otherwise: "It is summed as it is written",
});

const SUM_LIMIT = 2 ** 31;

/** Turns the quantized products of one function into sums of dot products. */
export class IntegerProducts {
  private readonly algebra: Algebra;
  private readonly finder: FactorFinder;
  private readonly dots: Dots;

  constructor(
    private readonly fusion: Fusion,
    byteDots: ByteDots | undefined,
  ) {
    this.algebra = fusion.algebra;
    this.finder = new FactorFinder(fusion.algebra, fusion.tensors);
    this.dots = new Dots(fusion, byteDots);
  }

  private sumOf({ loop, count, at, excess }: Dot, loops: readonly Variable[], init: Term): Term {
    const { algebra } = this;
    const words = algebra.loop(algebra.div(loop.size, count));
    const total = algebra.accumulator(i32);
    return algebra.reduced({
      loops: loops.map((each) => (each === loop ? words : each)),
      accumulators: [total],
      inits: [excess ? algebra.op(arith.SubI, [init, excess()]) : init],
      steps: [algebra.op(arith.AddI, [total, at(words)])],
      guards: [],
    });
  }

  /** The element that `reduction` adds up, if that is a product. */
  private productIn({ accumulators: [total], steps: [step] }: Reduction): Apply | undefined {
    const [add, multiply] = total.type === i32 ? [arith.AddI, arith.MulI] : [arith.AddF, arith.MulF];
    const element = isApply(step) && step.sample.def === add && step.operands.find((operand) => operand !== total);
    const isProduct = element && step.operands.includes(total) && !element.variables.has(total) && !element.reduces;
    return isProduct && isApply(element) && element.sample.def === multiply ? element : undefined;
  }

  private factorsIn(reduction: Reduction): { integers: IntegerFactor[]; scales: Term[] } {
    const sides = this.productIn(reduction)?.operands.map((side) => this.finder.factorsOf(side)) ?? [];
    return { integers: sides.flatMap((side) => side.integers), scales: sides.flatMap((side) => side.scales) };
  }

  /** `reduction` with its weights in terms of constants, and its loops split where those have a scale for each block. */
  private opened(reduction: Reduction): Reduction | undefined {
    const { algebra, finder } = this;
    const sum = algebra.reduced({ ...reduction, steps: reduction.steps.map((step) => finder.fromConstants(step)) });
    const split = isReduced(sum) && splitReduction(algebra, sum);
    return split && isReduced(split) ? split.reduction : undefined;
  }

  /** `sum` as one of dot products, if it is a contraction of quantized numbers. `around` are the loops of its results. */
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
    const element = required(this.productIn(reduction), "product");
    const isExact = sum.type === i32 ? scales.length === 0 : largest < SUM_LIMIT && mayScaleAfterwards(element, scales);
    const found = isExact && this.dots.find(integers, inner, op);
    if (!found || !decisions.take(MULTIPLY_INTEGERS, op.location, `${found[0].count} steps of each side fit a word`))
      return undefined;
    if (sum.type === i32) return this.sumOf(...found, inits[0]);
    const scale = scales.reduce((a, b) => algebra.op(arith.MulF, [a, b]), algebra.number(f32, 1));
    const scaled = algebra.op(arith.MulF, [
      algebra.op(arith.SIToFP, [this.sumOf(...found, algebra.number(i32, 0))], f32),
      scale,
    ]);
    return algebra.reduced({
      ...reduction,
      loops: scaling,
      steps: [algebra.op(arith.AddF, [accumulators[0], scaled])],
    });
  }
}
