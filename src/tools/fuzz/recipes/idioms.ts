import * as affine from "../../../dialects/affine/ops.ts";
import * as arith from "../../../dialects/arith/ops.ts";
import {
  AffineDim,
  AffineMap,
  index,
  indexType,
  MemRefType,
  range,
  rankedTensor,
  TensorType,
  type Value,
} from "../../../dialects/kit.ts";
import * as linalg from "../../../dialects/linalg/ops.ts";
import * as memref from "../../../dialects/memref/ops.ts";
import * as scf from "../../../dialects/scf/ops.ts";
import { splitMixed } from "../../../dialects/shared/mixed.ts";
import type { Slice } from "../../../dialects/shared/slices.ts";
import * as tensor from "../../../dialects/tensor/ops.ts";
import type { Writer } from "../writer.ts";
import { parametersOf, shortLoop } from "./control.ts";
import { build, type Recipe, recipe } from "./recipe.ts";
import { boxIn, mixedSlice } from "./shapes.ts";

// Groups of ops that a pass looks for together, and that separate moves would hardly ever make.

/** A small stack buffer that is only stored and loaded at constant indices. */
function stackSlots(w: Writer): void {
  const count = w.random.between(1, 3);
  const element = w.palette.element();
  const buffer = w.b.create(memref.Alloca, { memref: MemRefType.get([count], element) });
  w.forget([buffer]);
  const at = (position: number): object => ({ memref: buffer, indices: [w.constant(indexType, BigInt(position))] });
  const store = (position: number): void => build(w, memref.Store, { ...at(position), value: w.of(element) });
  range(count).forEach(store);
  for (const position of w.random.several(1, 3, () => w.random.below(count))) {
    if (w.random.chance(0.4)) store(w.random.below(count));
    build(w, memref.Load, at(position));
  }
}

/** An `scf.for` that carries one value, which `body` updates. */
function carrying(
  w: Writer,
  init: Value,
  body: (carried: Value, count: Value, bounds: readonly Value[]) => Value,
): void {
  const { lower, upper, step } = shortLoop(w);
  const bounds = [lower, upper, step].map((bound) => w.index(bound));
  const [lowerBound, upperBound, stride] = bounds;
  const region = w.region(parametersOf(w, [lowerBound, init]), ([count, carried]) =>
    w.end(scf.Yield, [body(carried, count, bounds)]),
  );
  build(w, scf.For, { lowerBound, upperBound, step: stride, initArgs: [init], region, results: [init.type] });
}

/** A loop that adds up the sizes of its tiles, or something near them. */
function tileSizes(w: Writer): void {
  const [d0, d1, d2] = range(3).map(AffineDim.get);
  carrying(w, w.index(0), (total, count, [, upper, step]) => {
    const map = AffineMap.get(3, 0, [d0, d1.sub(d2).add(w.random.pick([0, 0, 1, -1]))]);
    const operands = [step, upper, count].map((value) => value.as(index));
    const size = w.b.create(w.random.pick([affine.Min, affine.Max]), { map, operands });
    return w.b.create(arith.AddI, { lhs: total.as(index), rhs: size });
  });
}

/** A loop that updates the same slices of a tensor in each iteration. */
function sliceUpdates(w: Writer): void {
  const init = w.any(rankedTensor);
  const slices: Slice[] = w.random.several(1, 2, () => mixedSlice(w, boxIn(w, w.shapeOf(init))));
  carrying(w, init, (carried) =>
    slices.reduce((whole, slice) => {
      const part = tensor.extractSlice(w.b, whole, slice);
      w.forget([whole]);
      w.grow(w.random.below(3));
      return tensor.insertSlice(w.b, w.like(part), whole, slice);
    }, carried.as(rankedTensor)),
  );
}

/** Two parallel loops that update the elements of one buffer, at offsets that may differ. */
function parallelPair(w: Writer): void {
  const count = w.random.between(1, 3);
  const buffer = w.holding("memref", [count + 1], w.palette.element());
  const bounds = scf.parallelBounds([{ lower: w.index(0), upper: w.index(count), step: w.index(1) }]);
  const regions = range(2).map(() =>
    w.region([[indexType, 0n]], ([i]) => {
      const map = AffineMap.get(1, 0, [AffineDim.get(0).add(w.random.pick([0, 0, 1]))]);
      const element = { memref: buffer, indices: [w.b.create(affine.Apply, { map, mapOperands: [i.as(index)] })] };
      build(w, memref.Load, element);
      w.scalar(() => w.grow(1));
      build(w, memref.Store, { ...element, value: w.of(buffer.type.element) });
      build(w, scf.Reduce, {});
    }),
  );
  for (const region of regions) build(w, scf.Parallel, { ...bounds, region });
}

/** A new tensor that is filled and then put into another. */
function fillIntoSlice(w: Writer): void {
  const whole = w.any(rankedTensor);
  const slice = mixedSlice(w, boxIn(w, w.shapeOf(whole)));
  const { statics, dynamics } = splitMixed(slice.sizes);
  const empty = w.b.create(tensor.Empty, {
    dynamicSizes: dynamics,
    result: TensorType.get(statics, whole.type.element),
  });
  w.forget([empty]);
  const [filled] = w.b.create(linalg.Fill, { inputs: [w.of(whole.type.element)], outputs: [empty] });
  tensor.insertSlice(w.b, filled.as(rankedTensor), whole, slice);
}

export const idiomRecipes: readonly Recipe[] = [
  recipe(memref.Alloca, 1, stackSlots),
  recipe(memref.Store, 1, parallelPair),
  recipe(scf.For, 1, tileSizes),
  recipe(scf.For, 1, sliceUpdates),
  recipe(linalg.Fill, 1, fillIntoSlice),
];
