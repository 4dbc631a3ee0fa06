import { saturated } from "../../../builder/conversions.ts";
import { FLOAT32 } from "../../../builder/element-types.ts";
import { Axes } from "../../../builder/ops/axes.ts";
import { refuse } from "../../../builder/refusal.ts";
import type { ScalarExpr } from "../../../builder/scalar.ts";
import type { TensorExpr, TensorProgram } from "../../../builder/tensor.ts";
import { range } from "../../../dialects/kit.ts";
import * as math from "../../../dialects/math/ops.ts";
import type { Node, Operators } from "../node.ts";
import { clamped, cubic, type Filter, indexOf, LINEAR } from "./interpolation.ts";

/** How one dimension is resized. All are floats. */
interface Stretch {
  readonly from: ScalarExpr;
  readonly to: ScalarExpr;
  readonly scale: ScalarExpr;
  /** Divides by the scale. */
  unscaled(x: ScalarExpr): ScalarExpr;
  /** The region of interest, as fractions of the input. */
  readonly start: ScalarExpr;
  readonly end: ScalarExpr;
}

const real = (x: ScalarExpr): ScalarExpr => x.to(FLOAT32);
const halfPixel = (x: ScalarExpr, { unscaled }: Stretch): ScalarExpr => unscaled(x.add(0.5)).sub(0.5);

/** From a position in the result to one in the input. */
const TRANSFORMS: Readonly<Record<string, (x: ScalarExpr, stretch: Stretch) => ScalarExpr>> = {
  half_pixel: halfPixel,
  half_pixel_symmetric: (x, s) => halfPixel(x, s).add(s.from.sub(s.to.div(s.scale)).div(2)),
  pytorch_half_pixel: (x, s) => s.to.gt(1).select(halfPixel(x, s), 0),
  align_corners: (x, { from, to }) => x.mul(from.sub(1)).div(to.sub(1).max(1)),
  asymmetric: (x, { unscaled }) => unscaled(x),
  tf_half_pixel_for_nn: (x, { unscaled }) => unscaled(x.add(0.5)),
  tf_crop_and_resize: (x, { from, to, start, end }) => {
    const last = from.sub(1);
    const along = start.mul(last).add(x.mul(end.sub(start)).mul(last).div(to.sub(1)));
    return to.gt(1).select(along, start.add(end).mul(last).div(2));
  },
};

/** How far rounding errors may have moved a position that lies halfway between two elements. */
const TIE_MARGIN = 1e-6;

const ROUNDINGS: Readonly<Record<string, (x: ScalarExpr) => ScalarExpr>> = {
  round_prefer_floor: (x) => x.sub(0.5 + TIE_MARGIN).math(math.Ceil),
  round_prefer_ceil: (x) => x.add(0.5 + TIE_MARGIN).floor(),
  floor: (x) => x.floor(),
  ceil: (x) => x.math(math.Ceil),
};

const crops = (node: Node): boolean => node.string("coordinate_transformation_mode", "") === "tf_crop_and_resize";

/** An empty tensor is an older way to leave an input out. */
function listAt(node: Node, position: number): ScalarExpr[] | undefined {
  const list = node.optional(position)?.list();
  return list?.length ? list : undefined;
}

interface Resizing {
  readonly shape: readonly ScalarExpr[];
  readonly stretches: readonly Stretch[];
}

/** Where halves are rounded, the ratio of the sizes must not be rounded first. */
function withExactTies(node: Node, resizing: Resizing): Resizing {
  if (!node.string("nearest_mode", "round_prefer_floor").startsWith("round")) return resizing;
  const exact = (stretch: Stretch): Stretch => ({ ...stretch, unscaled: (x) => x.mul(stretch.from).div(stretch.to) });
  return { ...resizing, stretches: resizing.stretches.map(exact) };
}

function stretchesOf(node: Node, g: TensorProgram, x: TensorExpr): Resizing {
  const axes = new Axes(g, node.ints("axes", range(x.rank)), x.rank);
  const [zero, one] = [0, 1].map((value) => g.number(value, FLOAT32));
  const region = crops(node) ? listAt(node, 1)?.map(real) : undefined;
  const [starts, ends] = [zero, one].map((whole, side) =>
    region
      ? axes.spread(region.slice((side * region.length) / 2, ((side + 1) * region.length) / 2), () => whole)
      : x.shape.map(() => whole),
  );
  const complete = (shape: ScalarExpr[], scales: readonly ScalarExpr[]): Resizing => ({
    shape: g.sizes(shape),
    stretches: scales.map((scale, dim) => ({
      from: real(x.shape[dim]),
      to: real(shape[dim]),
      scale,
      unscaled: (position) => position.div(scale),
      start: starts[dim],
      end: ends[dim],
    })),
  });

  const given = node.has("scales")
    ? node.floats("scales").map((scale) => one.like(scale))
    : listAt(node, node.opset < 11 ? 1 : 2);
  if (given) {
    const scales = axes.spread(given, () => one);
    const scaled = (size: ScalarExpr, dim: number): ScalarExpr => {
      const factor = scales[dim].mul(ends[dim].sub(starts[dim]));
      return Number.isInteger(factor.known) ? size.mul(g.int(factor)) : g.int(real(size).mul(factor));
    };
    return complete(x.shape.map(scaled), scales);
  }
  const shape = axes.spread(listAt(node, 3) ?? refuse("it has neither scales nor sizes"), (dim) => x.shape[dim]);
  const ratios = shape.map((size, dim) => (size.is(x.shape[dim]) ? one : real(size).div(real(x.shape[dim]))));
  const policy = node.choice("keep_aspect_ratio_policy", ["stretch", "not_larger", "not_smaller"]);
  if (policy === "stretch") return withExactTies(node, complete(shape, ratios));
  const isListed = (dim: number): boolean => axes.has(dim).known === 1;
  const common = ratios
    .filter((_, dim) => isListed(dim))
    .reduce((a, b) => (policy === "not_larger" ? a.min(b) : a.max(b)));
  return complete(
    x.shape.map((size, dim) => (isListed(dim) ? g.int(real(size).mul(common).add(0.5)) : size)),
    ratios.map((_, dim) => (isListed(dim) ? common : one)),
  );
}

