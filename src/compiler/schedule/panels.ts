import { type DenseElementsAttr, elementBytes } from "../../dialects/kit.ts";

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

/** Steps that are copied together, so that both sides stay in the cache. */
const STEP_BLOCK = 64;

/** Copies a part of one panel at a time. Short calls let the engine optimize the loops at once. */
class PanelCopier {
  readonly bytes: Uint8Array;
  private readonly from: DataView;
  private readonly words: Int32Array;
  private readonly size: number;

  constructor(
    { bytes, type }: DenseElementsAttr,
    private readonly addresses: Grid,
    private readonly width: number,
    private readonly field: BitField | undefined,
  ) {
    this.size = elementBytes(type.element);
    this.bytes = new Uint8Array(
      Math.ceil(addresses.columns.length / width) * width * addresses.steps.length * (field ? 1 : this.size),
    );
    // Weights lie at any offset in their file, where only a DataView can read words.
    this.from = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
    this.words = new Int32Array(this.bytes.buffer, 0, Math.floor(this.bytes.length / 4));
  }

  copy(firstColumn: number, firstStep: number): void {
    const { columns, steps } = this.addresses;
    const count = Math.min(this.width, columns.length - firstColumn);
    const lastStep = Math.min(firstStep + STEP_BLOCK, steps.length);
    const at = firstColumn * steps.length;
    for (let i = 0; i < count; i++)
      if (this.field) this.copyFields(this.field, firstColumn + i, firstStep, lastStep, at + i);
      else if (this.size === 4) this.copyWords(firstColumn + i, firstStep, lastStep, at + i);
      else this.copyBytes(firstColumn + i, firstStep, lastStep, at + i);
  }

  private copyWords(column: number, firstStep: number, lastStep: number, at: number): void {
    const { from, words, width } = this;
    const { steps } = this.addresses;
    const start = this.addresses.columns[column];
    for (let step = firstStep; step < lastStep; step++)
      words[at + step * width] = from.getInt32((start + steps[step]) * 4, true);
  }

  private copyBytes(column: number, firstStep: number, lastStep: number, at: number): void {
    const { from, bytes, size, width } = this;
    const { columns, steps } = this.addresses;
    for (let step = firstStep; step < lastStep; step++)
      for (let byte = 0; byte < size; byte++)
        bytes[(at + step * width) * size + byte] = from.getUint8((columns[column] + steps[step]) * size + byte);
  }

  private copyFields(
    { shifts, mask }: BitField,
    column: number,
    firstStep: number,
    lastStep: number,
    at: number,
  ): void {
    const { from, bytes, size, width } = this;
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

/**
 * The elements of `contents` at `addresses`, or a byte for a `field` of each, in panels of `width` columns that each have
 * all their steps in a row. Columns past the end are zero.
 */
export function intoPanels(contents: DenseElementsAttr, addresses: Grid, width: number, field?: BitField): Uint8Array {
  const copier = new PanelCopier(contents, addresses, width, field);
  for (let step = 0; step < addresses.steps.length; step += STEP_BLOCK)
    for (let column = 0; column < addresses.columns.length; column += width) copier.copy(column, step);
  return copier.bytes;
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
