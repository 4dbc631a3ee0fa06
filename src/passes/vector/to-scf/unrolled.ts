import { indexValue } from "../../../dialects/arith/ops.ts";
import { anyVector, type Builder, range, type Value, type VectorType } from "../../../dialects/kit.ts";
import { broadcast, extract, insert, TransferRead, TransferWrite, type Vector } from "../../../dialects/vector/ops.ts";
import { canUnroll, innerType, subvector } from "../building.ts";
import { type Access, accessOf, type Read, type Write } from "../transfers.ts";
import { continuing, ifRowAccessed, rowAccess, splitsMask, writtenSoFar } from "./rows.ts";

/** One transfer of the unrolled ones, with the values that the one before it left. */
interface Piece {
  readonly type: VectorType;
  readonly position: readonly number[];
  readonly carried: readonly Value[];
  /** Extracts the mask, if there is one. */
  access(): Access;
}

function unroll(
  b: Builder,
  whole: Piece,
  rank: number,
  transfer: (b: Builder, piece: Piece) => readonly Value[],
): readonly Value[] {
  if (whole.type.rank <= rank || !canUnroll(whole.type)) return transfer(b, whole);
  const access = whole.access();
  const { mask } = access;
  return range(whole.type.shape[0]).reduce((carried, i) => {
    const row = indexValue(b, i);
    const accessed = (b: Builder): readonly Value[] => {
      const place = rowAccess(b, access, row);
      const piece: Piece = {
        type: innerType(whole.type),
        position: [...whole.position, i],
        carried,
        access: () => (mask && splitsMask(access) ? { ...place, mask: subvector(b, mask, [i]) } : place),
      };
      return unroll(b, piece, rank, transfer);
    };
    return ifRowAccessed(b, access, row, accessed, () => carried);
  }, whole.carried);
}

/** `read` as one read of `rank` dimensions for each position in the others. */
export function readUnrolled(b: Builder, read: Read, rank: number): Vector {
  const {
    padding,
    vector: { type },
  } = read;
  const whole: Piece = { type, position: [], carried: [broadcast(b, padding, type)], access: () => accessOf(read) };
  const [result] = unroll(b, whole, rank, (b, { type, position, carried, access }) => {
    const part = b.create(TransferRead, { ...access(), padding, vector: type });
    return [insert(b, type.rank === 0 ? extract(b, part, []) : part, carried[0].as(anyVector), position)];
  });
  return result.as(anyVector);
}

/** The same for a write. Gives its results. */
export function writeUnrolled(b: Builder, write: Write, rank: number): readonly Value[] {
  const { valueToStore: stored } = write;
  const whole: Piece = { type: stored.type, position: [], carried: writtenSoFar(write), access: () => accessOf(write) };
  return unroll(b, whole, rank, (b, { type, position, carried, access }) => {
    const part = extract(b, stored, position);
    const valueToStore = part.is(anyVector) ? part : broadcast(b, part, type);
    return b.createOp(TransferWrite, { valueToStore, ...continuing(access(), carried) }).op.results;
  });
}
