import {
  constantInt,
  constantNumber,
  invertPermutation,
  type Operation,
  producer,
  RankedType,
  type Rule,
  range,
  rankedTensor,
  rule,
  ruleForAny,
  sameItems,
  type VectorType,
  type ViewOf,
} from "../kit.ts";
import { sameMixed } from "../shared/mixed.ts";
import { hasUnitStrides, hasZeroOffsets, sliceFields, sliceOf } from "../shared/slices.ts";
import { ExtractSlice, InsertSlice, moreStaticSource } from "../tensor/ops.ts";
import { isMasked } from "./maskable.ts";
import { broadcast, permuted, type Transfer, TransferRead, TransferWrite, Transpose } from "./ops.ts";
import { uniformMask } from "./producers.ts";
import { type Dim, dimsOf, sameDims, UNIT, vectorType } from "./shapes.ts";
import { BROADCAST, baseDimsOf } from "./transfer-map.ts";

type Read = ViewOf<typeof TransferRead>;
type Write = ViewOf<typeof TransferWrite>;
type Either = Read | Write;

const TRANSFERS = [TransferRead, TransferWrite];
const viewOf = (op: Operation): Either => TransferRead.match(op) ?? TransferWrite.view(op);
const vectorOf = (transfer: Either): VectorType =>
  ("vector" in transfer ? transfer.vector : transfer.valueToStore).type;

const isUnmasked = ({ op, mask }: Transfer): boolean => !mask && !isMasked(op);
const isInBounds = ({ in_bounds }: Transfer): boolean => !in_bounds.includes(false);
const startsAtOrigin = ({ indices }: Transfer): boolean => indices.every((start) => constantInt(start) === 0n);

/** Whether both pair the same lanes with the same indices. */
const samePlaces = (a: Either, b: Either): boolean =>
  vectorOf(a) === vectorOf(b) && a.permutation_map === b.permutation_map && sameItems(a.indices, b.indices);

/** How far the transfer reaches along each dimension of its base. */
function extentsOf(transfer: Either): Dim[] {
  const [baseDims, dims] = [baseDimsOf(transfer.permutation_map), dimsOf(vectorOf(transfer))];
  return transfer.indices.map((_, dim) => dims[baseDims.indexOf(dim)] ?? UNIT);
}

function areDisjoint(a: Either, b: Either): boolean {
  if (vectorOf(a) !== vectorOf(b)) return false;
  const [extentsA, extentsB] = [extentsOf(a), extentsOf(b)];
  return a.indices.some((start, dim) => {
    const [startA, startB] = [constantInt(start), constantInt(b.indices[dim])];
    if (startA === undefined || startB === undefined) return false;
    const [gap, lower] = startA < startB ? [startB - startA, extentsA[dim]] : [startA - startB, extentsB[dim]];
    return !lower.scalable && gap >= lower.size;
  });
}

/** Whether the vector is exactly as large as a static base. */
const spansBase = (transfer: Either): boolean => {
  const { type } = transfer.base;
  const sizes = type instanceof RankedType ? type.shape.map((size) => ({ size, scalable: false })) : [];
  return startsAtOrigin(transfer) && sameDims(extentsOf(transfer), sizes);
};

/** Whether `read` gets back all that `write` stored. Lanes that its mask leaves off must hold the padding anyway. */
function readsBack(read: Read, write: Write): boolean {
  if (!isInBounds(write) || !samePlaces(read, write)) return false;
  // A write that breaks its promise gives poison, past whose end a read would still find its padding.
  if (!read.mask) return !write.mask && isInBounds(read);
  const splat = constantNumber(write.valueToStore);
  return (!write.mask || write.mask === read.mask) && splat !== undefined && splat === constantNumber(read.padding);
}

/** read(write(v, t, i), i) -> v, looking past writes that lie elsewhere */
const readAfterWrite = rule("vector-read-after-write", TransferRead, {
  match(read) {
    if (isMasked(read.op)) return undefined;
    for (let write = producer(read.base, TransferWrite); write; write = producer(write.base, TransferWrite)) {
      if (readsBack(read, write)) return write.valueToStore;
      if (!areDisjoint(read, write)) break;
    }
    return undefined;
  },
  build: (vector) => vector,
});

/** write(read(t, i), t, i) -> t, and write(read(t), u) -> t where both span the whole tensor */
const writeAfterRead = rule("vector-write-after-read", TransferWrite, {
  match(write) {
    const read = producer(write.valueToStore, TransferRead);
    if (!read || read.base.type !== write.result?.type || !isUnmasked(read) || !isUnmasked(write)) return undefined;
    const copiesAll = read.permutation_map === write.permutation_map && spansBase(read) && spansBase(write);
    return (copiesAll || (read.base === write.base && samePlaces(read, write))) && read.base;
  },
  rewrite: (tensor, _, { op }) => op.replaceWith([tensor]),
});

