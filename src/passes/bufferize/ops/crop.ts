import { indexValue, MaxSI, MinSI, SubI } from "../../../dialects/arith/ops.ts";
import { type Builder, index, type MemRefType, type Value } from "../../../dialects/kit.ts";
import * as memref from "../../../dialects/memref/ops.ts";
import type { Mixed } from "../../../dialects/shared/mixed.ts";
import { leadingSlice } from "../../../dialects/shared/slices.ts";

type Ranked = Value<MemRefType>;

/** A negative amount of padding crops. */
export function mayCrop(amount: Mixed): boolean {
  return typeof amount === "number" ? amount < 0 : amount.definingOp?.def !== memref.Dim;
}

/** Copies as much of `source` as falls inside `target` when it starts at `offsets`, which may be negative. */
export function copyOverlap(b: Builder, source: Ranked, target: Ranked, offsets: readonly Mixed[]): void {
  const apply = (def: typeof MaxSI, lhs: Mixed, rhs: Mixed): Mixed =>
    b.create(def, { lhs: indexValue(b, lhs), rhs: indexValue(b, rhs) }).as(index);
  const minus = (lhs: Mixed, rhs: Mixed): Mixed =>
    b.create(SubI, { lhs: indexValue(b, lhs), rhs: indexValue(b, rhs) }).as(index);
  const dims = offsets.map((offset, dim) => {
    const available = memref.sizeOf(b, source, dim);
    const room = memref.sizeOf(b, target, dim);
    const from = apply(MinSI, apply(MaxSI, minus(0, offset), 0), available);
    const to = apply(MinSI, apply(MaxSI, offset, 0), room);
    return { from, to, size: apply(MinSI, minus(available, from), minus(room, to)) };
  });
  const slice = leadingSlice(dims.map(({ size }) => size));
  b.create(memref.Copy, {
    source: memref.subview(b, source, { ...slice, offsets: dims.map(({ from }) => from) }),
    target: memref.subview(b, target, { ...slice, offsets: dims.map(({ to }) => to) }),
  });
}
