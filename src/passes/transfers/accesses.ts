import type { Operation, Value, VectorType } from "../../dialects/kit.ts";
import * as vector from "../../dialects/vector/ops.ts";
import { baseDimsOf } from "../../dialects/vector/transfer-map.ts";
import { type Memory, WORLD } from "../affine/dependences/aliasing.ts";
import type { Linear } from "../analysis/constraints/index.ts";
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
  /** Only a transfer has one. */
  readonly footprint?: Footprint;
}

/** Those of `root` and the ops in it. An op whose effects are not stated may write its operands, and all that others can reach. */
export function accessesIn(root: Operation): Access[] {
  const accesses: Access[] = [];
  root.walk((op) => {
    const { recursiveEffects, noMemoryEffect } = op.def.is;
    const effects = op.ask("effects") ?? (recursiveEffects || noMemoryEffect ? [] : undefined);
    const transfer = transferOf(op);
    const footprint = transfer && footprintOf(transfer);
    for (const { kind, on } of effects ?? [])
      if (kind !== "allocate") accesses.push({ op, memory: on ?? WORLD, isWrite: kind !== "read", footprint });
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

/** The elements that a transfer spans along one dimension of its buffer. */
interface Span {
  /** It starts at the sum of these two. */
  readonly variable: Linear;
  readonly offset: number;
  readonly length: number;
}

function spansOf({ indices, permutation_map, value: { type } }: BufferTransfer): Span[] {
  const dims = baseDimsOf(permutation_map);
  return indices.map((index, dim) => {
    const start = new ValueBounds().of(index);
    const lanes = dims.indexOf(dim);
    const length = type.scalable[lanes] ? Number.POSITIVE_INFINITY : (type.shape[lanes] ?? 1);
    return { variable: start.minus(start.constant), offset: Number(start.constant), length };
  });
}

/** The elements that a transfer may touch. */
export interface Footprint {
  readonly base: Value;
  readonly spans: readonly Span[];
}

export const footprintOf = (transfer: BufferTransfer): Footprint => ({ base: transfer.base, spans: spansOf(transfer) });

/** Whether both are in one buffer, and along some dimension a constant distance keeps them apart. */
export function areDisjoint(a: Footprint, b: Footprint | undefined): boolean {
  const areApart = (first: Span, second: Span): boolean =>
    (first.offset + first.length <= second.offset || second.offset + second.length <= first.offset) &&
    first.variable.minus(second.variable).value === 0n;
  return a.base === b?.base && a.spans.some((span, dim) => areApart(span, b.spans[dim]));
}
