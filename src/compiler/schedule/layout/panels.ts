import type { DeferredBytes } from "../../../runtime/deferred-bytes.ts";
import { gathererFor, type PanelLayout } from "./gatherer.ts";
import type { Grid } from "./grid.ts";

export type { PanelLayout };

/** Where each weight lies in its constant: at a byte, and so many bits on. Each part of the bits is from 0 to 7. */
export interface Places {
  readonly bytes: Grid;
  readonly bits: Grid;
}

function extremesOf(numbers: Float64Array): { least: number; most: number } {
  let least = Infinity;
  let most = -Infinity;
  for (let i = 0; i < numbers.length; i++) {
    if (numbers[i] < least) least = numbers[i];
    if (numbers[i] > most) most = numbers[i];
  }
  return { least, most };
}

function rangeOf({ columns, steps }: Grid): { least: number; most: number } {
  const [a, b] = [columns, steps].map(extremesOf);
  return { least: a.least + b.least, most: a.most + b.most };
}

function splitBits(
  addresses: Float64Array,
  shifts: Float64Array,
  size: number,
): { bytes: Float64Array; bits: Float64Array } {
  const bytes = new Float64Array(addresses.length);
  const bits = new Float64Array(addresses.length);
  for (let i = 0; i < bytes.length; i++) {
    bytes[i] = addresses[i] * size + (shifts[i] >> 3);
    bits[i] = shifts[i] & 7;
  }
  return { bytes, bits };
}

/** The places of `(element >> shift) & mask`, if each such field lies inside one of `count` elements of `size` bytes. */
export function placesOf(
  addresses: Grid,
  shifts: Grid,
  { size, count }: { size: number; count: number },
  mask: number,
): Places | undefined {
  const address = rangeOf(addresses);
  const shift = rangeOf(shifts);
  if (address.least < 0 || address.most >= count || shift.least < 0 || mask * 2 ** shift.most >= 2 ** (8 * size))
    return undefined;
  const columns = splitBits(addresses.columns, shifts.columns, size);
  const steps = splitBits(addresses.steps, shifts.steps, size);
  return { bytes: { columns: columns.bytes, steps: steps.bytes }, bits: { columns: columns.bits, steps: steps.bits } };
}

/** A part fits in the second-level cache, unless that would leave it too few columns to use what each row fetches. */
const PART_BYTES = 1 << 18;
const MIN_PART_COLUMNS = 128;
/** A field is read as a word. */
const READ_BYTES = 4;
/** Starting a copy takes as long as moving this many bytes. */
const COPY_OVERHEAD = 256;

/** Weights in panels of columns, each of which has all its steps in a row. Columns past the last one repeat it. */
export class Panels implements DeferredBytes {
  readonly length: number;
  readonly partBytes: number;
  private readonly columnBytes: number;

  constructor(
    private readonly source: Uint8Array,
    private readonly places: Places,
    private readonly layout: PanelLayout,
  ) {
    const { columns, steps } = places.bytes;
    const width = layout.lanes * layout.vectors;
    this.columnBytes = (steps.length * layout.bits) / 8;
    const panelBytes = (count: number): number => Math.ceil(count / width) * width * this.columnBytes;
    this.length = panelBytes(columns.length);
    this.partBytes = panelBytes(Math.max(PART_BYTES / this.columnBytes, MIN_PART_COLUMNS));
  }

  /** The gatherer has a memory of its own, so what the part reads is first copied there: all at once, or step by step. */
  write(target: Uint8Array, offset: number): void {
    const { source, layout } = this;
    const { bytes, bits } = this.places;
    const first = offset / this.columnBytes;
    const columnCount = target.length / this.columnBytes;
    const columns = bytes.columns.subarray(first, first + columnCount);
    const { steps } = bytes;
    const across = extremesOf(columns);
    const along = extremesOf(steps);
    const rowBytes = across.most - across.least + READ_BYTES;
    const spanBytes = rowBytes + along.most - along.least;
    const isByStep = steps.length * (rowBytes + COPY_OVERHEAD) < spanBytes;
    const gatherer = gathererFor(layout, columnCount, steps.length, isByStep ? steps.length * rowBytes : spanBytes);
    const copy = (start: number, length: number, to: number): void =>
      gatherer.input.set(source.subarray(start, start + length), to);
    if (!isByStep) copy(across.least + along.least, spanBytes, 0);
    for (let step = 0; step < steps.length; step++) {
      if (isByStep) copy(across.least + steps[step], rowBytes, step * rowBytes);
      gatherer.stepOffsets[step] = isByStep ? step * rowBytes : steps[step] - along.least;
      gatherer.stepShifts[step] = bits.steps[step];
    }
    for (let column = 0; column < columnCount; column++) {
      const real = Math.min(column, columns.length - 1);
      gatherer.columnOffsets[column] = columns[real] - across.least;
      gatherer.columnShifts[column] = bits.columns[first + real];
    }
    target.set(gatherer.run());
  }
}
