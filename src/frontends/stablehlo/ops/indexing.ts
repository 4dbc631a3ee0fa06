import { INT64 } from "../../../builder/element-types.ts";
import { bySlices, type Slices, scatter } from "../../../builder/ops/gather.ts";
import type { Shape } from "../../../builder/program.ts";
import type { TensorExpr } from "../../../builder/tensor.ts";
import { requireShape } from "../../../builder/views.ts";
import type { Value } from "../../../dialects/kit.ts";
import { asGatherDimensions, type GatherDimensions } from "../../../dialects/stablehlo/attributes.ts";
import * as hlo from "../../../dialects/stablehlo/ops.ts";
import { type Lowering, lowering, type Scope } from "../scope.ts";
import { HloTensor, partsOf, tensorsLike } from "../tensor.ts";
import { sameShape } from "./elementwise.ts";
import { clampStart, requireFit } from "./moves.ts";
import { combinerOf, convertTensor } from "./reductions.ts";

function slicesOf(x: HloTensor, starts: TensorExpr, sizes: Shape, numbers: GatherDimensions): Slices {
  const { program } = x;
  const batching = numbers.operand_batching_dims.map(
    (dim, k) => [dim, numbers.start_indices_batching_dims[k]] as const,
  );
  for (const [dim, partner] of batching)
    program.requireEqual(x.shape[dim], starts.shape[partner], "its batches differ in size");
  const count = starts.shape[numbers.index_vector_dim] ?? program.int(1);
  program.requireEqual(count, numbers.start_index_map.length, "its index vectors have the wrong length");
  return {
    starts,
    sizes,
    batching,
    vectorDim: numbers.index_vector_dim,
    startDims: numbers.start_index_map,
    collapsedDims: numbers.collapsed_slice_dims,
    sliceDims: numbers.offset_dims,
  };
}

function gather(scope: Scope, operand: Value, indices: Value, sizes: Shape, numbers: GatherDimensions): HloTensor {
  const x = scope.tensor(operand);
  requireFit(x, sizes);
  const { shape, placeOf } = bySlices({
    ...slicesOf(x, scope.tensor(indices).real, sizes, numbers),
    adjust: (start, dim) => clampStart(start, sizes[dim], x.shape[dim]),
  });
  return HloTensor.compute(scope.program, shape, (i) => x.at(placeOf(i)));
}

const lowerScatter = lowering(hlo.Scatter, (view, scope) => {
  const { program } = scope;
  const converted = (value: Value, i: number): HloTensor =>
    convertTensor(scope.tensor(value), scope.typesOf(view.results[i]));
  const inputs = view.inputs.map(converted);
  const updates = view.updates.map(converted);
  const numbers = asGatherDimensions(view.scatter_dimension_numbers);
  const updateShape = sameShape(updates);
  const kept = hlo.windowDimensions(inputs[0].rank, numbers);
  const sizes = sameShape(inputs).map(
    (_, dim) => updateShape[numbers.offset_dims[kept.indexOf(dim)]] ?? program.int(1),
  );
  const { shape, placeOf } = bySlices({
    ...slicesOf(inputs[0], scope.tensor(view.scatter_indices).real, sizes, numbers),
    // As in XLA, a slice that is partly outside is dropped whole: it is moved to where all of it is outside.
    adjust(start, dim) {
      const room = inputs[0].shape[dim].sub(sizes[dim]).add(1).max(0);
      return sizes[dim].is(1) ? start : start.to(INT64).isBelow(room).select(start.to(INT64), sizes[dim].neg());
    },
  });
  const fresh = partsOf(updates);
  requireShape(fresh[0], shape);
  const combine = combinerOf(scope, view.update_computation, inputs);
  return tensorsLike(inputs, scatter(partsOf(inputs), fresh, placeOf, { combine, skipsOutside: true }));
});

export const INDEXING: readonly Lowering[] = [
  lowering(hlo.Gather, ({ operand, start_indices, slice_sizes, dimension_numbers }, scope) =>
    gather(scope, operand, start_indices, slice_sizes, dimension_numbers),
  ),
  lowering(hlo.DynamicGather, ({ operand, start_indices, slice_sizes, dimension_numbers }, scope) =>
    gather(scope, operand, start_indices, scope.integers(slice_sizes), dimension_numbers),
  ),
  lowerScatter,
  lowering(hlo.TorchIndexSelect, ({ operand, index, dim, batch_dims }, scope) => {
    const x = scope.tensor(operand);
    const positions = scope.tensor(index).real;
    const axis = dim < 0 ? dim + x.rank : dim;
    const batching = batch_dims < 0 ? batch_dims + positions.rank : batch_dims;
    const added = positions.shape.slice(batching);
    return HloTensor.compute(scope.program, x.shape.toSpliced(axis, 1, ...added), (i) => {
      const position = positions.at([...i.slice(0, batching), ...i.slice(axis, axis + added.length)]);
      return x.at(i.toSpliced(axis, added.length, position.to(INT64)));
    });
  }),
];
