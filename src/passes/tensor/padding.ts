import * as arith from "../../dialects/arith/ops.ts";
import {
  type Builder,
  Cloner,
  DYNAMIC,
  type IndexType,
  index,
  type Rule,
  required,
  rule,
  type Value,
  type ViewOf,
} from "../../dialects/kit.ts";
import { fill } from "../../dialects/linalg/ops.ts";
import { constantOfMixed, type Mixed, splitMixed } from "../../dialects/shared/mixed.ts";
import { leadingSlice } from "../../dialects/shared/slices.ts";
import * as tensor from "../../dialects/tensor/ops.ts";
import { ValueBounds } from "../analysis/value-bounds.ts";
import { overlapOf } from "./overlap.ts";

type Pad = ViewOf<typeof tensor.Pad>;

/** The one value that `pad` fills in, where `b` can use it. A constant inside the pad is copied out. */
export function paddingValueAt(b: Builder, pad: Pad): Value {
  const value = required(tensor.paddingValueOf(pad), "uniform padding");
  return value.definingOp?.parentOp === pad.op ? b.clone(value.definingOp).result : value;
}

/** Whether an amount may be negative, so that the source need not fit into the result. */
export function mayCrop(pad: Pad): boolean {
  const { low, high } = tensor.paddingOf(pad);
  const bounds = new ValueBounds();
  return ![...low, ...high].every((amount) => bounds.provesAtMost(0, amount));
}

function paddedSizes(b: Builder, pad: Pad): Mixed[] {
  const { low, high } = tensor.paddingOf(pad);
  const grown = (size: Value<IndexType>, amount: Mixed): Value<IndexType> =>
    constantOfMixed(amount) === 0
      ? size
      : b.create(arith.AddI, { lhs: size, rhs: arith.indexValue(b, amount) }).as(index);
  return pad.result.type.shape.map((size, dim) =>
    size === DYNAMIC ? grown(grown(tensor.dimOf(b, pad.source, dim), low[dim]), high[dim]) : size,
  );
}

/** A tensor of the result's shape that is all padding. */
export function background(b: Builder, pad: Pad): tensor.Ranked {
  const { type } = pad.result;
  const sizes = paddedSizes(b, pad);
  if (tensor.paddingValueOf(pad))
    return fill(b, paddingValueAt(b, pad), tensor.empty(b, sizes, type.element, type.encoding));
  const body = new Cloner().cloneRegion(pad.region);
  return b.create(tensor.Generate, { dynamicExtents: splitMixed(sizes).dynamics, body, result: type });
}

/** Puts the source of `pad` into its place in `padding`. */
export function insertSource(b: Builder, pad: Pad, padding: tensor.Ranked): tensor.Ranked {
  const { source } = pad;
  const offsets = tensor.paddingOf(pad).low;
  if (mayCrop(pad)) {
    const { inSource, inTarget } = overlapOf(b, source, padding, offsets);
    return tensor.insertSlice(b, tensor.extractSlice(b, source, inSource), padding, inTarget);
  }
  const slice = { ...leadingSlice(tensor.sizesOf(b, source)), offsets };
  return tensor.insertSlice(b, source, padding, slice);
}

/** pad(t, p) -> insert_slice(t, fill(p)) */
export const decomposePad: Rule = rule("decompose-pad", tensor.Pad, {
  match: () => true,
  build: (_, b, pad) => insertSource(b, pad, background(b, pad)),
});
