import { AndI } from "../../dialects/arith/ops.ts";
import { anyVector, type Builder, type Rule } from "../../dialects/kit.ts";
import { isMasked } from "../../dialects/vector/maskable.ts";
import { Gather, Mask, TransferRead, TransferWrite, type Vector } from "../../dialects/vector/ops.ts";
import { uniformMask } from "../../dialects/vector/producers.ts";
import { maskableRule } from "./building.ts";
import { readLike, writeLike } from "./transfers.ts";

/** The lanes that both masks leave on. */
export function bothMasks(b: Builder, first: Vector | undefined, second: Vector | undefined): Vector | undefined {
  if (!first || !second || uniformMask(second)) return first ?? second;
  return b.create(AndI, { lhs: first, rhs: second }).as(anyVector);
}

/** mask(m) { read(t) } -> read(t, m) */
const maskedRead = maskableRule("vector-mask-into-read", TransferRead, {
  match: ({ op }) => isMasked(op) && !Mask.match(op.parentOp)?.passthru,
  build: (_, b, read, mask) => readLike(b, read, read.vector.type, { mask: bothMasks(b, mask, read.mask) }).vector,
});

/** mask(m) { write(v, t) } -> write(v, t, m) */
const maskedWrite = maskableRule("vector-mask-into-write", TransferWrite, {
  match: ({ op }) => isMasked(op),
  build: (_, b, write, mask) =>
    writeLike(b, write, write.valueToStore, { mask: bothMasks(b, mask, write.mask) }).op.results,
});

/** mask(m) { gather(t, n) } -> gather(t, m & n) */
const maskedGather = maskableRule("vector-mask-into-gather", Gather, {
  match: ({ op }) => isMasked(op),
  build(_, b, gather, outer) {
    const mask = bothMasks(b, outer, gather.mask);
    const copy = b.clone(gather.op);
    Gather.update(copy, { mask });
    return copy.results;
  },
});

/** Move the mask of a `vector.mask` into the memory access that it wraps. */
export const maskedTransferRules: readonly Rule[] = [maskedRead, maskedWrite, maskedGather];
