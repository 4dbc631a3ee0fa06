import type { Indices } from "../../../builder/nest.ts";
import type { TensorProgram } from "../../../builder/program.ts";
import { refuse } from "../../../builder/refusal.ts";
import type { ScalarExpr } from "../../../builder/scalar.ts";
import type { TensorExpr } from "../../../builder/tensor.ts";
import { concat, narrow, requireShape, reshape } from "../../../builder/views.ts";
import type { Node, Operators } from "../node.ts";
import { silu } from "./elementwise.ts";
import { interpolated, LINEAR } from "./interpolation.ts";
import {
  countsOf,
  overlapAdd,
  padFor,
  type Slide,
  slidesOver,
  slidesUnder,
  spatialOf,
  tapsAt,
  tapsOf,
} from "./window.ts";

function perGroup(node: Node, g: TensorProgram, channels: ScalarExpr): ScalarExpr {
  const groups = node.int("group", 1);
  if (groups < 1) refuse("its group must be at least 1");
  g.requireEqual(channels.rem(groups), 0, `its channels cannot be split into ${groups} groups`);
  return channels.div(groups);
}

/** Sums `weights` against what `read` gives for a batch item, an input channel, a window's position and a tap. */
function sumWindows(
  node: Node,
  x: TensorExpr,
  weights: TensorExpr,
  slides: readonly Slide[],
  read: (n: ScalarExpr, channel: ScalarExpr, position: Indices, tap: Indices) => ScalarExpr,
): TensorExpr {
  const { program: g } = x;
  const [[batch, channels], [filters, depth], groups] = [x.shape, weights.shape, node.int("group", 1)];
  const width = perGroup(node, g, filters);
  g.requireEqual(channels, depth.mul(groups), "the channels of its input and of its weights disagree");
  const sums = g.sum(
    [batch, groups, width, ...countsOf(slides)],
    [depth, ...tapsOf(slides)],
    ([n, group, m, ...at], [c, ...tap]) =>
      read(n, group.mul(depth).add(c), at, tap)
        .widened()
        .mul(weights.at([group.mul(width).add(m), c, ...tap]).widened()),
  );
  return reshape(sums, [batch, filters, ...countsOf(slides)]);
}

/** Narrow floats are summed in float32, and the result stays in that type. */
export function convolve(node: Node, x: TensorExpr, weights: TensorExpr): TensorExpr {
  const slides = slidesOver(node, x.program, spatialOf(x), spatialOf(weights));
  const padded = padFor(x, slides, x.program.number(0, x.type));
  return sumWindows(node, x, weights, slides, (n, c, at, tap) => padded.at([n, c, ...tapsAt(slides, at, tap)]));
}

export function withBias(sums: TensorExpr, bias: TensorExpr | undefined): TensorExpr {
  if (!bias) return sums;
  requireShape(bias, [sums.shape[1]]);
  return sums.map((sum, i) => sum.add(bias.at([i[1]]).widened()));
}

/** A matrix product gives each input element's window, so no work goes into the gaps that strides leave. */
function convTranspose(node: Node, g: TensorProgram): TensorExpr {
  const [x, weights] = node.inputs(2);
  const slides = slidesUnder(node, g, spatialOf(x), spatialOf(weights));
  const [[batch, channels], width, groups] = [x.shape, weights.shape[1], node.int("group", 1)];
  g.requireEqual(channels, weights.shape[0], "the channels of its input and of its weights disagree");
  const [depth, inner] = [perGroup(node, g, channels), [...tapsOf(slides), ...countsOf(slides)]];
  const columns = g.sum([batch, groups, width, ...inner], [depth], ([n, group, m, ...rest], [c]) => {
    const [channel, tap, at] = [group.mul(depth).add(c), rest.slice(0, slides.length), rest.slice(slides.length)];
    return x
      .at([n, channel, ...at])
      .widened()
      .mul(weights.at([channel, m, ...tap]).widened());
  });
  const sums = overlapAdd(reshape(columns, [batch, width.mul(groups), ...inner]), slides);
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
  const sums = sumWindows(node, x, weights, slides, (n, c, at, tap) => samples.at([n, c, ...tap, ...at]));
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
  Conv: (node) => withBias(convolve(node, node.input(0), node.input(1)), node.optional(2)).to(node.input().type),
  ConvTranspose: convTranspose,
  DeformConv: deformConv,
  CausalConvWithState: causalConv,
  Col2Im: (node, g) => {
    const [x, image, block] = node.inputs(3);
    const slides = slidesOver(node, g, g.sizes(image.list()), block.list());
    const [batch, rows] = x.sizes(3);
    const shape = [batch, rows.div(g.product(tapsOf(slides))), ...tapsOf(slides), ...countsOf(slides)];
    return overlapAdd(reshape(x, shape), slides).to(x.type);
  },
};
