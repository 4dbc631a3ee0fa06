import type { Memory } from "../backend.ts";
import { padded } from "../module-format.ts";
import type { Batch } from "./batch.ts";
import { type Gpu, TENSOR_USAGE } from "./device.ts";
import type { DataPiece } from "./manifest.ts";
import { type DevicePage, Pool } from "./pool.ts";
import { stretchesOf, type Weights } from "./weights.ts";

/** Where a buffer is on the device. */
export interface Place {
  readonly pages: readonly DevicePage[];
  /** From the start of the first page. */
  readonly start: number;
  readonly bytes: number;
}

/** A buffer of the host's code, and which of its two copies are up to date. A new one has no contents, so both are. */
interface Mirror {
  readonly address: number;
  /** A multiple of 4. */
  readonly bytes: number;
  pages: DevicePage[];
  isOnHost: boolean;
  isOnDevice: boolean;
}

/**
 * Compiled code knows a buffer by an address in the host's memory, which costs nothing until it is used. Its contents
 * move between there and the device when the other side needs them.
 */
export class Mirrors {
  readonly pool: Pool;
  private readonly mirrors = new Map<number, Mirror>();
  private readonly weights = new Map<number, Place>();

  constructor(
    private readonly gpu: Gpu,
    private readonly memory: Memory,
    private readonly batch: Batch,
  ) {
    this.pool = new Pool(gpu.device, TENSOR_USAGE);
  }

  addData(pieces: readonly DataPiece[], { pages }: Weights): void {
    for (const { offset, bytes, isForDevice } of pieces) {
      const address = this.memory.dataAddress + offset;
      const stretches = stretchesOf(offset, offset + bytes, this.gpu.limits.pageBytes);
      if (!isForDevice) this.add(address, bytes, true);
      else {
        const own = stretches.map(({ page }) => pages.get(page) as DevicePage);
        this.weights.set(address, { pages: own, start: stretches[0].start, bytes: padded(bytes) });
      }
    }
  }

  add(address: number, bytes: number, hasContents: boolean): void {
    this.mirrors.set(address, { address, bytes: padded(bytes), pages: [], isOnHost: true, isOnDevice: !hasContents });
  }

  private dropPages(mirror: Mirror): void {
    for (const page of mirror.pages) this.pool.giveBack(page);
    mirror.pages = [];
  }

  remove(address: number): void {
    const mirror = this.mirrors.get(address);
    if (mirror) this.dropPages(mirror);
    this.mirrors.delete(address);
  }

  /** Only a view begins inside a buffer. */
  private around(address: number): Mirror | undefined {
    const exact = this.mirrors.get(address);
    if (exact) return exact;
    for (const mirror of this.mirrors.values())
      if (mirror.address < address && address < mirror.address + mirror.bytes) return mirror;
    return undefined;
  }

  private moveToDevice(mirror: Mirror): void {
    const { device, limits } = this.gpu;
    const stretches = stretchesOf(0, Math.max(mirror.bytes, 4), limits.pageBytes);
    this.dropPages(mirror);
    // A write comes before all the commands of the next submission, so it needs pages that those do not use.
    const unusedSince = mirror.isOnDevice ? undefined : this.batch.submission;
    mirror.pages = stretches.map(({ bytes }) => this.pool.take(bytes, unusedSince));
    if (!mirror.isOnDevice)
      for (const { page, offset, bytes } of stretches) {
        const contents = this.memory.view(mirror.address + offset, bytes) as Uint8Array<ArrayBuffer>;
        device.queue.writeBuffer(mirror.pages[page].buffer, 0, contents.buffer, contents.byteOffset, bytes);
      }
    mirror.isOnDevice = true;
  }

  /** Readies a buffer for a shader. */
  onDevice(address: number, isWritten: boolean): Place {
    const weight = this.weights.get(address);
    if (weight) return weight;
    // An empty constant has no piece of the data.
    if (!this.mirrors.has(address)) this.add(address, 0, false);
    const mirror = this.mirrors.get(address) as Mirror;
    if (!mirror.isOnDevice || mirror.pages.length === 0) this.moveToDevice(mirror);
    if (isWritten) mirror.isOnHost = false;
    for (const page of mirror.pages) page.lastUse = this.batch.submission;
    return { pages: mirror.pages, start: 0, bytes: mirror.bytes };
  }

  isOnHost(address: number): boolean {
    return this.mirrors.get(address)?.isOnHost ?? true;
  }

  /** Whether the host can use some bytes of a buffer now. If not, they come with the next submission. */
  fetch(address: number, isWritten: boolean, start = 0, end = Number.POSITIVE_INFINITY): boolean {
    const mirror = this.around(address);
    if (!mirror) return true;
    if (mirror.isOnHost) {
      if (isWritten) mirror.isOnDevice = false;
      return true;
    }
    const from = 4 * Math.floor(start / 4);
    const to = Math.min(padded(end), mirror.bytes);
    if (mirror.bytes === 0) mirror.isOnHost = true;
    for (const stretch of stretchesOf(from, to, this.gpu.limits.pageBytes))
      this.batch.read(mirror.pages[stretch.page].buffer, stretch.start, stretch.bytes, (bytes) => {
        // A call that has failed may have freed it since.
        if (this.mirrors.get(mirror.address) !== mirror) return;
        this.memory.view(mirror.address + stretch.offset, bytes.length).set(bytes);
        mirror.isOnHost = from === 0 && to === mirror.bytes;
      });
    return false;
  }

  /** After an error, any page that is new may be invalid, and any write may have been dropped. */
  forget(): void {
    for (const mirror of this.mirrors.values())
      if (mirror.isOnHost) {
        this.dropPages(mirror);
        mirror.isOnDevice = false;
      }
    this.pool.trim(Number.POSITIVE_INFINITY);
  }
}
