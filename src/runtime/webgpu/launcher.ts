import { CheckFailure, type Memory } from "../backend.ts";
import { RuntimeError } from "../errors.ts";
import type { Site } from "../module-format.ts";
import type { ModuleContents } from "../module-reader.ts";
import { Batch } from "./batch.ts";
import { errorOf, type Gpu, throwIfLost } from "./device.ts";
import { isWritten, type LaunchSite, type Manifest, type Shader } from "./manifest.ts";
import { Mirrors, type Place } from "./mirrors.ts";
import { type Bound, launchBytesOf, Pipelines } from "./pipelines.ts";
import type { DevicePage } from "./pool.ts";
import { Weights } from "./weights.ts";

/** A launch in the coming submission. */
export interface Launched extends LaunchSite {
  readonly operations: number;
  readonly bytes: number;
}

/** A shader counts its threads in 32 bits, and a workgroup has up to 256. */
const MAX_GROUPS = 2 ** 24;
/** A free buffer is kept for this many submissions. */
const IDLE_SUBMISSIONS = 64;

/** All that a model has on the device. It records launches, and submits them when someone needs their results. */
export class Launcher {
  readonly mirrors: Mirrors;
  /** Set while each launch is timed. */
  onTimed: ((launch: Launched, milliseconds: number) => void) | undefined;
  private readonly batch: Batch;
  private readonly pipelines: Pipelines;
  private readonly weights: Weights;
  private launched: Launched[] = [];
  /** The device has refused some work, so what was made for it may be invalid. */
  private isSuspect = false;

  constructor(
    private readonly gpu: Gpu,
    private readonly memory: Memory,
    private readonly manifest: Manifest,
    private readonly sites: readonly Site[],
  ) {
    this.batch = new Batch(gpu);
    this.mirrors = new Mirrors(gpu, memory, this.batch);
    this.pipelines = new Pipelines(gpu, manifest.shaders, this.batch.numbers, this.batch.failure);
    this.weights = new Weights(gpu, memory, manifest.pieces);
  }

  async load(contents: ModuleContents): Promise<void> {
    await this.weights.load(contents);
    this.mirrors.addData(this.manifest.pieces, this.weights);
  }

  /** Copies the smallest buffers that a shader only reads into one page, in place in `places`. Gives it, if it holds two. */
  private gather(shader: Shader, places: Place[], gathered: readonly DevicePage[]): DevicePage | undefined {
    const kept = [...gathered, ...places.flatMap(({ pages }, i) => (isWritten(shader.buffers[i]) ? pages : []))];
    const movable = places.filter(({ pages }) => pages.length === 1 && !kept.includes(pages[0]));
    const starts = new Map<Place, number>();
    let end = 0;
    for (const place of new Set(movable.sort((a, b) => a.bytes - b.bytes))) {
      if (end + place.bytes > this.gpu.limits.pageBytes) break;
      starts.set(place, end);
      end += place.bytes;
    }
    if (starts.size < 2) return undefined;
    const page = this.mirrors.pool.take(end);
    page.lastUse = this.batch.submission;
    for (const [{ pages, start, bytes }, to] of starts) this.batch.copy(pages[0].buffer, start, page.buffer, to, bytes);
    for (const [i, place] of places.entries())
      if (starts.has(place)) places[i] = { ...place, pages: [page], start: starts.get(place) as number };
    return page;
  }

  private bind({ shader, site }: LaunchSite, places: Place[]): Bound {
    const gathered: DevicePage[] = [];
    try {
      for (;;) {
        const bound = this.pipelines.bind(
          shader,
          places.map(({ pages }) => pages),
        );
        if (bound) return bound;
        const page = this.gather(this.manifest.shaders[shader], places, gathered);
        if (!page)
          throw new RuntimeError("its tensors take more buffers than a shader can bind", this.sites[site].location);
        gathered.push(page);
      }
    } finally {
      for (const page of gathered) this.mirrors.pool.giveBack(page);
    }
  }

  /** Records the launch at `position`, with its arguments in the slots. Gives false if a submission must come first. */
  launch(position: number, slots: number, groups: number, operations: number, bytes: number): boolean {
    const { batch, manifest } = this;
    const site = manifest.launches[position];
    const shader = manifest.shaders[site.shader];
    if (groups === 0) return true;
    if (groups > MAX_GROUPS)
      throw new RuntimeError("it has too many elements for one kernel of the GPU", this.sites[site.site].location);
    if (!batch.hasRoomFor(launchBytesOf(shader))) return false;
    const { buffer, byteOffset, length } = this.memory.view(slots, 8 * (shader.numbers + shader.buffers.length));
    const passed = new Uint32Array(buffer, byteOffset, length / 4);
    const places = shader.buffers.map((access, i) =>
      this.mirrors.onDevice(passed[2 * (shader.numbers + i)], isWritten(access)),
    );
    const bound = this.bind(site, places);
    const words = [...passed.subarray(0, 2 * shader.numbers), 0, groups, batch.launches];
    batch.launch(bound, groups, [...words, ...places.map(({ start }) => start / 4)]);
    this.launched.push({ ...site, operations, bytes });
    return true;
  }

  /**
   * Runs `action`, submits what it has launched, and waits for what it has fetched. The device's failures come before
   * those of `action`, as its work does in the program.
   */
  async submitting(action: () => void): Promise<void> {
    const { gpu, batch, onTimed } = this;
    throwIfLost(gpu);
    const launched: Launched[] = [];
    const failures: unknown[] = [];
    const receiveFailure = (bytes: Uint8Array): void => {
      const { buffer } = bytes.slice();
      const [hasFailed, launch, check] = new Uint32Array(buffer);
      const [, , first, second] = new BigInt64Array(buffer);
      if (hasFailed) failures.unshift(new CheckFailure(launched[launch].checks[check], first, second));
    };
    this.launched = launched;
    batch.onTimed = onTimed && ((launch, milliseconds): void => onTimed(launched[launch], milliseconds));
    let finished: Promise<(() => void) | Error> | undefined;
    const refusal = errorOf(gpu, () => {
      try {
        action();
      } catch (error) {
        failures.push(error);
      }
      finished = batch.submit(receiveFailure).catch((error: Error) => error);
    });
    const [refused, deliver] = await Promise.all([refusal, finished]);
    if (refused || typeof deliver !== "function") {
      this.isSuspect = true;
      throwIfLost(gpu);
      throw refused ?? new RuntimeError(`the GPU has been lost, or gives no result: ${(deliver as Error).message}`);
    }
    deliver();
    if (failures.length > 0) throw failures[0];
  }

  /** Between requests, lets go of what has gone unused, or cannot be trusted. */
  tidy(): void {
    const { batch, mirrors } = this;
    if (this.isSuspect) for (const part of [batch, mirrors, this.pipelines]) part.forget();
    this.isSuspect = false;
    for (const part of [batch, mirrors.pool]) part.trim(batch.submission - IDLE_SUBMISSIONS);
  }

  destroy(): void {
    for (const part of [this.batch, this.mirrors.pool, this.weights]) part.destroy();
  }
}
