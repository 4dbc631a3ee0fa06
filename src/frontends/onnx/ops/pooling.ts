import { limitsOf } from "../../../builder/element-types.ts";
import { buildNest, type Indices } from "../../../builder/nest.ts";
import { scatter } from "../../../builder/ops/gather.ts";
import { Reducer } from "../../../builder/ops/reduction.ts";
import { averagePool, maxPool, type Slide, sumPool, tapsAt, Windows } from "../../../builder/ops/windows.ts";
import type { ScalarExpr } from "../../../builder/scalar.ts";
import type { TensorExpr, TensorProgram } from "../../../builder/tensor.ts";
import { grouped, requireShape, reshape } from "../../../builder/views.ts";
import { range } from "../../../dialects/kit.ts";
import type { Node, Operator, Operators } from "../node.ts";
import { power } from "./elementwise.ts";
import { slidesOver, slidesUnder, spatialOf } from "./window.ts";

const slidesOf = (node: Node, g: TensorProgram): Slide[] =>
  slidesOver(node, g, spatialOf(node.input()), node.ints("kernel_shape"));

/** The position in the whole input of each window's first largest element. */
function argMaxPool(node: Node, g: TensorProgram, slides: readonly Slide[]): TensorExpr {
  const x = node.input();
  const windows = new Windows(x, slides, limitsOf(x.type)[0]);
  const ordered = (items: Indices): Indices => (node.flag("storage_order") ? items.toReversed() : items);
  return buildNest(g, {
    shape: windows.shape,
    extents: windows.taps,
    inits: [g.number(0, x.type).widened(), g.int(-1)],
    step: (i, tap, [largest, best]) => {
      const at = tapsAt(slides, i.slice(2), tap).map((index, dim) => index.sub(slides[dim].low));
      const isInside = g.all(at.map((index, dim) => index.isBelow(slides[dim].size)));
      const element = windows.at(i, tap).widened();
      const wins = isInside.and(best.lt(0).or(element.gt(largest)));
      const position = g.linearize([i[0], i[1], ...ordered(at)], [x.shape[0], x.shape[1], ...ordered(spatialOf(x))]);
      return [wins.select(element, largest), wins.select(position, best)];
    },
  })[1];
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
  MaxPool: (node, g) => {
    const slides = slidesOf(node, g);
    return [maxPool(node.input(), slides), node.wants(1) ? argMaxPool(node, g, slides) : undefined];
  },
  AveragePool: (node, g) => averagePool(node.input(), slidesOf(node, g), node.flag("count_include_pad")),
  LpPool: (node, g) => norm(node, (term) => sumPool(node.input(), slidesOf(node, g), term)),
  GlobalMaxPool: global((over) => over.max()),
  GlobalAveragePool: global((over) => over.average()),
  GlobalLpPool: global((over, node) => norm(node, (term) => over.sum(term))),
  MaxUnpool: (node, g) => {
    const [x, positions] = node.inputs(2);
    requireShape(positions, x.shape);
    const slides = slidesUnder(node, g, spatialOf(x), node.ints("kernel_shape"));
    const shape = node.optional(2)?.list() ?? [x.shape[0], x.shape[1], ...slides.map(({ size }) => size)];
    const zeros = grouped(g.filled(shape, g.number(0, x.type)));
    return reshape(scatter([zeros], [x], (i) => [positions.at(i)])[0], shape);
  },
};
