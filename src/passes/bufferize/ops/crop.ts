import type { Builder, MemRefType, Value } from "../../../dialects/kit.ts";
import * as memref from "../../../dialects/memref/ops.ts";
import type { Mixed } from "../../../dialects/shared/mixed.ts";
import { overlapOf } from "../../tensor/overlap.ts";

type Ranked = Value<MemRefType>;

/** A negative amount of padding crops. */
export function mayCrop(amount: Mixed): boolean {
  return typeof amount === "number" ? amount < 0 : amount.definingOp?.def !== memref.Dim;
}

/** Copies as much of `source` as falls inside `target` when it starts at `offsets`, which may be negative. */
export function copyOverlap(b: Builder, source: Ranked, target: Ranked, offsets: readonly Mixed[]): void {
  const { inSource, inTarget } = overlapOf(b, source, target, offsets);
  b.create(memref.Copy, { source: memref.subview(b, source, inSource), target: memref.subview(b, target, inTarget) });
}
