import { type ElementArray, numberCount, type TensorData } from "./elements.ts";

// A result that is an input with more rows, such as a key-value cache, can grow in the input's memory. Such a tensor is
// the leading part of a larger one, its room. Slots hold the room's sizes, and a table in the data holds the rest.

/** An input of an exported function, and the output that it grows into along `axis`. */
export interface Growth {
  /** The function's position in the header. */
  readonly function: number;
  readonly input: number;
  readonly output: number;
  readonly axis: number;
  /** Where the data holds its 32-bit words. */
  readonly at: number;
}

export const GrowthWord = { permit: 0, inputLength: 1, outputLength: 2 } as const;
export const GROWTH_WORDS = 3;

/** Each allows what those before it do. With `none`, both tensors fill their rooms, and the lengths are not read. */
export const Permit = { none: 0, leaveRoom: 1, append: 2 } as const;

/** A tensor that lies at the start of a room, which is longer along one axis at most. */
export interface Part {
  readonly shape: readonly number[];
  /** Whether a call may write to the rest of the room. */
  readonly mayGrow?: boolean;
}

/** Along which the room is longer than its part, or -1. */
export const spareAxisOf = (room: readonly number[], part: readonly number[]): number =>
  room.findIndex((size, dim) => size !== part[dim]);

/** Where the numbers of a part lie among those of its room: in runs, one for each index before the spare axis. */
export class Runs {
  private readonly length: number;
  private readonly stride: number;

  constructor({ type, shape: room }: Pick<TensorData, "type" | "shape">, part: readonly number[]) {
    const axis = Math.max(spareAxisOf(room, part), 0);
    this.length = numberCount({ type, shape: part.slice(axis) });
    this.stride = numberCount({ type, shape: room.slice(axis) });
  }

  private placeOf(position: number): number {
    return Math.floor(position / this.length) * this.stride + (position % this.length);
  }

  /** The stretch of the room that holds the part's numbers from `start` up to `end`. */
  span(start: number, end: number): [start: number, end: number] {
    return start < end ? [this.placeOf(start), this.placeOf(end - 1) + 1] : [0, 0];
  }

  /** Moves those numbers together within `span`, a copy of that stretch, and gives them. */
  gather(span: ElementArray, start: number, end: number): ElementArray {
    if (span.length === end - start) return span;
    const first = this.placeOf(start);
    for (let at = start; at < end; ) {
      const count = Math.min(this.length - (at % this.length), end - at);
      const from = this.placeOf(at) - first;
      span.copyWithin(at - start, from, from + count);
      at += count;
    }
    return span.slice(0, end - start);
  }
}
