import { foldedApply } from "../affine/builders.ts";
import {
  AffineDim,
  AffineMap,
  allDefined,
  type Builder,
  compatibleShapes,
  constantAttribute,
  DYNAMIC,
  producer,
  type Rule,
  rule,
  sameItems,
  type TensorType,
  typesOf,
  type ViewOf,
} from "../kit.ts";
import { constantOfMixed, type Mixed, madeStatic } from "../shared/mixed.ts";
import { hasUnitStrides, sliceOf, sliceOverrun } from "../shared/slices.ts";
import { isKnownNonNegative } from "../shared/speculation.ts";
import {
  Cast,
  Concat,
  castTo,
  concatenatedShape,
  ExtractSlice,
  extractSlice,
  isAtLeastAsStatic,
  joinShapes,
  moreStaticSource,
  Pad,
  type Padding,
  paddedShape,
  paddingFields,
  paddingOf,
  paddingValueOf,
} from "./ops.ts";
import type { Ranked } from "./types.ts";

/** concat(t) -> cast(t) */
const concatOfOne = rule("concat-of-one", Concat, {
  match: ({ inputs }) => inputs.length === 1 && inputs[0],
  build: (only, b, { result }) => castTo(b, only, result.type),
});

/** concat(a : tensor<?x4>, b : tensor<?x?>) -> concat(a, cast(b) : tensor<?x4>) */
const staticConcatInputs = rule("static-concat-inputs", Concat, {
  match({ inputs, dim }) {
    const shape = concatenatedShape(typesOf(inputs), dim);
    const types = inputs.map(({ type }) => type.withShape(shape.with(dim, type.shape[dim])));
    return !sameItems(types, typesOf(inputs)) && types;
  },
  rewrite: (types, b, { op, inputs }) =>
    Concat.update(op, { inputs: inputs.map((input, i) => castTo(b, input, types[i])) }),
});

/** concat(a : tensor<2>, b : tensor<3>) : tensor<?> -> cast(concat(a, b) : tensor<5>) */
const staticConcatResult = rule("static-concat-result", Concat, {
  match({ inputs, dim, result }) {
    const type = result.type.withShape(concatenatedShape(typesOf(inputs), dim));
    return !isAtLeastAsStatic(result.type, type) && type;
  },
  build: (type, b, { inputs, dim, result }) => castTo(b, b.create(Concat, { inputs, dim, result: type }), result.type),
});

type PadView = ViewOf<typeof Pad>;

/** A pad in the place of `old`, which gives up its region. */
function repad(b: Builder, old: PadView, source: Ranked, padding: Padding, result: TensorType): Ranked {
  const { nofold, region, op } = old;
  return b.create(Pad, { source, ...paddingFields(padding), nofold, region, result, discardable: op.attributes });
}

/** The most static type for `view` with this source and padding. Nothing if that contradicts its own, or crops too much. */
function paddedType(view: PadView, source: Ranked, padding: Padding): TensorType | undefined {
  const shape = joinShapes(paddedShape(source.type.shape, padding), view.result.type.shape);
  return shape?.every((size) => size >= 0 || size === DYNAMIC) ? view.result.type.withShape(shape) : undefined;
}

const isZero = (amount: Mixed): boolean => constantOfMixed(amount) === 0;

/** pad(t) low[0] high[0] -> cast(t) */
const padByNothing = rule("pad-by-nothing", Pad, {
  match(view) {
    const { low, high } = paddingOf(view);
    const [from, to] = [view.source.type, view.result.type];
    const fits = from.element === to.element && compatibleShapes(from.shape, to.shape);
    return !view.nofold && low.every(isZero) && high.every(isZero) && fits;
  },
  build: (_, b, { source, result }) => castTo(b, source, result.type),
});

/** pad(cast(t)) -> cast(pad(t)) */
const padOfCast = rule("pad-of-cast", Pad, {
  match(view) {
    const source = moreStaticSource(view.source);
    const type = source && paddedType(view, source, paddingOf(view));
    return type && { source, type };
  },
  rewrite({ source, type }, b, view) {
    if (type === view.result.type) Pad.update(view.op, { source });
    else view.op.replaceWith([castTo(b, repad(b, view, source, paddingOf(view), type), view.result.type)]);
  },
});

/** cast(pad(t) : tensor<?>) : tensor<4> -> pad(t) : tensor<4> */
const padIntoCast = rule("pad-into-cast", Pad, {
  match({ result }) {
    const cast = result.hasOneUse ? Cast.match(result.users[0]) : undefined;
    return cast && isAtLeastAsStatic(cast.dest.type, result.type) && { cast: cast.op, type: cast.dest.type };
  },
  rewrite({ cast, type }, b, view) {
    cast.replaceWith([repad(b, view, view.source, paddingOf(view), type)]);
    view.op.erase();
  },
});

