import * as arith from "../../../dialects/arith/ops.ts";
import {
  AffineMap,
  anyVector,
  type Builder,
  DYNAMIC,
  FloatType,
  invertPermutation,
  type Operation,
  range,
  type Value,
} from "../../../dialects/kit.ts";
import {
  isIndexed,
  operandsOf,
  type Structured,
  scalarTypeOf,
  staticLoopRanges,
} from "../../../dialects/linalg/ops.ts";
import { loopRanges } from "../../../dialects/linalg/sizes.ts";
import * as vector from "../../../dialects/vector/ops.ts";
import { type Dim, type Vector, vectorType } from "../../../dialects/vector/shapes.ts";
import { transposed } from "../../vector/building.ts";
import type { Plan } from "../plan.ts";
import type { Combiner } from "../reductions.ts";
import { holdsNumbers, onVectors } from "./body.ts";
import { requireAllFit } from "./checks.ts";
import { fixedDims, type VectorizeOptions } from "./options.ts";
import { cornerMask, type Placement, read, write } from "./transfers.ts";

import { type Arithmetic, arithmeticOf, type Layout, layoutOf, type Window, windowOf } from "./windows.ts";

// A window that slides along one axis is unrolled over its taps. Each tap combines a slice of the image, and for a
// convolution a row of the filter, with the whole output.

type Convolution = Window & Arithmetic & Layout & { readonly flattens: boolean };

const CONTRACTION = {
  indexing_maps: [
    [0, 1, 3],
    [3, 2],
    [0, 1, 2],
  ].map((loops) => AffineMap.projection(4, loops)),
  iterator_types: ["parallel", "parallel", "parallel", "reduction"],
} as const;

function multiplyAdd(b: Builder, { kind }: Combiner, lhs: Vector, rhs: Vector, acc: Vector): Value {
  if (acc.type.element instanceof FloatType) return b.create(vector.FMA, { lhs, rhs, acc });
  return vector.combine(b, kind, vector.combine(b, kind === "or" ? "and" : "mul", lhs, rhs), acc);
}

function depthwiseTap(
  b: Builder,
  { combiner, flattens }: Convolution,
  pixels: Vector,
  weights: Vector,
  acc: Vector,
): Value {
  if (!flattens) return multiplyAdd(b, combiner, pixels, vector.broadcast(b, weights, acc.type), acc);
  const [batches, positions, channels] = acc.type.shape;
  const flat = acc.type.withShape([batches, positions * channels]);
  const mask = range(positions * channels).map((lane) => lane % channels);
  const repeated = vector.broadcast(b, b.create(vector.Shuffle, { v1: weights, v2: weights, mask }), flat);
  const sum = multiplyAdd(b, combiner, vector.shapeCast(b, pixels, flat), repeated, vector.shapeCast(b, acc, flat));
  return vector.shapeCast(b, sum.as(anyVector), acc.type);
}

function applyTap(b: Builder, convolution: Convolution, slice: Vector, row: Value | undefined, acc: Vector): Value {
  const { form, combiner, conversions } = convolution;
  const { kind } = combiner;
  const converted = (value: Value, op: Operation | undefined): Value => {
    if (!op) return value;
    if (value.is(anyVector)) return onVectors(b, op, [value], value.type)[0];
    const copy = b.clone(op);
    copy.setOperand(0, value);
    return copy.result;
  };
  const lhs = converted(slice, conversions[0]).as(anyVector);
  if (!row) return vector.combine(b, kind, lhs, acc);
  const rhs = converted(row, conversions[1]);
  if (form === "plain") return b.create(vector.OuterProduct, { lhs, rhs, acc, kind, result: acc.type });
  if (form === "depthwise") return depthwiseTap(b, convolution, lhs, rhs.as(anyVector), acc);
  return b.create(vector.Contraction, { ...CONTRACTION, lhs, rhs: rhs.as(anyVector), acc, kind });
}

