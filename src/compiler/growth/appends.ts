import { DYNAMIC, type Operation, producer, TensorType, type Value } from "../../dialects/kit.ts";
import { sliceOf } from "../../dialects/shared/slices.ts";
import * as tensor from "../../dialects/tensor/ops.ts";

/** A function's result that is one of its arguments with more rows, as a key-value cache is. */
export interface Append {
  readonly concat: Operation;
  readonly axis: number;
  /** Positions among the function's arguments and results. */
  readonly input: number;
  readonly output: number;
}

export function uncast(value: Value): Value {
  const source = producer(value, tensor.Cast)?.source;
  return source ? uncast(source) : value;
}

/** The tensor that `value` is, or is the start of along every dimension. */
function wholeOf(value: Value): Value {
  const slice = producer(uncast(value), tensor.ExtractSlice);
  if (!slice || slice.result.type.rank !== slice.source.type.rank) return uncast(value);
  const { offsets, sizes, strides } = sliceOf(slice);
  const source = uncast(slice.source);
  const isLeading = offsets.every((offset) => offset === 0) && strides.every((stride) => stride === 1);
  // A result's room has the type of the argument's, so it keeps every static size.
  const fitsType = sizes.every((size, dim) => isDynamicAlong(source, dim) || size === staticSizeOf(source, dim));
  return isLeading && fitsType ? source : slice.result;
}

const staticSizeOf = ({ type }: Value, axis: number): number | undefined =>
  type instanceof TensorType ? type.shape[axis] : undefined;

export const isDynamicAlong = (value: Value, axis: number): boolean => staticSizeOf(value, axis) === DYNAMIC;

export const isArgumentOf = (fn: Operation, value: Value): boolean =>
  !value.definingOp && value.block === fn.regions[0].body;

/** No two of them share an argument. */
export function appendsIn(fn: Operation): Append[] {
  const byInput = new Map<number, Append>();
  for (const [output, returned] of fn.regions[0].body.terminator.operands.entries()) {
    const concat = producer(uncast(returned), tensor.Concat);
    const past = concat && wholeOf(concat.inputs[0]);
    if (!past || !isArgumentOf(fn, past) || byInput.has(past.index)) continue;
    if (isDynamicAlong(past, concat.dim) && isDynamicAlong(returned, concat.dim))
      byInput.set(past.index, { concat: concat.op, axis: concat.dim, input: past.index, output });
  }
  return [...byInput.values()];
}
