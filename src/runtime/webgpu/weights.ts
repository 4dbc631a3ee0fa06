import type { Memory } from "../backend.ts";
import { padded } from "../module-format.ts";
import type { ModuleContents } from "../module-reader.ts";
import { errorOf, type Gpu, TENSOR_USAGE, throwIfLost } from "./device.ts";
import type { DataPiece } from "./manifest.ts";
import { createPage, type DevicePage } from "./pool.ts";

/** The part of some bytes that lies in one page. */
export interface Stretch {
  readonly page: number;
  /** Where it begins in the page, and in the bytes that the pages hold together. */
  readonly start: number;
  readonly offset: number;
  readonly bytes: number;
}

export function stretchesOf(start: number, end: number, pageBytes: number): Stretch[] {
  const stretches: Stretch[] = [];
  for (let offset = start; offset < end; ) {
    const page = Math.floor(offset / pageBytes);
    const bytes = Math.min(end, (page + 1) * pageBytes) - offset;
    stretches.push({ page, start: offset - page * pageBytes, offset, bytes });
    offset += bytes;
  }
  return stretches;
}

/** The constants that only shaders read. They lie in pages as they do in the module's data, so a kernel binds few. */
export class Weights {
  /** By their place in the data. One that would hold no weight is missing. */
  readonly pages = new Map<number, DevicePage>();
  private readonly errors: ReturnType<typeof errorOf>[] = [];
  /** The first piece that has not been written whole. */
  private next = 0;

  constructor(
    private readonly gpu: Gpu,
    private readonly memory: Memory,
    private readonly pieces: readonly DataPiece[],
  ) {}

  private allocate(): void {
    const { device, limits } = this.gpu;
    const ends = new Map<number, number>();
    for (const { offset, bytes } of this.pieces.filter(({ isForDevice }) => isForDevice))
      for (const stretch of stretchesOf(offset, offset + padded(bytes), limits.pageBytes))
        ends.set(stretch.page, stretch.start + stretch.bytes);
    for (const [page, bytes] of ends) this.pages.set(page, createPage(device, bytes, TENSOR_USAGE));
  }

  /** Sends the part of the data that begins at `start` to where its pieces belong. */
  private write(start: number, part: Uint8Array<ArrayBuffer>): void {
    const { gpu, memory, pieces } = this;
    const end = start + part.length;
    for (; this.next < pieces.length && pieces[this.next].offset < end; this.next++) {
      const { offset, bytes, isForDevice } = pieces[this.next];
      const from = Math.max(start, offset);
      const to = Math.min(end, offset + bytes);
      if (!isForDevice) memory.view(memory.dataAddress + from, to - from).set(part.subarray(from - start, to - start));
      else
        for (const stretch of stretchesOf(from, 4 * Math.ceil(to / 4), gpu.limits.pageBytes)) {
          const { buffer } = this.pages.get(stretch.page) as DevicePage;
          gpu.device.queue.writeBuffer(buffer, stretch.start, part.buffer, stretch.offset - start, stretch.bytes);
        }
      if (offset + bytes > end) break;
    }
  }

  /** Streams the module's data through two windows: a reader sums one while it fills the other. */
  async load(contents: ModuleContents): Promise<void> {
    const { gpu, errors } = this;
    const windows = [new ArrayBuffer(0), new ArrayBuffer(0)];
    let filled: { readonly start: number; readonly part: Uint8Array<ArrayBuffer> } | undefined;
    const send = (): void => {
      errors.push(errorOf(gpu, () => filled && this.write(filled.start, filled.part)));
    };
    errors.push(errorOf(gpu, () => this.allocate()));
    await contents.readData((start, length) => {
      send();
      windows.reverse();
      if (windows[0].byteLength < length) windows[0] = new ArrayBuffer(padded(length));
      filled = { start, part: new Uint8Array(windows[0], 0, length) };
      return filled.part;
    });
    send();
    const error = (await Promise.all(errors.splice(0))).find(Boolean);
    throwIfLost(gpu);
    if (error) throw error;
  }

  destroy(): void {
    for (const { buffer } of this.pages.values()) buffer.destroy();
  }
}
