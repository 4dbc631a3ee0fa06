import { type Builder, invertPermutation, type Rule, range, rule } from "../../dialects/kit.ts";
import { isMasked } from "../../dialects/vector/maskable.ts";
import {
  broadcast,
  permuted,
  type Transfer,
  TransferRead,
  TransferWrite,
  type Vector,
} from "../../dialects/vector/ops.ts";
import { dimsOf, UNIT, vectorType } from "../../dialects/vector/shapes.ts";
import { BROADCAST, baseDimsOf } from "../../dialects/vector/transfer-map.ts";
import { innerType, isIdentityOrder, transposed } from "./building.ts";
import { followsLastDims, holdsScalars, mapAlong, type Read, readLike, type Write, writeLike } from "./transfers.ts";

const isPlain = (transfer: Transfer): boolean => !isMasked(transfer.op) && holdsScalars(transfer);

/**
 * The order of the vector's dimensions in which they follow the base's last ones, if it is another than they have.
 * Broadcast dimensions fill the gaps.
 */
function memoryOrder({ permutation_map: map }: Transfer): number[] | undefined {
  const baseDims = baseDimsOf(map);
  const skipped = map.dimCount - baseDims.length;
  if (baseDims.some((dim) => dim !== BROADCAST && dim < skipped)) return undefined;
  const fillers = range(baseDims.length).filter((dim) => baseDims[dim] === BROADCAST);
  const order = baseDims.map((_, place) => {
    const own = skipped + place < 0 ? -1 : baseDims.indexOf(skipped + place);
    return own >= 0 ? own : (fillers.shift() as number);
  });
  return isIdentityOrder(order) ? undefined : order;
}

/** A mask is in the base's order already, and stays as it is. */
const reordered = (transfer: Transfer, order: readonly number[]): Pick<Transfer, "permutation_map" | "in_bounds"> => ({
  permutation_map: transfer.permutation_map.withResults(permuted(transfer.permutation_map.results, order)),
  in_bounds: permuted(transfer.in_bounds, order),
});

/** Replaces the transfer by a transpose and a transfer whose vector has its dimensions in `order`. */
export function reorderTransfer(order: readonly number[], b: Builder, transfer: Read | Write): void {
  const access = reordered(transfer, order);
  if ("vector" in transfer) {
    const { type } = transfer.vector;
    const { vector } = readLike(b, transfer, vectorType(permuted(dimsOf(type), order), type.element), access);
    transfer.op.replaceWith([transposed(b, vector, invertPermutation(order))]);
  } else {
    transfer.op.replaceWith(writeLike(b, transfer, transposed(b, transfer.valueToStore, order), access).op.results);
  }
}

/** read(m) along (d1, d0) -> transpose(read(m)) */
const readInOrder = rule("vector-read-then-transpose", TransferRead, {
  match: (read) => isPlain(read) && memoryOrder(read),
  rewrite: reorderTransfer,
});

/** write(v, m) along (d1, d0) -> write(transpose(v), m) */
const writeInOrder = rule("vector-transpose-then-write", TransferWrite, {
  match: (write) => isPlain(write) && memoryOrder(write),
  rewrite: reorderTransfer,
});

/** read(m) along (0, d1) -> broadcast(read(m) along (d1)) */
const readOnce = rule("vector-read-then-broadcast", TransferRead, {
  match(read) {
    const baseDims = baseDimsOf(read.permutation_map);
    const first = baseDims.findIndex((dim) => dim !== BROADCAST);
    const count = first < 0 ? baseDims.length : first;
    const permutation_map = mapAlong(read, baseDims.slice(count));
    return isPlain(read) && count > 0 && followsLastDims(permutation_map) && { count, permutation_map };
  },
  build({ count, permutation_map }, b, read) {
    const { type } = read.vector;
    const once = readLike(b, read, innerType(type, count), { permutation_map, in_bounds: read.in_bounds.slice(count) });
    return broadcast(b, once.vector, type);
  },
});

/** write(v, m) along (d0) of two -> write(broadcast(v), m) along (d1, d0), which can then be put in order */
const writeAllInnerDims = rule("vector-write-skipped-dims", TransferWrite, {
  match(write) {
    const baseDims = baseDimsOf(write.permutation_map);
    const outermost = Math.min(...baseDims);
    const skipped = range(write.indices.length).filter((dim) => dim > outermost && !baseDims.includes(dim));
    return isPlain(write) && skipped.length > 0 && { baseDims, skipped };
  },
  rewrite({ baseDims, skipped }, b, write) {
    const extended = (vector: Vector): Vector =>
      broadcast(b, vector, vectorType([...skipped.map(() => UNIT), ...dimsOf(vector.type)], vector.type.element));
    const ascending = (dims: readonly number[]): number[] => dims.toSorted((x, y) => x - y);
    const maskDims = [...skipped, ...ascending(baseDims)];
    const maskOrder = ascending(maskDims).map((dim) => maskDims.indexOf(dim));
    const wider = writeLike(b, write, extended(write.valueToStore), {
      mask: write.mask && transposed(b, extended(write.mask), maskOrder),
      permutation_map: mapAlong(write, [...skipped, ...baseDims]),
      in_bounds: [...skipped.map(() => true), ...write.in_bounds],
    });
    write.op.replaceWith(wider.op.results);
  },
});

/** Make transfers follow the last dimensions of their base, with transposes and broadcasts as ops of their own. */
export const transferPermutationRules: readonly Rule[] = [readInOrder, writeInOrder, readOnce, writeAllInnerDims];
