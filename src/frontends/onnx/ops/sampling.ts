import type { Indices } from "../../../builder/nest.ts";
import type { ScalarExpr } from "../../../builder/scalar.ts";
import type { TensorExpr, TensorProgram } from "../../../builder/tensor.ts";
import { requireShape } from "../../../builder/views.ts";
import { range } from "../../../dialects/kit.ts";
import * as math from "../../../dialects/math/ops.ts";
import type { Node, Operators } from "../node.ts";
import {
  clamped,
  cubic,
  indexOf,
  interpolated,
  LINEAR,
  mirrored,
  reflected,
  sampled,
  weightedSamples,
} from "./interpolation.ts";
import { spatialOf } from "./window.ts";

const BICUBIC = cubic(-0.75);

function gridSample(node: Node, g: TensorProgram): TensorExpr {
  const [x, grid] = node.inputs(2);
  const [sizes, points, alignsCorners] = [spatialOf(x), grid.sizes(x.rank).slice(1, -1), node.flag("align_corners")];
  requireShape(grid, [x.shape[0], ...points, sizes.length]);
  const filter = node.entry("mode", {
    linear: LINEAR,
    bilinear: LINEAR,
    cubic: BICUBIC,
    bicubic: BICUBIC,
    nearest: undefined,
  });
  const border = node.entry("padding_mode", {
    zeros: undefined,
    border: clamped,
    reflection: alignsCorners ? reflected : mirrored,
  });
  return g.compute([x.shape[0], x.shape[1], ...points], ([n, c, ...point]) => {
    // The grid lists the innermost coordinate first, from -1 to 1.
    const coordinates = sizes.map((size, dim) => {
      const shifted = grid
        .at([n, ...point, sizes.length - 1 - dim])
        .widened()
        .add(1);
      const length = size.to(shifted.type);
      return (alignsCorners ? shifted.mul(length.sub(1)) : shifted.mul(length).sub(1)).div(2);
    });
    const nearest = coordinates.map((coordinate) => indexOf(coordinate.round()));
    return (filter ? interpolated(x, [n, c], coordinates, filter, border) : sampled(x, [n, c], nearest, border)).to(
      x.type,
    );
  });
}

function affineGrid(node: Node, g: TensorProgram): TensorExpr {
  const [theta, size] = node.inputs(2);
  const sizes = g.sizes(size.list().slice(2));
  const rank = sizes.length;
  requireShape(theta, [theta.shape[0], rank, rank + 1]);
  return g.compute([theta.shape[0], ...sizes, rank], ([n, ...rest]) => {
    const entry = (column: number): ScalarExpr => theta.at([n, rest[rank], column]).widened();
    const { type } = entry(0);
    const terms = sizes.map((length, dim) => {
      const offset = rest[dim].mul(2).add(1).sub(length).to(type);
      const coordinate = node.flag("align_corners")
        ? length.eq(1).select(-1, offset.div(length.sub(1).to(type)))
        : offset.div(length.to(type));
      return coordinate.mul(entry(rank - 1 - dim));
    });
    return terms.reduce((a, b) => a.add(b), entry(rank)).to(theta.type);
  });
}

