// Ops that make tensors, or move their elements. Each static op shares its lowering with its dynamic twin.
import { INT64 } from "../../../builder/element-types.ts";
import type { Indices } from "../../../builder/nest.ts";
import type { Shape } from "../../../builder/program.ts";
import { refuse } from "../../../builder/refusal.ts";
import type { Operand, ScalarExpr } from "../../../builder/scalar.ts";
import { spellShape } from "../../../builder/shapes.ts";
import { concat, narrow, overwrite, reshape, reverse, spread } from "../../../builder/views.ts";
import * as chlo from "../../../dialects/chlo/ops.ts";
import { DYNAMIC, invertPermutation, range, type TensorType, type Value } from "../../../dialects/kit.ts";
import * as hlo from "../../../dialects/stablehlo/ops.ts";
import { constantTensor } from "../boundary.ts";
import { convertElement } from "../elements/conversions.ts";
import { formulaLowering, type Lowering, lowering, type Scope } from "../scope.ts";
import { HloTensor } from "../tensor.ts";

/** Dimension d of `x` becomes dimension `places[d]` of `shape`, and is repeated if its size is 1. */
export function broadcastInto(x: HloTensor, shape: Shape, places: readonly number[]): HloTensor {
  const { program } = x;
  const sizes = program.sizes(shape);
  const message = `the shape ${spellShape(x.shape)} cannot be broadcast to ${spellShape(sizes)}`;
  for (const [dim, size] of x.shape.entries()) program.require(size.eq(1).or(size.eq(sizes[places[dim]])), message);
  return x.moved(sizes, (i) =>
    x.shape.map((size, dim) => (size.is(sizes[places[dim]]) ? i[places[dim]] : size.eq(1).select(0, i[places[dim]]))),
  );
}

/** Dimension d of the result is dimension `order[d]` of `x`. */
export function transposed(x: HloTensor, order: readonly number[]): HloTensor {
  const places = invertPermutation(order);
  return x.moved(
    order.map((dim) => x.shape[dim]),
    (i) => places.map((dim) => i[dim]),
  );
}

function staticShapeOf({ type }: Value<TensorType>): Shape {
  return type.shape.includes(DYNAMIC) ? refuse("it needs a result of static shape") : type.shape;
}

function iota(scope: Scope, shape: Shape, dim: number, result: Value): HloTensor {
  const types = scope.typesOf(result);
  return HloTensor.view(scope.program, shape, types, (i) => convertElement([i[dim]], types));
}

function slice(x: HloTensor, starts: Shape, limits: Shape, strides: Shape): HloTensor {
  const { program } = x;
  const shape = x.shape.map((size, dim) => {
    const [start, limit, stride] = program.ints([starts[dim], limits[dim], strides[dim]]);
    const isValid = program.all([start.ge(0), start.le(limit), limit.le(size), stride.gt(0)]);
    program.require(isValid, `its range is outside the shape ${spellShape(x.shape)}`);
    return limit.sub(start).ceilDiv(stride);
  });
  return x.moved(shape, (i) => i.map((index, dim) => index.mul(strides[dim]).add(starts[dim])));
}

/** The nearest start to `start` at which a block of `span` fits into `size`. */
export function clampStart(start: ScalarExpr, span: Operand, size: ScalarExpr): ScalarExpr {
  const room = size.sub(span);
  const isHuge = start.type.kind === "unsigned" && start.type.mlir.width === 64;
  return (isHuge ? start.min(room.to(start.type)) : start).to(INT64).clamp(0, room);
}

/** Requires that a block of `spans` fits into `x`. */
export function requireFit({ program, shape }: HloTensor, spans: Shape): void {
  const message = `a block of shape ${spellShape(program.ints(spans))} does not fit in ${spellShape(shape)}`;
  for (const [dim, size] of shape.entries()) program.require(size.ge(spans[dim]), message);
}

function clampedStarts(scope: Scope, x: HloTensor, starts: readonly Value[], spans: Shape): Indices {
  requireFit(x, spans);
  return starts.map((start, dim) => clampStart(scope.tensor(start).item[0], spans[dim], x.shape[dim]));
}

function pad(scope: Scope, operand: Value, filler: Value, low: Shape, high: Shape, gaps: Shape): HloTensor {
  const { item } = scope.tensor(filler);
  return scope.tensor(operand).eachPart((part, k) => spread(part, low, high, gaps, item[k]));
}

