import {
  anyVector,
  type Builder,
  MemRefType,
  type Operation,
  rankedMemRef,
  type Value,
  type VectorType,
} from "../../../dialects/kit.ts";
import * as memref from "../../../dialects/memref/ops.ts";
import { buildFor } from "../../../dialects/scf/builders.ts";
import { broadcast, TransferRead, TransferWrite, TypeCast, type Vector } from "../../../dialects/vector/ops.ts";
import { canUnroll, innerType } from "../building.ts";
import { type Access, accessOf, type Read, type Write } from "../transfers.ts";
import { continuing, type Index, ifRowAccessed, rowAccess, splitsMask, writtenSoFar } from "./rows.ts";

// A loop cannot take a row of a vector by its counter, so the vector and its mask pass through buffers on the stack.

/** A vector in a buffer. */
class Slot {
  constructor(
    private readonly buffer: Value<MemRefType>,
    private readonly indices: readonly Index[] = [],
  ) {}

  get type(): VectorType {
    return this.buffer.type.element as VectorType;
  }

  load(b: Builder): Vector {
    return b.create(memref.Load, { memref: this.buffer, indices: this.indices }).as(anyVector);
  }

  store(b: Builder, value: Vector): readonly Value[] {
    return b.createOp(memref.Store, { value, memref: this.buffer, indices: this.indices }).op.results;
  }

  /** Gives the slot of each row of the vector. */
  rows(b: Builder): (row: Index) => Slot {
    const result = MemRefType.get([...this.buffer.type.shape, this.type.shape[0]], innerType(this.type));
    const buffer = b.create(TypeCast, { memref: this.buffer, result });
    return (row): Slot => new Slot(buffer, [...this.indices, row]);
  }
}

/** A transfer between its base and a slot. */
interface Staged {
  readonly access: Access;
  readonly data: Slot;
  readonly mask: Slot | undefined;
}

/** What a read and a write do differently. Each gives the tensor that it leaves, if it writes one. */
interface Direction {
  carried(access: Access): readonly Value[];
  /** `access` loads the mask, if there is one. */
  transfer(b: Builder, access: () => Access, data: Slot): readonly Value[];
  skip(b: Builder, data: Slot): void;
}

function loopOverRows(
  b: Builder,
  { access, data, mask }: Staged,
  rank: number,
  direction: Direction,
): readonly Value[] {
  const dataAt = data.rows(b);
  const maskAt = splitsMask(access) ? mask?.rows(b) : undefined;
  return buildFor(b, { upper: data.type.shape[0] }, direction.carried(access), (body, row, carried) => {
    const rowData = dataAt(row);
    const accessed = (b: Builder): readonly Value[] => {
      const place = continuing(rowAccess(b, access, row), carried);
      const rowMask = maskAt?.(row) ?? (place.mask && mask);
      const maskedPlace = (): Access => ({ ...place, mask: rowMask?.load(b) });
      if (rowData.type.rank <= rank || !canUnroll(rowData.type)) return direction.transfer(b, maskedPlace, rowData);
      return loopOverRows(b, { access: maskedPlace(), data: rowData, mask: rowMask }, rank, direction);
    };
    return ifRowAccessed(body, access, row, accessed, (b) => {
      direction.skip(b, rowData);
      return carried;
    });
  });
}

/** The op whose end frees what `op` allocates on the stack. */
export const allocationScopeOf = (op: Operation): Operation | undefined =>
  op.findParent((parent) => parent.has("allocationScope"));

function stage(b: Builder, transfer: Read | Write, type: VectorType, scope: Operation): Staged {
  const entry = b.atStart(scope.regions.find((region) => region.contains(b.block))?.entry ?? b.block);
  const slotFor = (held: VectorType): Slot =>
    new Slot(
      entry
        .create(memref.Alloca, { dynamicSizes: [], symbolOperands: [], memref: MemRefType.get([], held) })
        .as(rankedMemRef),
    );
  const data = slotFor(type);
  if (!transfer.mask) return { access: accessOf(transfer), data, mask: undefined };
  const mask = slotFor(transfer.mask.type);
  mask.store(b, transfer.mask);
  return { access: { ...accessOf(transfer), mask: mask.load(b) }, data, mask };
}

/** Loops that do `read` by reads of `rank` dimensions, with their buffers at the start of `scope`. */
export function readInLoops(b: Builder, read: Read, rank: number, scope: Operation): Vector {
  const { padding } = read;
  const staged = stage(b, read, read.vector.type, scope);
  loopOverRows(b, staged, rank, {
    carried: () => [],
    transfer: (b, access, data) => data.store(b, b.create(TransferRead, { ...access(), padding, vector: data.type })),
    skip: (b, data) => data.store(b, broadcast(b, padding, data.type)),
  });
  return staged.data.load(b);
}

/** The same for a write. Gives its results. */
export function writeInLoops(b: Builder, write: Write, rank: number, scope: Operation): readonly Value[] {
  const staged = stage(b, write, write.valueToStore.type, scope);
  staged.data.store(b, write.valueToStore);
  return loopOverRows(b, staged, rank, {
    carried: writtenSoFar,
    transfer: (b, access, data) => b.createOp(TransferWrite, { valueToStore: data.load(b), ...access() }).op.results,
    skip: () => undefined,
  });
}
