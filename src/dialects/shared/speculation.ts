import { type Operation, RankedType, ShapedType, type Value } from "../kit.ts";
import { constantOfMixed, type Mixed } from "./mixed.ts";
import { type SliceFields, sliceOf } from "./slices.ts";

// Answers to `speculatable` for ops that have no effects, but are undefined where sizes or positions are wrong.

const SIZE_QUERY = /^(tensor|memref)\.(dim|rank)$/;

export function isKnownNonNegative(size: Mixed): boolean {
  const known = constantOfMixed(size);
  return known === undefined ? SIZE_QUERY.test((size as Value).definingOp?.name ?? "") : known >= 0;
}

const isStatic = ({ type }: Value): boolean =>
  !(type instanceof ShapedType) || (type instanceof RankedType && type.isStatic);

/** If so, the verifier has compared all its sizes. */
export function hasStaticShapes({ op }: { readonly op: Operation }): boolean {
  return op.operands.every(isStatic) && op.results.every(isStatic);
}

/** Whether the slice is certain to lie inside its tensor or buffer, and to touch no element twice. */
export function isStaticSlice(view: SliceFields & { readonly op: Operation }): boolean {
  const { offsets, sizes, strides } = sliceOf(view);
  return (
    hasStaticShapes(view) &&
    [...offsets, ...sizes].every((each) => typeof each === "number") &&
    strides.every((stride) => typeof stride === "number" && stride > 0)
  );
}

export const never = (): boolean => false;