/** transfer(t, constants) -> transfer(t, constants) {in_bounds}, for the dimensions that fit */
const inferInBounds = ruleForAny("vector-transfer-in-bounds", TRANSFERS, {
  match(op) {
    const transfer = viewOf(op);
    const { base, indices, in_bounds, permutation_map } = transfer;
    if (isInBounds(transfer) || !(base.type instanceof RankedType)) return undefined;
    const [baseDims, dims, { shape }] = [baseDimsOf(permutation_map), dimsOf(vectorOf(transfer)), base.type];
    const fits = baseDims.map((dim, i) => {
      const start = constantInt(indices[dim]);
      return (
        in_bounds[i] ||
        (start !== undefined && !dims[i].scalable && Number(start) + dims[i].size <= shape[dim] && shape[dim] >= 0)
      );
    });
    // Broadcast dimensions count as in bounds once all others are.
    const updated = fits.every((holds, i) => holds || baseDims[i] === BROADCAST) ? fits.map(() => true) : fits;
    return !sameItems(updated, in_bounds) && updated;
  },
  rewrite: (in_bounds, _, op) => op.def.update(op, { in_bounds }),
});

/** transfer(t, true) -> transfer(t) */
const dropFullMask = ruleForAny("vector-transfer-full-mask", TRANSFERS, {
  match(op) {
    const { mask } = viewOf(op);
    return mask && uniformMask(mask);
  },
  rewrite: (_, _b, op) => op.def.update(op, { mask: undefined }),
});

/** read(tensor.cast(t)) -> read(t) */
const readOfCast = rule("vector-read-of-tensor-cast", TransferRead, {
  match: ({ base }) => moreStaticSource(base),
  rewrite: (base, _, { op }) => TransferRead.update(op, { base }),
});

/** read(write(v, t, i), i) -> transpose(broadcast(v)), where both touch the same elements */
const readRearranged = rule("vector-read-after-write-rearranged", TransferRead, {
  match(read) {
    const write = producer(read.base, TransferWrite);
    if (!write || ![read, write].every((each) => isUnmasked(each) && isInBounds(each))) return undefined;
    if (!sameItems(read.indices, write.indices) || !sameDims(extentsOf(read), extentsOf(write))) return undefined;
    const [readDims, writtenDims] = [read, write].map(({ permutation_map }) => baseDimsOf(permutation_map));
    const holdsScalars = read.base.type.element === read.vector.type.element;
    if (!holdsScalars || write.valueToStore.type.element !== read.vector.type.element) return undefined;
    const kept = writtenDims.map((dim) => readDims.indexOf(dim));
    const repeated = range(readDims.length).filter((i) => !kept.includes(i));
    return !kept.includes(-1) && { written: write.valueToStore, order: [...repeated, ...kept] };
  },
  build({ written, order }, b, { vector: { type } }) {
    const vector = broadcast(b, written, vectorType(permuted(dimsOf(type), order), type.element));
    return b.create(Transpose, { vector, permutation: invertPermutation(order) });
  },
});

/** write(v, write(w, t, i), i) -> write(v, t, i), looking past writes that lie elsewhere */
const overwrittenWrite = rule("vector-write-after-write", TransferWrite, {
  match(last) {
    if (isMasked(last.op)) return undefined;
    for (let later = last, write = producer(last.base, TransferWrite); write; ) {
      if (samePlaces(last, write) && last.mask === write.mask) return { later, base: write.base };
      if (!areDisjoint(last, write) || !write.result?.hasOneUse) break;
      [later, write] = [write, producer(write.base, TransferWrite)];
    }
    return undefined;
  },
  rewrite: ({ later, base }) => TransferWrite.update(later.op, { base }),
});

/** insert_slice(extract_slice(write(v, t)), u) -> insert_slice(write(v, extract_slice(u)), u), where v fills t */
const writeIntoSlice = rule("vector-write-into-slice", InsertSlice, {
  match(insert) {
    const extract = producer(insert.source, ExtractSlice);
    const write = producer(extract?.source, TransferWrite);
    if (!extract || !write?.result?.hasOneUse || !insert.source.hasOneUse || write.mask || !spansBase(write))
      return undefined;
    const [taken, given] = [sliceOf(extract), sliceOf(insert)];
    const ranks = [write.in_bounds.length, taken.sizes.length, given.sizes.length];
    const isAligned = hasZeroOffsets(taken) && hasUnitStrides(taken) && hasUnitStrides(given);
    return (
      isAligned &&
      ranks.every((rank) => rank === insert.source.type.rank) &&
      taken.sizes.every((size, dim) => sameMixed(size, given.sizes[dim])) &&
      write
    );
  },
  rewrite({ valueToStore, indices, permutation_map, in_bounds }, b, insert) {
    const base = b.create(ExtractSlice, {
      source: insert.dest,
      ...sliceFields(sliceOf(insert)),
      result: insert.source.type,
    });
    const fields = { valueToStore, base, indices, permutation_map, in_bounds: in_bounds.map(() => false) };
    InsertSlice.update(insert.op, { source: b.createOp(TransferWrite, fields).op.result.as(rankedTensor) });
  },
});

export const transferRules: readonly Rule[] = [
  readAfterWrite,
  writeAfterRead,
  inferInBounds,
  dropFullMask,
  readOfCast,
  readRearranged,
  overwrittenWrite,
  writeIntoSlice,
];
