import type { Indices } from "../nest.ts";
import { refuse } from "../refusal.ts";
import type { Operand, ScalarExpr } from "../scalar.ts";
import type { TensorExpr } from "../tensor.ts";
import { reshape } from "../views.ts";
import { countsOf, overlapAdd, type Slide, tapsOf, Windows } from "./windows.ts";

/** Which dimension of a tensor is which. In weights, the filters take the place of the batch. */
export interface Layout {
  readonly batch: number;
  readonly channel: number;
  readonly spatial: readonly number[];
}

const spatialFrom = (first: number, rank: number): number[] => Array.from({ length: rank - 2 }, (_, i) => first + i);
export const channelsFirst = (rank: number): Layout => ({ batch: 0, channel: 1, spatial: spatialFrom(2, rank) });
export const channelsLast = (rank: number): Layout => ({ batch: 0, channel: rank - 1, spatial: spatialFrom(1, rank) });

/** The dimensions of a layout, in the order that has channels first. */
const dimsOf = ({ batch, channel, spatial }: Layout): number[] => [batch, channel, ...spatial];

/** A batch's, a channel's and then the spatial items, each at its dimension. */
function arranged<T>(layout: Layout, items: readonly T[]): T[] {
  const dims = dimsOf(layout);
  return items.map((_, dim) => items[dims.indexOf(dim)]);
}

export interface Convolution {
  /** One for each spatial dimension, in the layouts' order. */
  readonly slides: readonly Slide[];
  /** Channels come first unless set. The other two layouts are the input's unless set. */
  readonly input?: Layout;
  readonly weights?: Layout;
  readonly output?: Layout;
  /** Each group of filters sees its own part of the channels. */
  readonly groups?: Operand;
  /** Each group of filters sees its own part of the batch. */
  readonly batchGroups?: number;
}

interface Layouts extends Required<Convolution> {
  readonly groups: ScalarExpr;
}

function completed(x: TensorExpr, given: Convolution): Layouts {
  const { slides, input = channelsFirst(x.rank), weights = input, output = input, groups = 1, batchGroups = 1 } = given;
  return { slides, input, weights, output, groups: x.program.int(groups), batchGroups };
}

function perGroup({ program }: TensorExpr, size: ScalarExpr, groups: ScalarExpr, what: string): ScalarExpr {
  if ((groups.known ?? 1) < 1) refuse("it needs at least 1 group");
  const share = size.div(groups);
  program.requireEqual(share.mul(groups), size, `its ${what} cannot be split into ${groups.known ?? "its"} groups`);
  return share;
}

const DISAGREE = "the channels of its input and of its weights disagree";

/** Sums `weights` against what `read` gives for the window at some indices of `x`, and a tap. */
export function sumWindows(
  x: TensorExpr,
  weights: TensorExpr,
  convolution: Convolution,
  read: (i: Indices, tap: Indices) => ScalarExpr,
): TensorExpr {
  const { program } = x;
  const { slides, input, output, groups, batchGroups, weights: kernel } = completed(x, convolution);
  const filters = weights.sizes(x.rank)[kernel.batch];
  const depth = weights.shape[kernel.channel];
  program.requireEqual(x.shape[input.channel], depth.mul(groups), DISAGREE);
  const batch = perGroup(x, x.shape[input.batch], program.int(batchGroups), "batch");
  const width = perGroup(x, filters, groups.mul(batchGroups), "filters");
  const shape = arranged(output, [batch, filters, ...countsOf(slides)]);
  // The innermost loop of the sum runs along whatever is contiguous in the input.
  const depthAt = input.spatial.filter((dim) => dim < input.channel).length;
  const sums = program.sum(
    shape.toSpliced(output.channel, 1, groups.mul(batchGroups), width),
    tapsOf(slides).toSpliced(depthAt, 0, depth),
    (split, r) => {
      const group = split[output.channel];
      const i = split.toSpliced(output.channel, 1);
      const tap = r.toSpliced(depthAt, 1);
      const item = batchGroups > 1 ? group.mul(batch).add(i[output.batch]) : i[output.batch];
      const channel = batchGroups > 1 ? r[depthAt] : group.mul(depth).add(r[depthAt]);
      const filter = group.mul(width).add(i[output.channel]);
      return read(arranged(input, [item, channel, ...output.spatial.map((dim) => i[dim])]), tap)
        .widened()
        .mul(weights.at(arranged(kernel, [filter, r[depthAt], ...tap])).widened());
    },
  );
  return reshape(sums, shape);
}

/**
 * The weights are [filters, channels / groups, ...taps], in their layout. Narrow floats are summed in float32, and the
 * result stays in that type. For a wider sum, or zero points, convert the operands first: that costs nothing.
 */
export function convolve(x: TensorExpr, weights: TensorExpr, convolution: Convolution): TensorExpr {
  const windows = new Windows(x, convolution.slides, 0);
  return sumWindows(x, weights, convolution, (i, tap) => windows.at(i, tap));
}

/**
 * The transpose of `convolve` with the same weights: each slide's `count` is a size of `x`, and its `size` one of the
 * result. A matrix product gives each input element's window, so no work goes into the gaps that strides leave.
 */
export function convolveTransposed(
  x: TensorExpr,
  weights: TensorExpr,
  convolution: Omit<Convolution, "batchGroups">,
): TensorExpr {
  const { program } = x;
  const { slides, input, output, groups, weights: kernel } = completed(x, convolution);
  const batch = x.shape[input.batch];
  const width = weights.sizes(x.rank)[kernel.channel];
  program.requireEqual(x.shape[input.channel], weights.shape[kernel.batch], DISAGREE);
  const depth = perGroup(x, x.shape[input.channel], groups, "channels");
  const inner = [...tapsOf(slides), ...countsOf(slides)];
  const products = program.sum([batch, groups, width, ...inner], [depth], ([n, group, m, ...rest], [c]) => {
    const channel = group.mul(depth).add(c);
    return x
      .at(arranged(input, [n, channel, ...rest.slice(slides.length)]))
      .widened()
      .mul(weights.at(arranged(kernel, [channel, m, ...rest.slice(0, slides.length)])).widened());
  });
  const columns = reshape(products, [batch, width.mul(groups), ...inner]);
  return overlapAdd(
    program,
    arranged(output, [batch, width.mul(groups), ...slides.map(({ size }) => size)]),
    slides.map((each, dim) => ({ ...each, axis: output.spatial[dim] })),
    (i, tap) => columns.at([i[output.batch], i[output.channel], ...tap, ...output.spatial.map((dim) => i[dim])]),
  );
}
