import { Axes } from "../../../builder/ops/axes.ts";
import { refuse, refuseDynamic } from "../../../builder/refusal.ts";
import type { ScalarExpr } from "../../../builder/scalar.ts";
import type { TensorExpr, TensorProgram } from "../../../builder/tensor.ts";
import { grouped, reshape, transpose } from "../../../builder/views.ts";
import { range } from "../../../dialects/kit.ts";
import type { Node, Operators } from "../node.ts";
import { ADVICE } from "../specialize.ts";
import { listedShape } from "./constants.ts";

/** In Reshape, 0 copies the input's size. */
function copyingZero(node: Node, g: TensorProgram, size: ScalarExpr, original: ScalarExpr | undefined): ScalarExpr {
  if (!original || size.is(original)) return size;
  if (size.known !== undefined || size.term.isData || !node.trustsHints) return size.eq(0).select(original, size);
  // The size of another tensor is meant as it is. Ruling out the accident keeps it equal to that size.
  g.require(size.ne(0).or(original.eq(0)), `a computed size is 0, and so stands for the input's size${ADVICE.hints}`);
  return size;
}

function reshapeOperator(node: Node, g: TensorProgram): TensorExpr {
  const x = node.input();
  const given = listedShape(node, 1);
  const sizes = node.flag("allowzero") ? given : given.map((size, dim) => copyingZero(node, g, size, x.shape[dim]));
  const open = sizes.map((size) => size.eq(-1));
  if (g.any(open).known === 0) return reshape(x, sizes);
  g.require(g.total(open.map(g.int)).le(1), "more than one size is -1");
  const others = g.product(sizes.map((size, dim) => open[dim].select(1, size)));
  const inferred = x.count.div(others.ge(0).known && !others.is(0) && !others.term.isData ? others : others.max(1));
  return reshape(
    x,
    sizes.map((size, dim) => open[dim].select(inferred, size)),
  );
}

/** Without axes, Squeeze drops every size of 1. A dynamic size is taken not to be one, unless the declared rank says so. */
function unitAxes(node: Node, g: TensorProgram, { shape, rank }: TensorExpr): number[] {
  const units = range(rank).filter((dim) => shape[dim].eq(1).known);
  const open = range(rank).filter((dim) => shape[dim].eq(1).known === undefined);
  const message = (dim: number): string => `the rank of its result depends on whether dimension ${dim} has size 1`;
  if (open.length > 0 && !node.trustsHints) refuseDynamic(message(open[0]));
  const dropsAll = node.declaredShape?.length === rank - units.length - open.length;
  for (const dim of open) g.require(dropsAll ? shape[dim].eq(1) : shape[dim].ne(1), message(dim) + ADVICE.shapes);
  return dropsAll ? [...units, ...open] : units;
}

export const RESHAPES: Operators = {
  Reshape: reshapeOperator,
  Flatten: (node) => {
    const [x, axis] = [node.input(), node.int("axis", 1)];
    return grouped(x, axis === x.rank ? axis : x.axis(axis));
  },
  Squeeze: (node, g) => {
    const x = node.input();
    const axes = new Axes(g, node.list(1, "axes") ?? unitAxes(node, g, x), x.rank);
    for (const [dim, size] of x.shape.entries())
      g.requireEqual(axes.has(dim).select(size, 1), 1, `dimension ${dim} of its input cannot be squeezed`);
    return reshape(x, axes.removedFrom(x.shape));
  },
  Unsqueeze: (node, g) => {
    const [x, axes] = [node.input(), node.list(1, "axes") ?? refuse("its axes are missing")];
    return reshape(x, new Axes(g, axes, x.rank + axes.length).insertedInto(x.shape));
  },
  Transpose: (node) => transpose(node.input(), node.ints("perm", range(node.input().rank).reverse())),
  Expand: (node, g) => {
    const x = node.input();
    return g.compute(g.broadcasts.common([x.shape, g.sizes(listedShape(node, 1))]), (i) => x.atBroadcast(i));
  },
  Tile: (node, g) => {
    const [x, repeats] = [node.input(), g.sizes(listedShape(node, 1))];
    const pairs = x.sizes(repeats.length).map((size, dim) => [repeats[dim], size]);
    return reshape(
      g.compute(pairs.flat(), (i) => x.at(i.filter((_, dim) => dim % 2 === 1))),
      pairs.map((pair) => g.product(pair)),
    );
  },
  DepthToSpace: (node) => {
    const [x, block] = [node.input(), node.int("blocksize")];
    const [batch, channels, height, width] = x.sizes(4);
    const depth = channels.div(block * block);
    const blocks =
      node.choice("mode", ["DCR", "CRD"]) === "DCR"
        ? transpose(reshape(x, [batch, block, block, depth, height, width]), [0, 3, 4, 1, 5, 2])
        : transpose(reshape(x, [batch, depth, block, block, height, width]), [0, 1, 4, 2, 5, 3]);
    return reshape(blocks, [batch, depth, height.mul(block), width.mul(block)]);
  },
  SpaceToDepth: (node) => {
    const [x, block] = [node.input(), node.int("blocksize")];
    const [batch, channels, ...space] = x.sizes(4);
    const [height, width] = space.map((size) => size.div(block));
    const order = node.entry("mode", { DCR: [0, 3, 5, 1, 2, 4], CRD: [0, 1, 3, 5, 2, 4] });
    const blocks = transpose(reshape(x, [batch, channels, height, block, width, block]), order);
    return reshape(blocks, [batch, channels.mul(block * block), height, width]);
  },
};
