import { indexValue, MaxSI, MinSI, SubI } from "../../dialects/arith/ops.ts";
import { type Builder, index, type Value } from "../../dialects/kit.ts";
import { sizeOf } from "../../dialects/linalg/ops.ts";
import type { Mixed } from "../../dialects/shared/mixed.ts";
import { leadingSlice, type Slice } from "../../dialects/shared/slices.ts";

/** The part of `source` that falls inside `target` when it starts at `offsets`, which may be negative, and where it falls. */
export function overlapOf(
  b: Builder,
  source: Value,
  target: Value,
  offsets: readonly Mixed[],
): { inSource: Slice; inTarget: Slice } {
  const apply = (def: typeof MaxSI, lhs: Mixed, rhs: Mixed): Mixed =>
    b.create(def, { lhs: indexValue(b, lhs), rhs: indexValue(b, rhs) }).as(index);
  const minus = (lhs: Mixed, rhs: Mixed): Mixed =>
    b.create(SubI, { lhs: indexValue(b, lhs), rhs: indexValue(b, rhs) }).as(index);
  const dims = offsets.map((offset, dim) => {
    const available = sizeOf(b, source, dim);
    const room = sizeOf(b, target, dim);
    const from = apply(MinSI, apply(MaxSI, minus(0, offset), 0), available);
    const to = apply(MinSI, apply(MaxSI, offset, 0), room);
    return { from, to, size: apply(MinSI, minus(available, from), minus(room, to)) };
  });
  const slice = leadingSlice(dims.map(({ size }) => size));
  return {
    inSource: { ...slice, offsets: dims.map(({ from }) => from) },
    inTarget: { ...slice, offsets: dims.map(({ to }) => to) },
  };
}
