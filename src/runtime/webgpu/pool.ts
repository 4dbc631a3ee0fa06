import type { Page } from "./bindings.ts";

export interface DevicePage extends Page {
  readonly buffer: GPUBuffer;
  /** The number of the last submission that it was part of. */
  lastUse: number;
}

const MIN_BYTES = 256;

let pageCount = 0;

export function createPage(device: GPUDevice, bytes: number, usage: number): DevicePage {
  return { id: pageCount++, bytes, buffer: device.createBuffer({ size: bytes, usage }), lastUse: -1 };
}

/** Buffers of one usage, in sizes that are powers of two, so that a tensor that grows keeps finding one. */
export class Pool {
  /** By size, and oldest first. Like calls then get the same buffers, and so find their bind groups. */
  private readonly free = new Map<number, DevicePage[]>();
  private readonly all = new Set<DevicePage>();

  constructor(
    private readonly device: GPUDevice,
    private readonly usage: number,
  ) {}

  /** A page of at least `wanted` bytes, which no submission from `unusedSince` on has used. */
  take(wanted: number, unusedSince = Number.POSITIVE_INFINITY): DevicePage {
    const bytes = Math.max(MIN_BYTES, 2 ** Math.ceil(Math.log2(wanted)));
    const free = this.free.get(bytes) ?? [];
    const at = free.findIndex(({ lastUse }) => lastUse < unusedSince);
    if (at >= 0) return free.splice(at, 1)[0];
    const page = createPage(this.device, bytes, this.usage);
    this.all.add(page);
    return page;
  }

  giveBack(page: DevicePage): void {
    const free = this.free.get(page.bytes) ?? [];
    free.splice(free.findLastIndex(({ id }) => id < page.id) + 1, 0, page);
    this.free.set(page.bytes, free);
  }

  /** Destroys the free pages that no submission from `unusedSince` on has used. */
  trim(unusedSince: number): void {
    for (const free of this.free.values())
      for (let at = free.length - 1; at >= 0; at--)
        if (free[at].lastUse < unusedSince) {
          const [page] = free.splice(at, 1);
          page.buffer.destroy();
          this.all.delete(page);
        }
  }

  destroy(): void {
    for (const { buffer } of this.all) buffer.destroy();
    this.all.clear();
    this.free.clear();
  }
}
