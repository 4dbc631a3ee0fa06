import { convolve, convolveTransposed, sumWindows } from "../../../builder/ops/convolution.ts";
import { countsOf, overlapAdd, tapsAt, tapsOf } from "../../../builder/ops/windows.ts";
import type { TensorExpr, TensorProgram } from "../../../builder/tensor.ts";
import { concat, narrow, requireShape, reshape } from "../../../builder/views.ts";
import type { Node, Operators } from "../node.ts";
import { silu } from "./elementwise.ts";
import { interpolated, LINEAR } from "./interpolation.ts";
import { slidesOver, slidesUnder, spatialOf } from "./window.ts";

/** Narrow floats are summed in float32, and the result stays in that type. */
export function convolution(node: Node, x: TensorExpr, weights: TensorExpr): TensorExpr {
  const slides = slidesOver(node, x.program, spatialOf(x), spatialOf(weights));
  return convolve(x, weights, { slides, groups: node.int("group", 1) });
}

export function withBias(sums: TensorExpr, bias: TensorExpr | undefined): TensorExpr {
  if (!bias) return sums;
  requireShape(bias, [sums.shape[1]]);
  return sums.map((sum, i) => sum.add(bias.at([i[1]]).widened()));
}

function convTranspose(node: Node, g: TensorProgram): TensorExpr {
  const [x, weights] = node.inputs(2);
  const slides = slidesUnder(node, g, spatialOf(x), spatialOf(weights));
  const sums = convolveTransposed(x, weights, { slides, groups: node.int("group", 1) });
  return withBias(sums, node.optional(2)).to(x.type);
}

function deformConv(node: Node, g: TensorProgram): TensorExpr {
  const [[x, weights, offsets], mask] = [node.inputs(3), node.optional(4)];
  const slides = slidesOver(node, g, spatialOf(x), spatialOf(weights));
  const [taps, rank] = [tapsOf(slides), slides.length];
  const channelsPerOffset = x.shape[1].div(node.int("offset_group", 1));
  const samples = g.compute([x.shape[0], x.shape[1], ...taps, ...countsOf(slides)], ([n, c, ...rest]) => {
    const [tap, at] = [rest.slice(0, rank), rest.slice(rank)];
    const point = c.div(channelsPerOffset).mul(g.product(taps)).add(g.linearize(tap, taps));
    const coordinates = tapsAt(slides, at, tap).map((index, dim) => {
      const offset = offsets.at([n, point.mul(rank).add(dim), ...at]).widened();
      return offset.add(index.sub(slides[dim].low).to(offset.type));
    });
    return interpolated(x, [n, c], coordinates, LINEAR).mul(mask?.at([n, point, ...at]).widened() ?? 1);
  });
  const sums = sumWindows(x, weights, { slides, groups: node.int("group", 1) }, ([n, c, ...at], tap) =>
    samples.at([n, c, ...tap, ...at]),
  );
  return withBias(sums, node.optional(3)).to(x.type);
}

function causalConv(node: Node, g: TensorProgram): TensorExpr[] {
  const [x, weights] = node.inputs(2);
  const [[batch, channels, length], taps, dilation] = [x.sizes(3), weights.sizes(3)[2], node.int("dilation", 1)];
  const history = [batch, channels, taps.sub(1).mul(dilation)];
  const past = node.optional(3) ?? g.filled(history, g.number(0, x.type));
  requireShape(past, history);
  requireShape(weights, [channels, 1, taps]);
  const all = concat([past, x], 2);
  const sums = g.sum(x.shape, [taps], ([n, c, t], [k]) =>
    all
      .at([n, c, t.add(k.mul(dilation))])
      .widened()
      .mul(weights.at([c, 0, k]).widened()),
  );
  const isLinear = node.choice("activation", ["none", "silu", "swish"]) === "none";
  const y = withBias(sums, node.optional(2)).map((sum) => (isLinear ? sum : silu(sum)).to(x.type));
  return [y, narrow(all, 2, length, history[2])];
}

export const CONVOLUTIONS: Operators = {
  Conv: (node) => withBias(convolution(node, node.input(0), node.input(1)), node.optional(2)).to(node.input().type),
  ConvTranspose: convTranspose,
  DeformConv: deformConv,
  CausalConvWithState: causalConv,
  Col2Im: (node, g) => {
    const [x, image, block] = node.inputs(3);
    const slides = slidesOver(node, g, g.sizes(image.list()), block.list());
    const [batch, rows] = x.sizes(3);
    const channels = rows.div(g.product(tapsOf(slides)));
    const columns = reshape(x, [batch, channels, ...tapsOf(slides), ...countsOf(slides)]);
    const shape = [batch, channels, ...slides.map(({ size }) => size)];
    return overlapAdd(g, shape, slides, ([n, c, ...at], tap) => columns.at([n, c, ...tap, ...at])).to(x.type);
  },
};