/** Resamples one dimension of `x`, where `positions` says for each new element where it lies. */
function filtered(
  node: Node,
  x: TensorExpr,
  dim: number,
  positions: TensorExpr,
  scale: ScalarExpr,
  filter: Filter,
): TensorExpr {
  const { program: g } = x;
  const [size, [count]] = [x.shape[dim], positions.shape];
  // Antialiasing widens the filter by as much as the input shrinks.
  const squeeze = node.flag("antialias") ? scale.min(1) : scale.like(1);
  const radius = g.int(scale.like(filter.radius).ceilDiv(squeeze));
  const taps = radius.mul(2);
  const tapAt = (i: ScalarExpr, tap: ScalarExpr): ScalarExpr =>
    indexOf(positions.at([i]).floor())
      .add(tap)
      .add(1)
      .sub(radius);
  const weights = g.compute([count, taps], ([i, tap]) => {
    const weight = filter.weight(
      real(tapAt(i, tap))
        .sub(positions.at([i]))
        .abs()
        .mul(squeeze),
    );
    return node.flag("exclude_outside") ? tapAt(i, tap).isBelow(size).select(weight, 0) : weight;
  });
  const totals = g.sum([count], [taps], ([i], [tap]) => weights.at([i, tap]));
  const shares = weights.map((weight, [i]) =>
    weight.div(
      totals
        .at([i])
        .eq(0)
        .select(1, totals.at([i])),
    ),
  );
  const sources = g.compute([count, taps], ([i, tap]) => clamped(tapAt(i, tap), size));
  return g.sum(x.shape.with(dim, count), [taps], (i, [tap]) => {
    const [element, share] = [x.at(i.with(dim, sources.at([i[dim], tap]))), shares.at([i[dim], tap])];
    const wide = element.isFloat ? element.widened() : real(element);
    // An infinite neighbour with no weight must not make a NaN.
    return share.eq(0).select(0, wide.mul(share.to(wide.type)));
  });
}

function resize(node: Node, g: TensorProgram): TensorExpr {
  const x = node.input();
  const { shape, stretches } = stretchesOf(node, g, x);
  const transform = node.opset < 11 ? TRANSFORMS.asymmetric : node.entry("coordinate_transformation_mode", TRANSFORMS);
  const positions = stretches.map((stretch, dim) => {
    const isKept = stretch.scale.is(1) && stretch.start.is(0) && stretch.end.is(1);
    return isKept ? undefined : g.compute([shape[dim]], ([i]) => transform(real(i), stretch));
  });
  const filter = node.entry("mode", {
    nearest: undefined,
    linear: LINEAR,
    cubic: cubic(node.float("cubic_coeff_a", -0.75)),
  });
  const rounding = node.entry("nearest_mode", ROUNDINGS);
  // Before opset 11, a position is rounded up where the input shrinks, and down elsewhere.
  const nearest = (position: ScalarExpr, { scale }: Stretch): ScalarExpr =>
    node.opset < 11 ? scale.lt(1).select(ROUNDINGS.ceil(position), position.floor()) : rounding(position);
  const resized = positions.reduce<TensorExpr>((current, along, dim) => {
    if (!along) return current;
    if (filter) return filtered(node, current, dim, along, stretches[dim].scale, filter);
    const sources = along.map((position) => clamped(indexOf(nearest(position, stretches[dim])), x.shape[dim]));
    return g.compute(current.shape.with(dim, shape[dim]), (i) => current.at(i.with(dim, sources.at([i[dim]]))));
  }, x);
  return resized.map((element, i) => {
    const result = element.isFloat && x.type.kind !== "float" ? saturated(element.round(), x.type) : element.to(x.type);
    if (!crops(node)) return result;
    const isOutside = positions.flatMap((along, dim) =>
      along ? [along.at([i[dim]]).lt(0), along.at([i[dim]]).gt(stretches[dim].from.sub(1))] : [],
    );
    return g.any(isOutside).select(node.float("extrapolation_value", 0), result);
  });
}

export const RESIZES: Operators = { Resize: resize, Upsample: resize };