function roiAlign(node: Node, g: TensorProgram): TensorExpr {
  const [x, rois, images] = node.inputs(3);
  const [[, channels, ...sizes], [count]] = [x.sizes(4), rois.sizes(2)];
  const bins = [node.int("output_height", 1), node.int("output_width", 1)];
  const isCentered =
    node.opset >= 16 &&
    node.choice("coordinate_transformation_mode", ["half_pixel", "output_half_pixel"]) === "half_pixel";
  const [isMax, ratio] = [node.choice("mode", ["avg", "max"]) === "max", node.int("sampling_ratio", 0)];

  /** Along the height or the width: where a region starts, how large its bins are, and how many samples each takes. */
  const layoutOf = (roi: ScalarExpr, dim: number): { start: ScalarExpr; bin: ScalarExpr; samples: ScalarExpr } => {
    const [start, end] = [1 - dim, 3 - dim].map((k) =>
      rois
        .at([roi, k])
        .widened()
        .mul(node.float("spatial_scale", 1))
        .sub(isCentered ? 0.5 : 0),
    );
    const bin = (isCentered ? end.sub(start) : end.sub(start).max(1)).div(bins[dim]);
    return { start, bin, samples: ratio > 0 ? bin.like(ratio) : bin.math(math.Ceil) };
  };
  const mostSamples = range(2).map((dim) =>
    ratio > 0
      ? ratio
      : g.reduce([], [count], g.int(0), (most, _, [roi]) => most.max(indexOf(layoutOf(roi, dim).samples))).item(),
  );
  const step = (sofar: ScalarExpr, [roi, c, ...bin]: Indices, sample: Indices): ScalarExpr => {
    const parts = range(2).map((dim) => {
      const layout = layoutOf(roi, dim);
      const [index, size] = [sample[dim].to(sofar.type), sizes[dim].to(sofar.type)];
      const at = layout.start.add(bin[dim].to(sofar.type).add(index.add(0.5).div(layout.samples)).mul(layout.bin));
      return { at: at.clamp(0, size.sub(1)), isInside: at.ge(-1).and(at.le(size)), isTaken: index.lt(layout.samples) };
    });
    const corners = weightedSamples(
      x,
      [g.int(images.at([roi])), c],
      parts.map(({ at }) => at),
      LINEAR,
      clamped,
    );
    const merge = (a: ScalarExpr, b: ScalarExpr): ScalarExpr => (isMax ? a.max(b) : a.add(b));
    const value = g.all(parts.map(({ isInside }) => isInside)).select(corners.reduce(merge), 0);
    return g.all(parts.map(({ isTaken }) => isTaken)).select(merge(sofar, value), sofar);
  };
  const init = g.number(isMax ? -Infinity : 0, x.type).widened();
  return g.reduce([count, channels, ...bins], mostSamples, init, step).map((total, [roi]) => {
    const taken = layoutOf(roi, 0).samples.max(0).mul(layoutOf(roi, 1).samples.max(0));
    return taken
      .eq(0)
      .select(0, isMax ? total : total.div(taken))
      .to(x.type);
  });
}

function maxRoiPool(node: Node, g: TensorProgram): TensorExpr {
  const [x, rois] = node.inputs(2);
  const [, channels, ...sizes] = x.sizes(4);
  const bins = node.ints("pooled_shape");
  /** Along the height or the width: where a bin starts, and where it ends. */
  const boundsOf = (roi: ScalarExpr, bin: ScalarExpr, dim: number): ScalarExpr[] => {
    const [first, last] = [2 - dim, 4 - dim].map((k) =>
      rois.at([roi, k]).widened().mul(node.float("spatial_scale", 1)).math(math.Round),
    );
    const length = last.sub(first).add(1).max(1).div(bins[dim]);
    const edges = [length.mul(bin.to(length.type)).floor(), length.mul(bin.add(1).to(length.type)).math(math.Ceil)];
    return edges.map((edge) => indexOf(edge.add(first)).clamp(0, sizes[dim]));
  };
  const lengthOf = ([start, end]: readonly ScalarExpr[]): ScalarExpr => end.sub(start);
  const count = rois.sizes(2)[0];
  const longest = range(2).map((dim) =>
    g
      .reduce([], [count, bins[dim]], g.int(0), (most, _, [roi, bin]) => most.max(lengthOf(boundsOf(roi, bin, dim))))
      .item(),
  );
  const largest = g.reduce(
    [count, channels, ...bins],
    longest,
    g.number(-Infinity, x.type),
    (sofar, [roi, c, ...bin], r) => {
      const at = range(2).map((dim) => {
        const [start, end] = boundsOf(roi, bin[dim], dim);
        return start.add(r[dim]).min(end.sub(1)).max(0);
      });
      return sofar.max(x.at([indexOf(rois.at([roi, 0]).widened()), c, ...at]));
    },
  );
  return largest.map((element, [roi, , ...bin]) =>
    g.all(range(2).map((dim) => lengthOf(boundsOf(roi, bin[dim], dim)).gt(0))).select(element, 0),
  );
}

export const SAMPLINGS: Operators = {
  MaxRoiPool: maxRoiPool,
  GridSample: gridSample,
  AffineGrid: affineGrid,
  RoiAlign: roiAlign,
};
