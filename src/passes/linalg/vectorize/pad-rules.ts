import {
  AffineMap,
  type Builder,
  DYNAMIC,
  isNumberType,
  producer,
  type Rule,
  range,
  rankedTensor,
  rule,
  type Value,
  type ViewOf,
} from "../../../dialects/kit.ts";
import { constantOfMixed } from "../../../dialects/shared/mixed.ts";
import { hasUnitStrides, hasZeroOffsets, sliceOf, withoutDropped } from "../../../dialects/shared/slices.ts";
import * as tensor from "../../../dialects/tensor/ops.ts";
import { isMasked } from "../../../dialects/vector/maskable.ts";
import * as vector from "../../../dialects/vector/ops.ts";
import { baseDimsOf } from "../../../dialects/vector/transfer-map.ts";
import { ValueBounds } from "../../analysis/value-bounds.ts";
import { background, decomposePad, mayCrop, paddingValueAt } from "../../tensor/padding.ts";
import { fixedDims } from "./options.ts";
import { readAll, write } from "./transfers.ts";

type Pad = ViewOf<typeof tensor.Pad>;

/** The pad that defines `value`, if it only appends one number, which a transfer's own padding can stand for. */
function appendingPad(value: Value): Pad | undefined {
  const pad = producer(value, tensor.Pad);
  if (!pad || !tensor.paddingValueOf(pad) || !isNumberType(pad.result.type.element)) return undefined;
  return tensor.paddingOf(pad).low.every((amount) => constantOfMixed(amount) === 0) ? pad : undefined;
}

/** A transfer checks its bounds only along the vector's dimensions. */
function spansPadding({ op, mask, permutation_map }: vector.Transfer, pad: Pad): boolean {
  const spanned = baseDimsOf(permutation_map);
  const { high } = tensor.paddingOf(pad);
  return !mask && !isMasked(op) && high.every((amount, dim) => spanned.includes(dim) || constantOfMixed(amount) === 0);
}

const unchecked = ({ in_bounds }: vector.Transfer): boolean[] => in_bounds.map(() => false);

/** read(pad(t, p)) -> read(t, padding p) */
const readOfPad = rule("vector-read-of-pad", vector.TransferRead, {
  match(read) {
    const pad = appendingPad(read.base);
    return pad && !read.in_bounds.includes(false) && spansPadding(read, pad) && pad;
  },
  rewrite: (pad, b, read) =>
    vector.TransferRead.update(read.op, {
      base: pad.source,
      padding: paddingValueAt(b, pad),
      in_bounds: unchecked(read),
    }),
});

/** extract_slice(write(v, pad(t))) -> write(v, t), where the slice takes the padding off again */
const trimmedWriteOfPad = rule("vector-write-of-pad", tensor.ExtractSlice, {
  match(trim) {
    const written = producer(trim.source, vector.TransferWrite);
    const pad = written && appendingPad(written.base);
    if (!pad || !spansPadding(written, pad) || pad.source.type !== trim.result.type) return undefined;
    const slice = sliceOf(trim);
    const bounds = new ValueBounds();
    const restores = slice.sizes.every((size, dim) => bounds.provesEqual(size, bounds.sizeOf(pad.source, dim)));
    return restores && hasZeroOffsets(slice) && hasUnitStrides(slice) && { written, base: pad.source };
  },
  build({ written, base }, b) {
    const { valueToStore, indices, permutation_map } = written;
    const fields = { valueToStore, base, indices, permutation_map, in_bounds: unchecked(written) };
    return b.createOp(vector.TransferWrite, fields).op.result.as(rankedTensor);
  },
});

const readPadded = (b: Builder, pad: Pad, shape: readonly number[]): vector.Vector =>
  readAll(b, pad.source, fixedDims(shape), "bounds", paddingValueAt(b, pad));

/** insert_slice(pad(t, p), u) -> write(read(t, padding p), u) */
const insertionOfPad = rule("vector-insert-of-pad", tensor.InsertSlice, {
  match(insertion) {
    const { shape } = insertion.source.type;
    return shape.every((size) => size > 0) && hasUnitStrides(sliceOf(insertion)) && appendingPad(insertion.source);
  },
  build(pad, b, insertion) {
    const { source, dest } = insertion;
    const kept = withoutDropped(range(dest.type.rank), tensor.droppedDimsOf(insertion));
    const map = AffineMap.projection(dest.type.rank, kept);
    const place = { indices: sliceOf(insertion).offsets, map, inBounds: kept.map(() => true) };
    return write(b, readPadded(b, pad, source.type.shape), dest, place)[0].as(rankedTensor);
  },
});

/** pad(t, p) -> write(read(t, padding p), fill(p)), where only the result tells some sizes of t */
const padDynamicSource = rule("vectorize-dynamic-pad", tensor.Pad, {
  match(pad) {
    const { source, result } = pad;
    const shape = source.type.shape.map((size, dim) => (size === DYNAMIC ? result.type.shape[dim] : size));
    const isUniform = tensor.paddingValueOf(pad) && isNumberType(result.type.element);
    return isUniform && !source.type.isStatic && shape.every((size) => size > 0) && !mayCrop(pad) && shape;
  },
  build(shape, b, pad) {
    const filled = background(b, pad);
    return write(b, readPadded(b, pad, shape), filled, { indices: tensor.paddingOf(pad).low })[0].as(rankedTensor);
  },
});

/** Make transfers take over the pads next to them. */
export const padVectorizationRules: readonly Rule[] = [readOfPad, trimmedWriteOfPad, insertionOfPad];
export const padDecompositionRules: readonly Rule[] = [padDynamicSource, decomposePad];
