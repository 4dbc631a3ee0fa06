import type { Index } from "../../../dialects/affine/applied-map.ts";
import { foldedApply } from "../../../dialects/affine/builders.ts";
import { Apply } from "../../../dialects/affine/ops.ts";
import { indexValue } from "../../../dialects/arith/ops.ts";
import {
  AffineMap,
  AffineSymbol,
  type Builder,
  DYNAMIC,
  forEachIndex,
  type MemRefType,
  type Region,
  range,
  rankedMemRef,
  rankedTensor,
  type Value,
} from "../../../dialects/kit.ts";
import * as linalg from "../../../dialects/linalg/ops.ts";
import * as memref from "../../../dialects/memref/ops.ts";
import { constantOfMixed, type Mixed } from "../../../dialects/shared/mixed.ts";
import { inlineBody } from "../../../dialects/shared/region-edits.ts";
import { leadingSlice } from "../../../dialects/shared/slices.ts";
import * as tensor from "../../../dialects/tensor/ops.ts";
import type { Ranked } from "../../../dialects/tensor/types.ts";
import { Poison } from "../../../dialects/ub/ops.ts";
import { bufferFor } from "../buffer-types.ts";
import { dynamicSizesOf } from "../copies.ts";
import type { Replacement } from "../model.ts";
import { always, type Model, model } from "../model.ts";
import { isDialectSelected } from "../options.ts";
import { asTensor, type Site } from "../site.ts";
import { refuseIf } from "../tensors.ts";
import { copyOverlap, mayCrop } from "./crop.ts";

const folded = (amount: Mixed): Mixed => constantOfMixed(amount) ?? amount;

function sumMap(count: number): AffineMap {
  const [first, ...rest] = range(count).map((i) => AffineSymbol.get(i));
  return AffineMap.get(0, count, [rest.reduce((sum: AffineMap["results"][number], term) => sum.add(term), first)]);
}

/** A new buffer for `result`, filled. It is given as a tensor if the ops of linalg are to stay on tensors. */
function filled(
  b: Builder,
  site: Site,
  result: Ranked,
  sizes: readonly Index[],
  element: (b: Builder) => Value,
): Value {
  const buffer = site.allocate(b, result, sizes);
  const isOnBuffers = isDialectSelected("linalg", site.options);
  const init = isOnBuffers ? buffer : asTensor(b, buffer, result.type).as(rankedTensor);
  const mapper = b.region([result.type.element], (inner) => inner.create(linalg.Yield, { values: [element(inner)] }));
  const [mapped] = b.create(linalg.Map, { inputs: [], init, result: isOnBuffers ? [] : [result.type], mapper });
  return mapped ?? buffer;
}

/** As `filled`, by a region that takes the indices of an element. */
function generated(b: Builder, site: Site, result: Ranked, sizes: readonly Index[], { body }: Region): Value {
  return filled(b, site, result, sizes, (inner) => {
    const indices = range(result.type.rank).map((dim) => inner.create(linalg.Index, { dim }));
    return inlineBody(body, inner, indices)[0];
  });
}

function copyAt(
  b: Builder,
  source: Value<MemRefType>,
  whole: Value<MemRefType>,
  offsets: readonly Mixed[],
  sizes: readonly Mixed[],
): void {
  b.create(memref.Copy, {
    source,
    target: memref.subview(b, whole, { ...leadingSlice(sizes), offsets }),
  });
}

const empty = model(tensor.Empty, ({ dynamicSizes, result }) => ({
  isUndefined: true,
  rewrite: (b, site) => (result.isUsed ? [site.allocate(b, result, dynamicSizes)] : []),
}));

/** Any tensor refines poison. A poison buffer could not be copied, so it gets a real one, empty along its dynamic dimensions. */
const poison = model(Poison, ({ op, result }) => ({
  isUndefined: true,
  rewrite(b, site): Replacement {
    refuseIf(op, !result.is(rankedTensor) && "cannot allocate an unranked tensor");
    const open = result.as(rankedTensor).type.shape.filter((size) => size === DYNAMIC);
    return result.isUsed
      ? [
          site.allocate(
            b,
            result,
            open.map(() => indexValue(b, 0)),
          ),
        ]
      : [];
  },
}));

const splat = model(tensor.Splat, ({ input, dynamicSizes, aggregate }) => ({
  rewrite: (b, site) => [filled(b, site, aggregate, dynamicSizes, () => input)],
}));

const generate = model(tensor.Generate, ({ dynamicExtents, body, result }) => ({
  repeats: true,
  rewrite: (b, site) => [generated(b, site, result, dynamicExtents, body)],
}));

const fromElements = model(tensor.FromElements, ({ elements, result }) => ({
  rewrite(b, site): Replacement {
    const { shape } = result.type;
    const buffer = site.allocate(b, result, []);
    const numbers = range(elements.length > 0 ? Math.max(0, ...shape) : 0).map((i) => indexValue(b, i));
    forEachIndex(shape, (at, i) =>
      b.create(memref.Store, { value: elements[i], memref: buffer, indices: at.map((each) => numbers[each]) }),
    );
    return [buffer];
  },
}));

const pad = model(tensor.Pad, (view) => ({
  reads: always,
  repeats: true,
  bufferType: (result, types) => bufferFor(result.type, types.of(view.source).memorySpace),
  rewrite(b, site): Replacement {
    const { source, result, region } = view;
    const padding = tensor.paddingOf(view);
    const low = padding.low.map(folded);
    const high = padding.high.map(folded);
    const crops = [...low, ...high].some(mayCrop);
    // Nothing uses these sums. They keep the output the same as mlir-opt's.
    for (const [dim, size] of result.type.shape.entries()) {
      if (crops || size !== DYNAMIC) continue;
      const length = b.create(tensor.Dim, { source, index: indexValue(b, dim) });
      b.create(Apply, { map: sumMap(3), mapOperands: [length, indexValue(b, low[dim]), indexValue(b, high[dim])] });
    }
    const background = generated(b, site, result, dynamicSizesOf(b, result), region);
    const padded = background.is(rankedMemRef) ? background : site.ranked(background);
    if (crops) copyOverlap(b, site.ranked(source), padded, low);
    else copyAt(b, site.ranked(source), padded, low, tensor.sizesOf(b, source));
    return [padded];
  },
}));

const concat = model(tensor.Concat, ({ inputs, dim, result }) => ({
  reads: always,
  rewrite(b, site): Replacement {
    const whole = site.allocate(b, result, dynamicSizesOf(b, result));
    const sizes = memref.sizesOf(b, whole);
    let offset: Mixed = 0;
    for (const input of inputs) {
      const part = site.ranked(input);
      const length = memref.sizeOf(b, part, dim);
      copyAt(
        b,
        part,
        whole,
        sizes.map((_, i) => (i === dim ? offset : 0)),
        sizes.with(dim, length),
      );
      offset = foldedApply(b, sumMap(2), [offset, length]);
    }
    return [whole];
  },
}));

export const tensorCreationModels: readonly Model[] = [poison, empty, splat, generate, fromElements, pad, concat];
