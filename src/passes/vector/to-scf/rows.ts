import { composedApply } from "../../../dialects/affine/builders.ts";
import { AndI, CmpI, indexValue, MulI } from "../../../dialects/arith/ops.ts";
import {
  AffineDim,
  AffineMap,
  anyInteger,
  type Builder,
  type IndexType,
  index,
  rankedTensor,
  type Value,
} from "../../../dialects/kit.ts";
import { buildIf } from "../../../dialects/scf/builders.ts";
import { extract, VectorScale } from "../../../dialects/vector/ops.ts";
import type { Dim } from "../../../dialects/vector/shapes.ts";
import { BROADCAST, baseDimsOf } from "../../../dialects/vector/transfer-map.ts";
import { type Access, baseSize } from "../transfers.ts";

// A transfer as one smaller transfer for each row, which is an index of its vector's first dimension.

export type Index = Value<IndexType>;

const SUM = AffineMap.get(2, 0, [AffineDim.get(0).add(AffineDim.get(1))]);

const firstDim = ({ permutation_map }: Access): number => baseDimsOf(permutation_map)[0];

/** How many indices `dim` has when the program runs. */
export function lengthOf(b: Builder, { size, scalable }: Dim): Index {
  const least = indexValue(b, size);
  return scalable ? b.create(MulI, { lhs: least, rhs: b.create(VectorScale, {}) }).as(index) : least;
}

/** Whether each row has a part of the mask of its own, which is more than one lane. */
export const splitsMask = (access: Access): boolean =>
  firstDim(access) !== BROADCAST && (access.mask?.type.rank ?? 0) > 1;

/** Where `row` lies. Its mask is that of all rows for a broadcast dimension, and is otherwise left to the caller. */
export function rowAccess(b: Builder, access: Access, row: Index): Access {
  const { base, indices, mask, permutation_map: map, in_bounds } = access;
  const dim = firstDim(access);
  return {
    base,
    indices: indices.map((start, each) => (each === dim ? composedApply(b, SUM, [start, row]) : start)),
    mask: dim === BROADCAST ? mask : undefined,
    permutation_map: map.withResults(map.results.slice(1)),
    in_bounds: in_bounds.slice(1),
  };
}

/** Whether `row` is inside the base and has its lane of a 1-d mask on. Nothing if it always is. */
function rowCondition(b: Builder, access: Access, row: Index): Value | undefined {
  const { indices, in_bounds, mask } = access;
  const dim = firstDim(access);
  // Where every dimension is broadcast, the mask has one lane, which stands for all.
  if (dim === BROADCAST) return mask && in_bounds.length === 1 ? extract(b, mask, [0]) : undefined;
  const isInside = in_bounds[0]
    ? undefined
    : b.create(CmpI, {
        predicate: "sgt",
        lhs: baseSize(b, access, dim),
        rhs: composedApply(b, SUM, [indices[dim], row]),
      });
  const isOn = mask?.type.rank === 1 ? extract(b, mask, [row]).as(anyInteger) : undefined;
  return isInside && isOn ? b.create(AndI, { lhs: isInside, rhs: isOn }) : (isInside ?? isOn);
}

type Branch = (b: Builder) => readonly Value[];

/** What `accessed` builds where `row` is to be accessed, and what `skipped` builds elsewhere. */
export function ifRowAccessed(
  b: Builder,
  access: Access,
  row: Index,
  accessed: Branch,
  skipped: Branch,
): readonly Value[] {
  const condition = rowCondition(b, access, row);
  return condition ? buildIf(b, condition.as(anyInteger), accessed, skipped) : accessed(b);
}

/** What writes hand on from row to row: the tensor so far, or nothing for a memref. */
export const writtenSoFar = ({ base }: Access): Value[] => (base.is(rankedTensor) ? [base] : []);

export const continuing = (access: Access, [tensor]: readonly Value[]): Access =>
  tensor ? { ...access, base: tensor.as(rankedTensor) } : access;