/** `filter` is missing for a pooling. */
function slide(
  b: Builder,
  convolution: Convolution,
  taps: number,
  image: Vector,
  filter: Vector | undefined,
  output: Vector,
): Vector {
  const { stride, dilation } = convolution;
  const { rank, shape } = output.type;
  const axis = rank === 1 ? 0 : 1;
  const strides = shape.map(() => 1);
  const offsetsAt = (start: number): number[] => shape.map((_, dim) => (dim === axis ? start : 0));
  // A slice of a vector has no gaps, so a larger stride takes one position at a time.
  const width = stride === 1 ? shape[axis] : 1;
  const starts = stride === 1 ? [0] : range(shape[axis]);
  const sliceAt = (source: Vector, start: number): Vector =>
    b.create(vector.ExtractStridedSlice, {
      source,
      offsets: offsetsAt(start),
      sizes: source.type.shape.with(axis, width),
      strides,
    });
  const slices = range(taps).map((tap) => starts.map((start) => sliceAt(image, start * stride + tap * dilation)));
  const rows = range(taps).map((tap) => filter && vector.extract(b, filter, [tap]));
  let totals = starts.map((start) => sliceAt(output, start));
  for (const tap of range(taps))
    totals = totals.map((total, i) => applyTap(b, convolution, slices[tap][i], rows[tap], total).as(anyVector));
  return totals.reduce(
    (dest, valueToStore, i) =>
      b.create(vector.InsertStridedSlice, { valueToStore, dest, offsets: offsetsAt(starts[i]), strides }),
    output,
  );
}

function buildConvolution(
  b: Builder,
  nest: Structured,
  convolution: Convolution,
  dims: readonly Dim[],
): readonly Value[] {
  const { position, tap, stride, dilation, loops, orders, form } = convolution;
  const operands = operandsOf(nest);
  const ranges = loopRanges(b, nest);
  const isMasked = staticLoopRanges(nest).includes(DYNAMIC);
  if (isMasked)
    requireAllFit(
      b,
      operands[2],
      loops[2].map((loop) => dims[loop]),
    );
  const reach = (dims[position].size - 1) * stride + (dims[tap].size - 1) * dilation + 1;
  const isSliding = (operand: number, loop: number): boolean => operand === 0 && loop === position;
  const dimsIn = (operand: number): Dim[] =>
    loops[operand].map((loop) => (isSliding(operand, loop) ? { size: reach, scalable: false } : dims[loop]));
  const placeIn = (operand: number): Placement => {
    const sizes = loops[operand].map((loop) => (isSliding(operand, loop) ? reach : ranges[loop]));
    return isMasked ? { mask: cornerMask(b, dimsIn(operand), sizes) } : {};
  };
  const load = (operand: number): Vector => {
    const element = scalarTypeOf(operands[operand]);
    const padding = arith.constant(b, element, 0);
    const value = read(b, operands[operand], vectorType(dimsIn(operand), element), placeIn(operand), padding);
    return transposed(b, value, orders[operand]);
  };
  const output = slide(b, convolution, dims[tap].size, load(0), form === "pooling" ? undefined : load(1), load(2));
  return write(b, transposed(b, output, invertPermutation(orders[2])), operands[2], placeIn(2));
}

/** Nothing, if `nest` is no convolution or pooling along one axis. Only a depthwise one may have a dynamic channel. */
export function planConvolution(nest: Structured, options: VectorizeOptions): Plan<readonly Value[]> | undefined {
  const hasNumbers = operandsOf(nest).every((operand) => isIndexed(operand.type) && holdsNumbers(operand));
  const window = hasNumbers && nest.indexingMaps.length === 3 ? windowOf(nest) : undefined;
  const arithmetic = window && arithmeticOf(nest);
  const layout = window && arithmetic && layoutOf(window, arithmetic);
  if (!window || !arithmetic || !layout) return undefined;
  const ranges = staticLoopRanges(nest);
  const channel = layout.form === "depthwise" ? window.loops[0][layout.orders[0][2]] : -1;
  const given = ranges[channel] === DYNAMIC ? options.sizes?.[channel] : undefined;
  const dims = fixedDims(ranges).map((dim, loop) => (loop === channel ? (given ?? dim) : dim));
  if (dims.some(({ size }) => size <= 0))
    return "a convolution needs static sizes, but for the channel of a depthwise one";
  const flattens = options.flattensDepthwise === true && !given;
  return (b) => buildConvolution(b, nest, { ...window, ...arithmetic, ...layout, flattens }, dims);
}