export const MOVES: readonly Lowering[] = [
  ...[hlo.Constant, chlo.Constant].map((def) =>
    formulaLowering(def, ({ value }, { program }) => constantTensor(program, value)),
  ),
  lowering(hlo.Iota, ({ iota_dimension, result }, scope) => iota(scope, result.type.shape, iota_dimension, result)),
  lowering(hlo.DynamicIota, ({ output_shape, iota_dimension, result }, scope) =>
    iota(scope, scope.integers(output_shape), iota_dimension, result),
  ),
  formulaLowering(hlo.Broadcast, ({ operand, broadcast_sizes }, scope) => {
    const x = scope.tensor(operand);
    return x.moved([...broadcast_sizes, ...x.shape], (i) => i.slice(broadcast_sizes.length));
  }),
  formulaLowering(hlo.BroadcastInDim, ({ operand, broadcast_dimensions, result }, scope) =>
    broadcastInto(scope.tensor(operand), staticShapeOf(result), broadcast_dimensions),
  ),
  lowering(hlo.DynamicBroadcastInDim, ({ operand, output_dimensions, broadcast_dimensions }, scope) =>
    broadcastInto(scope.tensor(operand), scope.integers(output_dimensions), broadcast_dimensions),
  ),
  formulaLowering(hlo.Reshape, ({ operand, result }, scope) =>
    scope.tensor(operand).eachPart((part) => reshape(part, staticShapeOf(result))),
  ),
  lowering(hlo.DynamicReshape, ({ operand, output_shape }, scope) =>
    scope.tensor(operand).eachPart((part) => reshape(part, scope.integers(output_shape))),
  ),
  lowering(hlo.Transpose, ({ operand, permutation }, scope) => transposed(scope.tensor(operand), permutation)),
  lowering(hlo.Reverse, ({ operand, dimensions }, scope) =>
    scope.tensor(operand).eachPart((part) => reverse(part, dimensions)),
  ),
  lowering(hlo.Slice, ({ operand, start_indices, limit_indices, strides }, scope) =>
    slice(scope.tensor(operand), start_indices, limit_indices, strides),
  ),
  lowering(hlo.RealDynamicSlice, ({ operand, start_indices, limit_indices, strides }, scope) =>
    slice(scope.tensor(operand), scope.integers(start_indices), scope.integers(limit_indices), scope.integers(strides)),
  ),
  formulaLowering(hlo.DynamicSlice, ({ operand, start_indices, slice_sizes }, scope) => {
    const x = scope.tensor(operand);
    const starts = clampedStarts(scope, x, start_indices, slice_sizes);
    return HloTensor.compute(scope.program, slice_sizes, (i) => x.at(i.map((index, dim) => index.add(starts[dim]))));
  }),
  lowering(hlo.DynamicUpdateSlice, ({ operand, update, start_indices }, scope) => {
    const x = scope.tensor(operand);
    const { parts, shape } = scope.tensor(update);
    const starts = clampedStarts(scope, x, start_indices, shape);
    return x.eachPart((whole, k) => overwrite(whole, parts[k], starts));
  }),
  lowering(hlo.Concatenate, ({ inputs, dimension }, scope) => {
    const pieces = inputs.map((input) => scope.tensor(input).parts);
    return HloTensor.of(
      range(pieces[0].length).map((k) =>
        concat(
          pieces.map((parts) => parts[k]),
          dimension,
        ),
      ),
    );
  }),
  lowering(
    hlo.Pad,
    ({ operand, padding_value, edge_padding_low: low, edge_padding_high: high, interior_padding }, scope) =>
      pad(scope, operand, padding_value, low, high, interior_padding),
  ),
  lowering(
    hlo.DynamicPad,
    ({ operand, padding_value, edge_padding_low: low, edge_padding_high: high, interior_padding }, scope) =>
      pad(scope, operand, padding_value, scope.integers(low), scope.integers(high), scope.integers(interior_padding)),
  ),
  formulaLowering(hlo.GetDimensionSize, ({ operand, dimension, result }, scope) =>
    HloTensor.single(scope.program, convertElement([scope.tensor(operand).shape[dimension]], scope.typesOf(result))),
  ),
  lowering(hlo.SetDimensionSize, ({ operand, size, dimension }, scope) => {
    const x = scope.tensor(operand);
    const [length] = scope.integers(size);
    requireFit(x, x.shape.with(dimension, length));
    return x.eachPart((part) => narrow(part, dimension, 0, length));
  }),
];
