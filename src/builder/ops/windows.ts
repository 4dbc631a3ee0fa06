import { type ElementType, INT64, limitsOf, widened } from "../element-types.ts";
import { buildNest, type Indices } from "../nest.ts";
import type { Operand, ScalarExpr } from "../scalar.ts";
import type { TensorExpr, TensorProgram } from "../tensor.ts";
import { spread } from "../views.ts";
import { meanOf } from "./mean.ts";
import type { Combine } from "./reduction.ts";

/** How a window is laid out along one dimension. */
export interface Stencil {
  readonly axis: number;
  readonly taps: ScalarExpr;
  readonly stride: number;
  readonly dilation: number;
  /** The padding at each end. A negative amount cuts elements off. */
  readonly low: ScalarExpr;
  readonly high: ScalarExpr;
}

/** A window that takes `count` positions over a dimension of `size`. */
export interface Slide extends Stencil {
  readonly size: ScalarExpr;
  readonly count: ScalarExpr;
}

export const countsOf = (slides: readonly Slide[]): ScalarExpr[] => slides.map(({ count }) => count);
export const tapsOf = (slides: readonly Stencil[]): ScalarExpr[] => slides.map(({ taps }) => taps);
/** From the first tap to the last, inclusive. */
export const spanOf = ({ taps, dilation }: Stencil): ScalarExpr => taps.sub(1).mul(dilation).add(1);

type Layout = Partial<Record<"stride" | "dilation", number> & Record<"low" | "high", Operand>>;

/** A window of `taps` along `axis` of `x`, at each position where it fits into the padded input, which may be none. */
export function slide(x: TensorExpr, axis: number, taps: Operand, layout: Layout = {}): Slide {
  const { int } = x.program;
  const { stride = 1, dilation = 1, low = 0, high = 0 } = layout;
  const stencil = { axis, taps: int(taps), stride, dilation, low: int(low), high: int(high) };
  const size = x.shape[axis];
  const room = size.add(low).add(high).sub(spanOf(stencil));
  return { ...stencil, size, count: room.add(stride).max(0).div(stride) };
}

/** `items`, with one of `others` at the axis of each slide. */
export function placed<T>(items: readonly T[], slides: readonly Stencil[], others: readonly T[]): T[] {
  return items.map((item, dim) => others[slides.findIndex(({ axis }) => axis === dim)] ?? item);
}

/** Where a tap of the window at `position` falls in the padded input. */
export function tapAt({ stride, dilation }: Stencil, position: ScalarExpr, tap: ScalarExpr): ScalarExpr {
  return position.mul(stride).add(tap.mul(dilation));
}

export function tapsAt(slides: readonly Stencil[], positions: Indices, taps: Indices): ScalarExpr[] {
  return slides.map((each, dim) => tapAt(each, positions[dim], taps[dim]));
}

/** The windows over a tensor. Their shape is the tensor's, with each slide's count at its axis. */
export class Windows {
  readonly shape: readonly ScalarExpr[];
  readonly taps: readonly ScalarExpr[];
  private readonly padded: TensorExpr;

  constructor(
    x: TensorExpr,
    private readonly slides: readonly Slide[],
    filler: Operand,
  ) {
    const { program } = x;
    this.shape = placed(x.shape, slides, countsOf(slides));
    this.taps = tapsOf(slides);
    // A count that was rounded up reaches past the padding.
    const after = slides.map((each) => {
      const { count, stride, size, low, high } = each;
      const reach = count.sub(1).mul(stride).add(spanOf(each)).sub(size).sub(low);
      return reach.le(high).known ? high.max(0) : reach.max(high).max(0);
    });
    const none = x.shape.map(() => program.int(0));
    const before = slides.map(({ low }) => low);
    const fill = program.number(filler, x.type);
    this.padded = spread(x, placed(none, slides, before), placed(none, slides, after), none, fill);
  }

  /** The element under a tap of the window at `i`. */
  at(i: Indices, tap: Indices): ScalarExpr {
    const { slides } = this;
    const positions = slides.map(({ axis }) => i[axis]);
    return this.padded.at(placed(i, slides, tapsAt(slides, positions, tap)));
  }
}

