import { aligned, type DenseElementsAttr, elementBytes } from "../../dialects/kit.ts";

// The loops that move weights into their packed order. They touch every weight, so they are plain and typed.

/** A number for each element of a matrix, as the sum of one for its column and one for its step. */
export interface Grid {
  readonly columns: Float64Array;
  readonly steps: Float64Array;
}

/** `(word >> shifts) & mask`, where the mask fits in a byte. */
export interface BitField {
  readonly shifts: Grid;
  readonly mask: number;
}

const WORD_ARRAYS = { 1: Uint8Array, 2: Uint16Array, 4: Int32Array, 8: BigInt64Array };
type Words<T = number | bigint> = { [position: number]: T };
/** Steps that are copied together, so that both sides stay in the cache. */
const STEP_BLOCK = 64;

function copyBlock(from: Words, to: Words, start: number, width: number, { columns, steps }: Grid): void {
  for (let step = 0; step < steps.length; step++)
    for (let column = 0, row = steps[step], at = start + step * width; column < columns.length; column++)
      to[at + column] = from[row + columns[column]];
}

function extractBlock(
  from: Words<number>,
  to: Words,
  start: number,
  width: number,
  { columns, steps }: Grid,
  { shifts, mask }: BitField,
): void {
  for (let step = 0; step < steps.length; step++)
    for (
      let column = 0, row = steps[step], shift = shifts.steps[step], at = start + step * width;
      column < columns.length;
      column++
    )
      to[at + column] = (from[row + columns[column]] >>> (shift + shifts.columns[column])) & mask;
}

/**
 * The elements of `contents` at `addresses`, or a byte for a `field` of each, in panels of `width` columns that each have
 * all their steps in a row. Columns past the end are zero.
 */
export function intoPanels(contents: DenseElementsAttr, addresses: Grid, width: number, field?: BitField): Uint8Array {
  const size = elementBytes(contents.type.element) as keyof typeof WORD_ARRAYS;
  const { buffer, byteOffset, length } = aligned(contents.bytes, size);
  const from = new WORD_ARRAYS[size](buffer as ArrayBuffer, byteOffset, length / size);
  const [columnCount, stepCount] = [addresses.columns.length, addresses.steps.length];
  const to = new WORD_ARRAYS[field ? 1 : size](Math.ceil(columnCount / width) * stepCount * width);
  for (let step = 0; step < stepCount; step += STEP_BLOCK)
    for (let column = 0; column < columnCount; column += width) {
      const blockOf = ({ columns, steps }: Grid): Grid => ({
        columns: columns.subarray(column, column + width),
        steps: steps.subarray(step, step + STEP_BLOCK),
      });
      const start = column * stepCount + step * width;
      if (field)
        extractBlock(from as Words<number>, to, start, width, blockOf(addresses), {
          ...field,
          shifts: blockOf(field.shifts),
        });
      else copyBlock(from, to, start, width, blockOf(addresses));
    }
  return new Uint8Array(to.buffer);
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
