import { indexValue } from "../arith/constant.ts";
import {
  type Builder,
  type IndexType,
  type IntegerType,
  index,
  indexType,
  Region,
  typesOf,
  type Value,
} from "../kit.ts";
import type { Mixed } from "../shared/mixed.ts";
import { If, Yield } from "./branch-ops.ts";
import { Condition, For, While } from "./loop-ops.ts";
import { type Dimension, Parallel, parallelBounds, Reduce, ReduceReturn } from "./parallel-ops.ts";

/** What a callback yields. Nothing means no values. */
// biome-ignore lint/suspicious/noConfusingVoidType: a callback that yields nothing need not return
type Yielded = readonly Value[] | void;

/** A loop's bounds. It starts at 0 and steps by 1 unless they say otherwise. */
export type Range = Partial<Dimension> & { readonly upper: Mixed };

function yieldingRegion(
  b: Builder,
  args: readonly Value[],
  fill: (b: Builder, args: readonly Value[]) => Yielded,
): Region {
  return b.region(typesOf(args), (inner, inside) => {
    inner.create(Yield, { results: fill(inner, inside) ?? [] });
  });
}

function boundValues(b: Builder, { lower = 0, upper, step = 1 }: Range): Dimension<Value<IndexType>> {
  return { lower: indexValue(b, lower), upper: indexValue(b, upper), step: indexValue(b, step) };
}

/** An `scf.for` over indices. `body` gives the next carried values, and the last ones are returned. */
export function buildFor(
  b: Builder,
  range: Range,
  inits: readonly Value[],
  body: (b: Builder, i: Value<IndexType>, carried: readonly Value[]) => Yielded,
): readonly Value[] {
  const { lower, upper, step } = boundValues(b, range);
  const region = yieldingRegion(b, [lower, ...inits], (inner, [i, ...carried]) => body(inner, i.as(index), carried));
  return b.create(For, { lowerBound: lower, upperBound: upper, step, initArgs: inits, region });
}

/** One `scf.for` inside another for each range, outermost first. With no ranges, the body is built in place. */
export function buildLoopNest(
  b: Builder,
  ranges: readonly Range[],
  inits: readonly Value[],
  body: (b: Builder, indices: readonly Value<IndexType>[], carried: readonly Value[]) => Yielded,
): readonly Value[] {
  const bounds = ranges.map((range) => boundValues(b, range));
  const nest = (at: Builder, indices: readonly Value<IndexType>[], carried: readonly Value[]): readonly Value[] =>
    indices.length === bounds.length
      ? (body(at, indices, carried) ?? [])
      : buildFor(at, bounds[indices.length], carried, (inner, i, next) => nest(inner, [...indices, i], next));
  return nest(b, [], inits);
}

/** An `scf.if` with the result types that `whenTrue` yields. */
export function buildIf(
  b: Builder,
  condition: Value<IntegerType>,
  whenTrue: (b: Builder) => Yielded,
  whenFalse?: (b: Builder) => Yielded,
): readonly Value[] {
  const thenRegion = yieldingRegion(b, [], whenTrue);
  const elseRegion = whenFalse ? yieldingRegion(b, [], whenFalse) : new Region();
  return b.create(If, { condition, thenRegion, elseRegion, results: typesOf(thenRegion.body.terminator.operands) });
}

/** An `scf.while`. The `args` that `test` gives go to `body`, or become the results; they default to its own. */
export function buildWhile(
  b: Builder,
  inits: readonly Value[],
  test: (b: Builder, carried: readonly Value[]) => { condition: Value<IntegerType>; args?: readonly Value[] },
  body: (b: Builder, args: readonly Value[]) => Yielded,
): readonly Value[] {
  const before = b.region(typesOf(inits), (inner, carried) => {
    inner.create(Condition, { args: carried, ...test(inner, carried) });
  });
  const { args } = Condition.view(before.body.terminator);
  return b.create(While, { inits, before, after: yieldingRegion(b, args, body), results: typesOf(args) });
}

export interface Reduction {
  readonly init: Value;
  combine(b: Builder, lhs: Value, rhs: Value): Value;
}

/** An `scf.parallel`. `body` gives one value for each reduction. */
export function buildParallel(
  b: Builder,
  ranges: readonly Range[],
  body: (b: Builder, indices: readonly Value<IndexType>[]) => Yielded,
  reductions: readonly Reduction[] = [],
): readonly Value[] {
  const bounds = ranges.map((range) => boundValues(b, range));
  const combiner = ({ init: { type }, combine }: Reduction): Region =>
    b.region([type, type], (inner, [lhs, rhs]) => {
      inner.create(ReduceReturn, { result: combine(inner, lhs, rhs) });
    });
  const region = b.region(
    ranges.map(() => indexType),
    (inner, args) => {
      const indices = args.map((argument) => argument.as(index));
      inner.create(Reduce, { operands: body(inner, indices) ?? [], reductions: reductions.map(combiner) });
    },
  );
  return b.create(Parallel, {
    ...parallelBounds(bounds),
    initVals: reductions.map(({ init }) => init),
    region,
  });
}
