import { Axes } from "../../../builder/ops/axes.ts";
import { refuse } from "../../../builder/refusal.ts";
import type { ScalarExpr } from "../../../builder/scalar.ts";
import type { TensorExpr, TensorProgram } from "../../../builder/tensor.ts";
import { concat, narrow, pad, requireShape } from "../../../builder/views.ts";
import { range } from "../../../dialects/kit.ts";
import type { Node, Operators } from "../node.ts";
import { type Border, clamped, reflected } from "./interpolation.ts";

/** Beyond every size, and small enough that sums with it cannot wrap. */
const FAR = 2 ** 32;

function slice(node: Node, g: TensorProgram): TensorExpr {
  const x = node.input();
  const [givenStarts, givenEnds] = ["starts", "ends"].map(
    (name, i) => node.list(i + 1, name) ?? refuse(`its ${name} are missing`),
  );
  const axes = new Axes(g, node.list(3, "axes") ?? range(givenStarts.length), x.rank);
  const starts = axes.spread(givenStarts, () => g.int(0));
  const ends = axes.spread(givenEnds, (dim) => x.shape[dim]);
  const steps = axes.spread(node.list(4, "steps") ?? givenStarts.map(() => g.int(1)), () => g.int(1));
  const ranges = x.shape.map((size, dim) => {
    const step = steps[dim].clamp(-FAR, FAR);
    g.require(step.ne(0), "a step is 0");
    const isForward = step.gt(0);
    const [start, end] = [starts[dim], ends[dim]].map((bound) => bound.max(-FAR).wrapped(size));
    const last = isForward.select(size, size.sub(1));
    const first = start.clamp(0, last);
    const span = end.clamp(isForward.select(0, -1), last).sub(first);
    const distance = isForward.select(span, span.neg()).max(0);
    return { first, step, count: step.abs().is(1) ? distance : distance.ceilDiv(step.abs()) };
  });
  return g.compute(
    ranges.map(({ count }) => count),
    (i) => x.at(ranges.map(({ first, step }, dim) => first.add(i[dim].mul(step)))),
  );
}

function split(node: Node): TensorExpr[] {
  const x = node.input();
  const [axis, count] = [x.axis(node.int("axis", 0)), node.outputCount];
  const whole = x.shape[axis];
  const chunk = whole.ceilDiv(count);
  const sizes = node.list(1, "split") ?? range(count).map((i) => (i < count - 1 ? chunk : whole.sub(chunk.mul(i))));
  return splitInto(x, axis, sizes);
}

export function splitInto(x: TensorExpr, axis: number, sizes: readonly ScalarExpr[]): TensorExpr[] {
  const { program: g } = x;
  g.requireEqual(g.total(sizes), x.shape[axis], "the sizes of the parts do not add up to the input's");
  let end = g.int(0);
  return g.sizes(sizes).map((size) => {
    end = end.add(size);
    return narrow(x, axis, end.sub(size), size);
  });
}

/** `x` with `filler` around it, where a negative amount crops. */
function padOrCrop(
  x: TensorExpr,
  low: readonly ScalarExpr[],
  high: readonly ScalarExpr[],
  filler: ScalarExpr,
): TensorExpr {
  const grown = pad(
    x,
    low.map((amount) => amount.max(0)),
    high.map((amount) => amount.max(0)),
    filler,
  );
  return x.shape.reduce(
    (result, size, dim) => narrow(result, dim, low[dim].neg().max(0), size.add(low[dim]).add(high[dim])),
    grown,
  );
}

const BORDERS: Readonly<Record<string, Border | undefined>> = {
  constant: undefined,
  edge: clamped,
  reflect: reflected,
  wrap: (index, size) => index.mod(size),
};

function padOperator(node: Node, g: TensorProgram): TensorExpr {
  const [x, amounts] = [node.input(), node.list(1, "pads") ?? refuse("its pads are missing")];
  const axes = new Axes(g, node.optional(3)?.list() ?? range(x.rank), x.rank);
  const half = amounts.length / 2;
  const [low, high] = [amounts.slice(0, half), amounts.slice(half)].map((side) => axes.spread(side, () => g.int(0)));
  const border = node.entry("mode", BORDERS);
  const filler = node.optional(2)?.item() ?? g.number(node.float("value", 0), x.type);
  if (!border) return padOrCrop(x, low, high, filler);
  const kept = padOrCrop(
    x,
    low.map((amount) => amount.min(0)),
    high.map((amount) => amount.min(0)),
    filler,
  );
  const shape = x.shape.map((size, dim) => size.add(low[dim]).add(high[dim]));
  const sourceOf = (index: ScalarExpr, dim: number): ScalarExpr =>
    low[dim].is(0) && high[dim].is(0) ? index : border(index.sub(low[dim].max(0)), kept.shape[dim]);
  return g.compute(shape, (i) => kept.at(i.map(sourceOf)));
}

export const SLICES: Operators = {
  Slice: slice,
  Split: split,
  Concat: (node) => concat(node.inputs(), node.input().axis(node.int("axis"))),
  Pad: padOperator,
  CenterCropPad: (node, g) => {
    const x = node.input();
    const axes = new Axes(g, node.ints("axes", range(x.rank)), x.rank);
    const growth = axes
      .spread(g.ints(node.input(1).list()), (dim) => x.shape[dim])
      .map((size, dim) => size.sub(x.shape[dim]));
    const low = growth.map((amount) => amount.div(2));
    return padOrCrop(
      x,
      low,
      growth.map((amount, dim) => amount.sub(low[dim])),
      g.number(0, x.type),
    );
  },
  Trilu: (node, g) => {
    const [x, diagonal] = [node.input(), g.int(node.optional(1)?.item() ?? 0)];
    return x.map((element, i) => {
      const offset = i[x.rank - 1].sub(i[x.rank - 2]);
      return (node.flag("upper", true) ? offset.ge(diagonal) : offset.le(diagonal)).select(element, 0);
    });
  },
  ReverseSequence: (node, g) => {
    const [x, lengths] = node.inputs(2);
    const [batch, time] = [x.axis(node.int("batch_axis", 1)), x.axis(node.int("time_axis", 0))];
    requireShape(lengths, [x.shape[batch]]);
    return g.compute(x.shape, (i) => {
      const length = g.int(lengths.at([i[batch]]));
      return x.at(i.with(time, i[time].lt(length).select(length.sub(1).sub(i[time]), i[time])));
    });
  },
};
