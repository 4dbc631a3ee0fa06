import { INT64, limitsOf } from "../../../builder/element-types.ts";
import { buildNest, type Indices } from "../../../builder/nest.ts";
import type { TensorProgram } from "../../../builder/program.ts";
import type { ScalarExpr } from "../../../builder/scalar.ts";
import type { TensorExpr } from "../../../builder/tensor.ts";
import { grouped, requireShape, reshape } from "../../../builder/views.ts";
import { range } from "../../../dialects/kit.ts";
import type { Node, Operator, Operators } from "../node.ts";
import { power } from "./elementwise.ts";
import { scattered } from "./gather.ts";
import { meanOf } from "./mean.ts";
import { Reducer } from "./reduction.ts";
import { countsOf, padFor, type Slide, slidesOver, slidesUnder, spatialOf, tapAt, tapsAt, tapsOf } from "./window.ts";

interface Pooling {
  readonly x: TensorExpr;
  readonly slides: readonly Slide[];
  readonly shape: readonly ScalarExpr[];
  readonly taps: readonly ScalarExpr[];
  read(i: Indices, tap: Indices): ScalarExpr;
}

function poolingOf(node: Node, g: TensorProgram, filler: number | bigint): Pooling {
  const x = node.input();
  const slides = slidesOver(node, g, spatialOf(x), node.ints("kernel_shape"));
  const padded = padFor(x, slides, g.number(filler, x.type));
  return {
    x,
    slides,
    shape: [x.shape[0], x.shape[1], ...countsOf(slides)],
    taps: tapsOf(slides),
    read: ([n, c, ...at], tap) => padded.at([n, c, ...tapsAt(slides, at, tap)]).widened(),
  };
}

/** The position in the whole input of each window's first largest element. */
function argMaxPool(node: Node, g: TensorProgram, { x, slides, shape, taps, read }: Pooling): TensorExpr {
  const ordered = (items: Indices): Indices => (node.flag("storage_order") ? items.toReversed() : items);
  return buildNest(g, {
    shape,
    extents: taps,
    inits: [g.number(0, x.type).widened(), g.int(-1)],
    step: (i, tap, [largest, best]) => {
      const at = tapsAt(slides, i.slice(2), tap).map((index, dim) => index.sub(slides[dim].low));
      const isInside = g.all(at.map((index, dim) => index.isBelow(slides[dim].size)));
      const wins = isInside.and(best.lt(0).or(read(i, tap).gt(largest)));
      const position = g.linearize([i[0], i[1], ...ordered(at)], [x.shape[0], x.shape[1], ...ordered(spatialOf(x))]);
      return [wins.select(read(i, tap), largest), wins.select(position, best)];
    },
  })[1];
}

function maxPool(node: Node, g: TensorProgram): (TensorExpr | undefined)[] {
  const { type } = node.input();
  const [lowest] = limitsOf(type);
  const pooling = poolingOf(node, g, lowest);
  const { shape, taps, read } = pooling;
  const largest = g.reduce(shape, taps, g.number(lowest, type).widened(), (sofar, i, tap) => sofar.max(read(i, tap)));
  return [largest.to(type), node.wants(1) ? argMaxPool(node, g, pooling) : undefined];
}

function averagePool(node: Node, g: TensorProgram): TensorExpr {
  const { x, slides, shape, taps, read } = poolingOf(node, g, 0);
  const { type } = g.number(0, x.type).widened();
  const tapsCounted = slides.map((slide) => {
    const { low, high, size } = slide;
    const [first, length] = node.flag("count_include_pad") ? [0, size.add(low).add(high)] : [low, size];
    return g.sum([slide.count], [slide.taps], ([at], [tap]) =>
      tapAt(slide, at, tap)
        .sub(first)
        .isBelow(length)
        .to(type.kind === "float" ? type : INT64),
    );
  });
  return meanOf({
    type,
    sum: (part) => g.sum(shape, taps, (i, tap) => part(read(i, tap))),
    countAt: (i) => tapsCounted.map((counts, dim) => counts.at([i[dim + 2]])).reduce((a, b) => a.mul(b)),
  }).to(x.type);
}

/** The p-norm, given a way to sum a function of the elements. */
function norm(node: Node, sum: (term: (element: ScalarExpr) => ScalarExpr) => TensorExpr): TensorExpr {
  const p = node.int("p", 2);
  const sums = sum((element) => power(element.abs(), element.like(p)));
  return sums.map((total) => (p === 2 ? total.sqrt() : power(total, total.like(1 / p))).to(node.input().type));
}

const global =
  (reduce: (over: Reducer, node: Node) => TensorExpr): Operator =>
  (node): TensorExpr => {
    const x = node.input();
    return reduce(new Reducer(x, range(x.rank).slice(2)), node).to(x.type);
  };

export const POOLINGS: Operators = {
  MaxPool: maxPool,
  AveragePool: averagePool,
  LpPool: (node, g) => {
    const { shape, taps, read } = poolingOf(node, g, 0);
    return norm(node, (term) => g.sum(shape, taps, (i, tap) => term(read(i, tap))));
  },
  GlobalMaxPool: global((over) => over.max()),
  GlobalAveragePool: global((over) => over.average()),
  GlobalLpPool: global((over, node) => norm(node, (term) => over.sum(term))),
  MaxUnpool: (node, g) => {
    const [x, positions] = node.inputs(2);
    requireShape(positions, x.shape);
    const slides = slidesUnder(node, g, spatialOf(x), node.ints("kernel_shape"));
    const shape = node.optional(2)?.list() ?? [x.shape[0], x.shape[1], ...slides.map(({ size }) => size)];
    const zeros = grouped(g.filled(shape, g.number(0, x.type)));
    return reshape(
      scattered(zeros, x, (i) => [positions.at(i)]),
      shape,
    );
  },
};
