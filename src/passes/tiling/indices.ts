// What is known about the offsets and sizes of tiles.
import { substituteInputs } from "../../dialects/affine/applied-map.ts";
import * as affine from "../../dialects/affine/ops.ts";
import {
  AffineConstant,
  AffineSymbol,
  constantInt,
  greatestCommonDivisor,
  knownDivisor,
  producer,
  type Value,
} from "../../dialects/kit.ts";
import { constantOfMixed, type Mixed } from "../../dialects/shared/mixed.ts";
import { type Bound, inductionOf } from "../analysis/induction.ts";

/** Where the tiles along one dimension may lie. */
export interface Grid {
  /** Divides every offset. It is 0 if they are all 0. */
  readonly multiple: number;
  /** No size is greater. */
  readonly bound: number;
}

function divisorOfLeaf(value: Value): bigint {
  const loop = inductionOf(value);
  return loop ? greatestCommonDivisor(divisorOf(loop.lower), divisorOf(loop.step)) : 1n;
}

function divisorOf(offset: Bound): bigint {
  if (typeof offset === "number") return BigInt(Math.abs(offset));
  const known = constantInt(offset);
  if (known !== undefined) return greatestCommonDivisor(known, 0n);
  const apply = producer(offset, affine.Apply);
  if (!apply) return divisorOfLeaf(offset);
  const { map, operands } = affine.composeOperands({ map: apply.map, operands: apply.mapOperands });
  const multiples = operands.map((operand, i) => AffineSymbol.get(i).mul(divisorOfLeaf(operand)));
  return knownDivisor(substituteInputs(map, multiples)[0]);
}

/** The least constant that `size` is known not to pass, or infinity. */
function boundOf(size: Mixed): number {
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