/** Reduces each window of tensors of one shape together. `inits` are also their padding. */
export function reduceWindows(
  inputs: readonly TensorExpr[],
  slides: readonly Slide[],
  inits: readonly ScalarExpr[],
  combine: Combine,
): TensorExpr[] {
  const windows = inputs.map((input, k) => new Windows(input, slides, inits[k]));
  return buildNest(inputs[0].program, {
    shape: windows[0].shape,
    extents: windows[0].taps,
    inits,
    step: (i, tap, sofar) =>
      combine(
        sofar,
        windows.map((each) => each.at(i, tap)),
      ),
  });
}

export function maxPool(x: TensorExpr, slides: readonly Slide[]): TensorExpr {
  const { program, type } = x;
  const lowest = program.number(limitsOf(type)[0], type);
  const windows = new Windows(x, slides, lowest);
  return program
    .reduce(windows.shape, windows.taps, lowest.widened(), (sofar, i, tap) => sofar.max(windows.at(i, tap).widened()))
    .to(type);
}

/** The sum of `term` over each window, padded with zeros. Narrow floats are summed in float32, and stay in that type. */
export function sumPool(
  x: TensorExpr,
  slides: readonly Slide[],
  term: (element: ScalarExpr) => ScalarExpr = (element): ScalarExpr => element,
): TensorExpr {
  const windows = new Windows(x, slides, 0);
  return x.program.sum(windows.shape, windows.taps, (i, tap) => term(windows.at(i, tap).widened()));
}

/** Gives how many taps of the window at `i` are in the input or, if `countsPadding`, in its padding. */
export function tapCounts(
  program: TensorProgram,
  slides: readonly Slide[],
  countsPadding: boolean,
  type: ElementType,
): (i: Indices) => ScalarExpr {
  const counts = slides.map((each) => {
    const { low, high, size } = each;
    const first = countsPadding ? 0 : low;
    const length = countsPadding ? size.add(low).add(high) : size;
    return program.sum([each.count], [each.taps], ([at], [tap]) =>
      tapAt(each, at, tap).sub(first).isBelow(length).to(type),
    );
  });
  return (i) => counts.reduce((count, each, dim) => count.mul(each.at([i[slides[dim].axis]])), program.number(1, type));
}

export function averagePool(x: TensorExpr, slides: readonly Slide[], countsPadding: boolean): TensorExpr {
  const { program, type } = x;
  const countAt = tapCounts(program, slides, countsPadding, type.kind === "float" ? widened(type) : INT64);
  return meanOf({ type, sum: (part) => sumPool(x, slides, part), countAt }).to(type);
}

/**
 * Adds up overlapping windows into a tensor of `shape`, which has each slide's size at its axis. `read` gives a tap of
 * the window whose position is at those axes of `i`.
 */
export function overlapAdd(
  program: TensorProgram,
  shape: readonly ScalarExpr[],
  slides: readonly Slide[],
  read: (i: Indices, tap: Indices) => ScalarExpr,
): TensorExpr {
  // Only every stride-th tap reaches an element, unless taps are dilated too.
  const isPhased = slides.map(({ dilation }) => dilation === 1);
  const extents = slides.map(({ taps, stride, count }, dim) =>
    count.eq(0).select(0, isPhased[dim] ? taps.ceilDiv(stride) : taps),
  );
  return program.sum(shape, extents, (i, steps) => {
    const parts = slides.map(({ axis, taps, stride, dilation, low, count }, dim) => {
      const place = i[axis].add(low);
      const wanted = isPhased[dim] ? place.max(0).rem(stride).add(steps[dim].mul(stride)) : steps[dim];
      const tap = wanted.min(taps.sub(1));
      const start = place.sub(wanted.mul(dilation));
      const position = start.max(0).div(stride).min(count.sub(1));
      return { tap, position, isHit: position.mul(stride).eq(start).and(wanted.lt(taps)) };
    });
    const positions = parts.map(({ position }) => position);
    const element = read(
      placed(i, slides, positions),
      parts.map(({ tap }) => tap),
    );
    return program.all(parts.map(({ isHit }) => isHit)).select(element.widened(), 0);
  });
}
