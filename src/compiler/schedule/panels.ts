import { type DenseElementsAttr, elementBytes } from "../../dialects/kit.ts";
import type { DeferredBytes } from "../../runtime/deferred-bytes.ts";

// The loops that move weights into their packed order. They touch every weight, so they are plain and typed.

/** A number for each element of a matrix, as the sum of one for its column and one for its step. */
export interface Grid {
  readonly columns: Int32Array;
  readonly steps: Int32Array;
}

/** `(word >> shifts) & mask`, where the mask fits in a byte. */
export interface BitField {
  readonly shifts: Grid;
  readonly mask: number;
}

/** Steps that are copied together, so that both sides stay in the cache: more where they lie side by side. */
const [STEP_BLOCK, CONTIGUOUS_STEP_BLOCK] = [32, 512];
/** A part fits in the second-level cache, unless that would leave it too few columns to use what each row fetches. */
const [PART_BYTES, MIN_PART_COLUMNS] = [1 << 19, 128];

/**
 * The elements of a constant at `addresses`, or a byte for a `field` of each, in panels of `width` columns that each have
 * all their steps in a row. Columns past the end are zero. Short calls let the engine optimize the loops at once.
 */
export class Panels implements DeferredBytes {
  readonly length: number;
  readonly partBytes: number;
  /** Weights lie at any offset in their file, where only a DataView can read words. */
  private readonly from: DataView;
  private readonly size: number;
  private readonly columnBytes: number;

  constructor(
    { bytes, type }: DenseElementsAttr,
    private readonly addresses: Grid,
    private readonly width: number,
    private readonly field?: BitField,
  ) {
    this.from = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
    this.size = elementBytes(type.element);
    this.columnBytes = addresses.steps.length * (field ? 1 : this.size);
    const panelBytes = (columns: number): number => Math.ceil(columns / width) * width * this.columnBytes;
    this.length = panelBytes(addresses.columns.length);
    this.partBytes = panelBytes(Math.max(PART_BYTES / this.columnBytes, MIN_PART_COLUMNS));
  }

  write(target: Uint8Array, offset: number): void {
    const { width, field, size, columnBytes } = this;
    const { columns, steps } = this.addresses;
    const words = new Int32Array(target.buffer, target.byteOffset, Math.floor(target.length / 4));
    const [first, count] = [offset / columnBytes, target.length / columnBytes];
    const end = Math.min(first + count, columns.length);
    if (end < first + count) target.fill(0, (count - width) * columnBytes);
    const block = steps[1] - steps[0] <= 1 ? CONTIGUOUS_STEP_BLOCK : STEP_BLOCK;
    for (let step = 0; step < steps.length; step += block) {
      const last = Math.min(step + block, steps.length);
      for (let column = first; column < end; ) {
        const lane = column % width;
        const at = (column - lane - first) * steps.length + lane;
        const isFour = size === 4 && !field && lane + 4 <= width && column + 4 <= end;
        if (isFour) this.copyFourColumns(words, at, column, step, last);
        else if (field) this.copyFields(field, target, at, column, step, last);
        else this.copyBytes(target, at, column, step, last);
        column += isFour ? 4 : 1;
      }
    }
  }

  private copyFourColumns(words: Int32Array, at: number, column: number, firstStep: number, lastStep: number): void {
    const { from, width } = this;
    const { columns, steps } = this.addresses;
    const a = columns[column] << 2;
    const b = columns[column + 1] << 2;
    const c = columns[column + 2] << 2;
    const d = columns[column + 3] << 2;
    for (let step = firstStep, to = at + step * width; step < lastStep; step++, to = (to + width) | 0) {
      const row = steps[step] << 2;
      words[to] = from.getInt32((a + row) >>> 0, true);
      words[(to + 1) | 0] = from.getInt32((b + row) >>> 0, true);
      words[(to + 2) | 0] = from.getInt32((c + row) >>> 0, true);
      words[(to + 3) | 0] = from.getInt32((d + row) >>> 0, true);
    }
  }

  private copyBytes(bytes: Uint8Array, at: number, column: number, firstStep: number, lastStep: number): void {
    const { from, size, width } = this;
    const { columns, steps } = this.addresses;
    for (let step = firstStep; step < lastStep; step++)
      for (let byte = 0; byte < size; byte++)
        bytes[(at + step * width) * size + byte] = from.getUint8((columns[column] + steps[step]) * size + byte);
  }

  private copyFields(
    { shifts, mask }: BitField,
    bytes: Uint8Array,
    at: number,
    column: number,
    firstStep: number,
    lastStep: number,
  ): void {
    const { from, size, width } = this;
    const { steps } = this.addresses;
    const [start, shift] = [this.addresses.columns[column], shifts.columns[column]];
    for (let step = firstStep; step < lastStep; step++) {
      const source = (start + steps[step]) * size;
      const word =
        size === 1 ? from.getUint8(source) : size === 2 ? from.getUint16(source, true) : from.getInt32(source, true);
      bytes[at + step * width] = (word >>> (shift + shifts.steps[step])) & mask;
    }
  }
}

export function holdsNibbles(bytes: Uint8Array): boolean {
  for (let i = 0; i < bytes.length; i++) if (bytes[i] > 15) return false;
  return true;
}

/** Each pair of vectors becomes one, with the first in the low four bits. */
export function intoNibbles(bytes: Uint8Array, lanes: number): Uint8Array {
  const packed = new Uint8Array(bytes.length / 2);
  for (let at = 0; at < packed.length; at += lanes)
    for (let lane = 0; lane < lanes; lane++)
      packed[at + lane] = bytes[2 * at + lane] | (bytes[2 * at + lanes + lane] << 4);
  return packed;
}
