import type { Operation, Value, VectorType } from "../../dialects/kit.ts";
import * as vector from "../../dialects/vector/ops.ts";
import { baseDimsOf } from "../../dialects/vector/transfer-map.ts";
import { type Memory, WORLD } from "../affine/dependences/aliasing.ts";
import { ValueBounds } from "../analysis/value-bounds.ts";
import { isBuffer } from "../buffers/aliasing.ts";

/** A transfer on a buffer, with the vector that it reads or writes. */
export interface BufferTransfer extends vector.Transfer {
  readonly value: Value<VectorType>;
  readonly isWrite: boolean;
}

export function transferOf(op: Operation): BufferTransfer | undefined {
  const read = vector.TransferRead.match(op);
  const write = vector.TransferWrite.match(op);
  const view = read ?? write;
  const value = read?.vector ?? write?.valueToStore;
  if (!view || !value || !isBuffer(view.base)) return undefined;
  const { base, indices, mask, permutation_map, in_bounds } = view;
  return { op, base, indices, mask, permutation_map, in_bounds, value, isWrite: write !== undefined };
}

/** What one op does to one buffer. Freeing it counts as writing. */
export interface Access {
  readonly op: Operation;
  readonly memory: Memory;
  readonly isWrite: boolean;
}

/** Those of `root` and the ops in it. An op whose effects are not stated may write its operands, and all that others can reach. */
export function accessesIn(root: Operation): Access[] {
  const accesses: Access[] = [];
  root.walk((op) => {
    const { recursiveEffects, noMemoryEffect } = op.def.is;
    const effects = op.ask("effects") ?? (recursiveEffects || noMemoryEffect ? [] : undefined);
    for (const { kind, on } of effects ?? [])
      if (kind !== "allocate") accesses.push({ op, memory: on ?? WORLD, isWrite: kind !== "read" });
    if (effects) return;
    for (const memory of [...op.operands.filter(isBuffer), WORLD] as const)
      accesses.push({ op, memory, isWrite: true });
  });
  return accesses;
}

/** Whether both move the same lanes of the same elements. */
export function isSamePlace(a: BufferTransfer, b: BufferTransfer): boolean {
  return (
    a.base === b.base &&
    a.value.type === b.value.type &&
    a.permutation_map === b.permutation_map &&
    a.mask === b.mask &&
    a.indices.every((index, dim) => index === b.indices[dim])
  );
}

/** Whether each lane is an element of the buffer, and none is padding. */
export const isWhole = ({ mask, in_bounds }: BufferTransfer): boolean => !mask && !in_bounds.includes(false);

/** How many elements it spans along a dimension of the buffer, if that is known. */
function extentOf({ permutation_map, value: { type } }: BufferTransfer, dim: number): number | undefined {
  const lanes = baseDimsOf(permutation_map).indexOf(dim);
  if (lanes < 0) return 1;
  return type.scalable[lanes] ? undefined : type.shape[lanes];
}

/** Whether two transfers are on one buffer, and sure to have no element in common. */
export function areDisjoint(a: BufferTransfer, b: BufferTransfer): boolean {
  if (a.base !== b.base) return false;
  const bounds = new ValueBounds();
  const endsBefore = (first: BufferTransfer, second: BufferTransfer, dim: number): boolean => {
    const extent = extentOf(first, dim);
    return extent !== undefined && bounds.provesAtMost(bounds.of(first.indices[dim]).plus(extent), second.indices[dim]);
  };
  return a.indices.some((index, dim) => index !== b.indices[dim] && (endsBefore(a, b, dim) || endsBefore(b, a, dim)));
}