/** pad(slice(pad(slice(t)))) -> pad(slice(t)), if the two pad the ends of different dimensions with one constant */
const mergeOrthogonalPads = rule("merge-orthogonal-pads", Pad, {
  match(view) {
    const innerSlice = producer(view.source, ExtractSlice);
    const outerPad = producer(innerSlice?.source, Pad);
    const outerSlice = producer(outerPad?.source, ExtractSlice);
    if (!innerSlice || !outerPad || outerPad.nofold || outerSlice?.source.type.rank !== view.source.type.rank)
      return undefined;
    const [inner, outer] = [innerSlice, outerSlice].map(sliceOf);
    const [own, earlier] = [view, outerPad].map(paddingOf);
    const [value, earlierValue] = [view, outerPad].map((each) => constantAttribute(paddingValueOf(each)));
    const padsEnds = [...own.low, ...earlier.low].every(isZero);
    if (!value || value !== earlierValue || !padsEnds || !hasUnitStrides(inner) || !hasUnitStrides(outer))
      return undefined;
    const dims = allDefined(
      own.high.map((high, dim) => {
        const [innerOffset, outerOffset, size] = [inner.offsets[dim], outer.offsets[dim], inner.sizes[dim]];
        if (!isZero(earlier.high[dim])) {
          const takesAll = isZero(innerOffset) && constantOfMixed(size) === outerPad.result.type.shape[dim];
          return takesAll && isZero(high)
            ? { offset: outerOffset, size: outer.sizes[dim], high: earlier.high[dim] }
            : undefined;
        }
        if (isZero(high) && isZero(innerOffset)) return { offset: outerOffset, size, high: 0 };
        return isZero(outerOffset) ? { offset: innerOffset, size, high: isZero(high) ? 0 : high } : undefined;
      }),
    );
    if (!dims) return undefined;
    const slice = {
      offsets: dims.map(({ offset }) => offset),
      sizes: dims.map(({ size }) => size),
      strides: inner.strides,
    };
    const padding = { low: own.low, high: dims.map(({ high }) => high) };
    return !sliceOverrun(slice, outerSlice.source.type.shape) && { source: outerSlice.source, slice, padding };
  },
  build: ({ source, slice, padding }, b, view) =>
    repad(b, view, extractSlice(b, source, slice), padding, view.result.type),
});

/** pad(t) low[c1] high[c2] : tensor<?> -> cast(pad(t) low[1] high[2] : tensor<7>) */
const staticPad = rule("static-pad", Pad, {
  match(view) {
    const given = paddingOf(view);
    const [low, high] = [given.low, given.high].map((amounts) => amounts.map((amount) => madeStatic(amount, "size")));
    const type = paddedType(view, view.source, { low, high });
    return type && type !== view.result.type && { padding: { low, high }, type };
  },
  build: ({ padding, type }, b, view) => castTo(b, repad(b, view, view.source, padding, type), view.result.type),
});

const SUM = AffineMap.get(2, 0, [AffineDim.get(0).add(AffineDim.get(1))]);

/** pad(pad(t, x), x) -> pad(t, x), unless the first may crop what the second then fills */
const mergePads = rule("merge-pads", Pad, {
  match(view) {
    const first = producer(view.source, Pad);
    const value = paddingValueOf(view);
    if (!first || first.nofold || view.nofold || !value || value !== paddingValueOf(first)) return undefined;
    const [own, earlier] = [view, first].map(paddingOf);
    const fillsNoCrop = (side: keyof Padding): boolean =>
      earlier[side].every((amount, dim) => isKnownNonNegative(amount) || isZero(own[side][dim]));
    return fillsNoCrop("low") && fillsNoCrop("high") && first;
  },
  build(first, b, view) {
    const [own, earlier] = [view, first].map(paddingOf);
    const total = (side: keyof Padding): Mixed[] =>
      own[side].map((amount, dim) => foldedApply(b, SUM, [amount, earlier[side][dim]]));
    const padding = { high: total("high"), low: total("low") };
    const type = paddedType(view, first.source, padding) ?? view.result.type;
    return castTo(b, repad(b, view, first.source, padding, type), view.result.type);
  },
});

export const growthRules: readonly Rule[] = [
  concatOfOne,
  staticConcatInputs,
  staticConcatResult,
  padByNothing,
  padOfCast,
  padIntoCast,
  mergeOrthogonalPads,
  staticPad,
  mergePads,
];
