// What is known about the offsets and sizes of tiles.
import { substituteInputs } from "../../dialects/affine/applied-map.ts";
import * as affine from "../../dialects/affine/ops.ts";
import {
  AffineConstant,
  AffineSymbol,
  greatestCommonDivisor,
  index,
  knownDivisor,
  type Operation,
  producer,
  type Value,
} from "../../dialects/kit.ts";
import * as scf from "../../dialects/scf/ops.ts";
import { constantOfMixed, type Mixed } from "../../dialects/shared/mixed.ts";

/** Where the tiles along one dimension may lie. */
export interface Grid {
  /** Divides every offset. It is 0 if they are all 0. */
  readonly multiple: number;
  /** No size is greater. */
  readonly bound: number;
}

/** The bounds of an `scf.for` over indices or an `scf.forall`, in the order of its induction variables. */
export function dimensionsOf(loop: Operation | undefined): scf.Dimension[] | undefined {
  const forall = scf.Forall.match(loop);
  if (forall) return scf.forallDimensions(forall);
  const counted = scf.For.match(loop);
  if (!counted?.step.is(index)) return undefined;
  return [{ lower: counted.lowerBound.as(index), upper: counted.upperBound.as(index), step: counted.step }];
}

function divisorOfLeaf(value: Value): bigint {
  const dimension = value.definingOp ? undefined : dimensionsOf(value.block?.parentOp)?.[value.index];
  return dimension ? greatestCommonDivisor(divisorOf(dimension.lower), divisorOf(dimension.step)) : 1n;
}

function divisorOf(offset: Mixed): bigint {
  if (typeof offset === "number") return BigInt(Math.abs(offset));
  const known = constantOfMixed(offset);
  if (known !== undefined) return divisorOf(known);
  const apply = producer(offset, affine.Apply);
  if (!apply) return divisorOfLeaf(offset);
  const { map, operands } = affine.composeOperands({ map: apply.map, operands: apply.mapOperands });
  const multiples = operands.map((operand, i) => AffineSymbol.get(i).mul(divisorOfLeaf(operand)));
  return knownDivisor(substituteInputs(map, multiples)[0]);
}

/** The least constant that `size` is known not to pass, or infinity. */
export function boundOf(size: Mixed): number {
  const known = constantOfMixed(size);
  if (known !== undefined || typeof size === "number") return known ?? Infinity;
  const limits = producer(size, affine.Min)?.map.results ?? [];
  return Math.min(...limits.map((limit) => (limit instanceof AffineConstant ? Number(limit.value) : Infinity)));
}

export const gridOf = (offset: Mixed, size: Mixed): Grid => ({
  multiple: Number(divisorOf(offset)),
  bound: boundOf(size),
});

/** A size that was clamped at zero belongs to a tile that may lie past the end. */
export const mayBeEmpty = (size: Mixed): boolean =>
  typeof size !== "number" && producer(size, affine.Max) !== undefined;

/** A size that was cut off at the end of a loop is positive. Of any other, only that it is not negative is known. */
export function leastOf(size: Mixed): bigint {
  const known = constantOfMixed(size);
  return BigInt(known ?? (typeof size !== "number" && producer(size, affine.Min) ? 1 : 0));
}
