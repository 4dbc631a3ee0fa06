import { FAILURE_WORDS } from "./bindings.ts";
import { type Gpu, Usage } from "./device.ts";
import type { Bound } from "./pipelines.ts";
import { type DevicePage, Pool } from "./pool.ts";

/** The most launches of one submission. A query set holds two timestamps for each. */
const MAX_LAUNCHES = 2048;
const NUMBERS_BYTES = 1 << 20;
const TIMESTAMP_BYTES = 8;
const MAP_FOR_READING = 1;

/** Is given bytes from the device, which last until it returns. */
export type Receiver = (bytes: Uint8Array) => void;

/** The commands that wait for the next submission, and what is to be read back after them. */
export class Batch {
  readonly numbers: GPUBuffer;
  readonly failure: GPUBuffer;
  /** The number of the coming submission. */
  submission = 0;
  launches = 0;
  /** Set while launches are timed. It is told the milliseconds of each, by its number in the submission. */
  onTimed: ((launch: number, milliseconds: number) => void) | undefined;
  private readonly words = new Uint32Array(NUMBERS_BYTES / 4);
  private usedBytes = 0;
  private readonly alignment: number;
  private readonly maxGroups: number;
  private readonly staging: Pool;
  private readonly reads: { readonly page: DevicePage; readonly bytes: number; readonly receive: Receiver }[] = [];
  private openEncoder: GPUCommandEncoder | undefined;
  private pass: GPUComputePassEncoder | undefined;
  private timestamps: { readonly querySet: GPUQuerySet; readonly resolved: GPUBuffer } | undefined;

  constructor(private readonly gpu: Gpu) {
    const { device } = gpu;
    this.numbers = device.createBuffer({ size: NUMBERS_BYTES, usage: Usage.uniform | Usage.copyTarget });
    this.failure = device.createBuffer({
      size: 4 * FAILURE_WORDS,
      usage: Usage.storage | Usage.copySource | Usage.copyTarget,
    });
    this.staging = new Pool(device, Usage.mapRead | Usage.copyTarget);
    this.alignment = device.limits.minUniformBufferOffsetAlignment;
    this.maxGroups = device.limits.maxComputeWorkgroupsPerDimension;
  }

  private endPass(): void {
    this.pass?.end();
    this.pass = undefined;
  }

  /** For a command outside a pass. */
  private get encoder(): GPUCommandEncoder {
    this.endPass();
    this.openEncoder ??= this.gpu.device.createCommandEncoder();
    return this.openEncoder;
  }

  hasRoomFor(launchBytes: number): boolean {
    return this.launches < MAX_LAUNCHES && this.usedBytes + launchBytes <= NUMBERS_BYTES;
  }

  /** Only a pass can be timed, so each launch then gets its own. */
  private timedPass(): GPUComputePassEncoder {
    const { device } = this.gpu;
    const count = 2 * MAX_LAUNCHES;
    this.timestamps ??= {
      querySet: device.createQuerySet({ type: "timestamp", count }),
      resolved: device.createBuffer({ size: count * TIMESTAMP_BYTES, usage: Usage.queryResolve | Usage.copySource }),
    };
    const first = 2 * this.launches;
    const { querySet } = this.timestamps;
    return this.encoder.beginComputePass({
      timestampWrites: { querySet, beginningOfPassWriteIndex: first, endOfPassWriteIndex: first + 1 },
    });
  }

  /** Workgroups beyond the limit of one dimension go along a second, and the shader skips those that are over. */
  launch({ pipeline, group }: Bound, groups: number, words: readonly number[]): void {
    const pass = this.onTimed ? this.timedPass() : (this.pass ?? this.encoder.beginComputePass());
    this.pass = pass;
    this.words.set(words, this.usedBytes / 4);
    pass.setPipeline(pipeline);
    pass.setBindGroup(0, group, [this.usedBytes]);
    const height = Math.ceil(groups / this.maxGroups);
    pass.dispatchWorkgroups(Math.ceil(groups / height), height);
    this.usedBytes += this.alignment * Math.ceil((4 * words.length) / this.alignment);
    this.launches++;
  }

  copy(from: GPUBuffer, start: number, to: GPUBuffer, targetStart: number, bytes: number): void {
    this.encoder.copyBufferToBuffer(from, start, to, targetStart, bytes);
  }

  /** `start` and `bytes` are multiples of 4. */
  read(from: GPUBuffer, start: number, bytes: number, receive: Receiver): void {
    const page = this.staging.take(bytes);
    page.lastUse = this.submission;
    this.copy(from, start, page.buffer, 0, bytes);
    this.reads.push({ page, bytes, receive });
  }

  private readTimestamps(): void {
    const { timestamps, onTimed, launches } = this;
    if (!timestamps || !onTimed) return;
    this.encoder.resolveQuerySet(timestamps.querySet, 0, 2 * launches, timestamps.resolved, 0);
    this.read(timestamps.resolved, 0, 2 * launches * TIMESTAMP_BYTES, (bytes) => {
      const nanoseconds = new BigInt64Array(bytes.slice().buffer);
      for (let i = 0; i < launches; i++)
        onTimed(i, Math.max(0, Number(nanoseconds[2 * i + 1] - nanoseconds[2 * i])) / 1e6);
    });
  }

  /** Submits the commands, if there are any. Gives a function that hands out what they have read, once they are done. */
  submit(receiveFailure: Receiver): Promise<() => void> {
    const { queue } = this.gpu.device;
    if (this.launches > 0) {
      this.readTimestamps();
      this.read(this.failure, 0, 4 * FAILURE_WORDS, receiveFailure);
      this.encoder.clearBuffer(this.failure);
      queue.writeBuffer(this.numbers, 0, this.words, 0, this.usedBytes / 4);
    }
    if (this.openEncoder) queue.submit([this.encoder.finish()]);
    this.openEncoder = undefined;
    this.submission++;
    this.launches = 0;
    this.usedBytes = 0;
    const reads = this.reads.splice(0);
    const mapped = reads.map(({ page, bytes }) => page.buffer.mapAsync(MAP_FOR_READING, 0, bytes));
    return Promise.all(mapped).then(() => (): void => {
      for (const { page, bytes, receive } of reads) {
        receive(new Uint8Array(page.buffer.getMappedRange(0, bytes)));
        page.buffer.unmap();
        this.staging.giveBack(page);
      }
    });
  }

  trim(unusedSince: number): void {
    this.staging.trim(unusedSince);
  }

  /** After an error, its buffers for reading may be invalid, or still mapped. */
  forget(): void {
    this.staging.destroy();
  }

  destroy(): void {
    this.forget();
    for (const each of [this.numbers, this.failure, ...Object.values(this.timestamps ?? {})]) each.destroy();
  }
}
