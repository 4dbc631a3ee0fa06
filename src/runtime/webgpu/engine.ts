import type { HostCalls, Memory } from "../backend.ts";
import { arrayClassOf, bytesOf, type ElementArray, type TensorData } from "../elements.ts";
import type { KernelProfile } from "../engine.ts";
import type { EngineHandle } from "../engine-handle.ts";
import { RuntimeError } from "../errors.ts";
import { explain } from "../failures.ts";
import { Heap } from "../heap.ts";
import type { Header, Signature } from "../module-format.ts";
import type { ModuleContents } from "../module-reader.ts";
import { recordLaunch } from "../profile.ts";
import { elementsIn, type Passed, type Resident } from "../resident.ts";
import { Slots } from "../slots.ts";
import { wasmBackend } from "../wasm-backend.ts";
import { type Gpu, openGpu } from "./device.ts";
import { type DeviceCalls, HostCode } from "./host-code.ts";
import { Launcher } from "./launcher.ts";
import { type Manifest, readManifest } from "./manifest.ts";

/** Runs a module's host code on this thread, and its kernels on a GPU. Requests are served in the order of asking. */
export class GpuEngine implements EngineHandle {
  readonly isOnGpu = true;
  private readonly heap: Heap;
  private readonly slots: Slots;
  private readonly launcher: Launcher;
  private readonly code = new HostCode();
  /** What the running call has allocated and not released. */
  private readonly temporaries = new Set<number>();
  private profile: Map<number, KernelProfile> | undefined;
  private isDisposed = false;
  /** The requests that are waiting or under way, and the last of them. */
  private waiting = 0;
  private last: Promise<unknown> = Promise.resolve();

  static async load(contents: ModuleContents, device?: object): Promise<GpuEngine> {
    const gpu = await openGpu(device);
    const [json, code] = await contents.readCode();
    const memory = wasmBackend().createMemory(contents.header.dataBytes, false);
    const engine = new GpuEngine(gpu, contents.header, memory, readManifest(json));
    try {
      await engine.launcher.load(contents);
      await engine.code.load(code, memory, engine.hostCalls, engine.deviceCalls);
      return engine;
    } catch (error) {
      engine.launcher.destroy();
      throw error;
    }
  }

  private constructor(
    private readonly gpu: Gpu,
    private readonly header: Header,
    private readonly memory: Memory,
    manifest: Manifest,
  ) {
    const passed = manifest.shaders.map(({ numbers, buffers }) => numbers + buffers.length);
    const count = passed.reduce((a, b) => Math.max(a, b), header.slotCount);
    this.heap = new Heap(memory);
    this.launcher = new Launcher(gpu, memory, manifest, header.sites);
    this.slots = new Slots(memory, this.allocate(Slots.bytesFor(count), false), count);
  }

  get functions(): readonly Signature[] {
    return this.header.functions;
  }

  get usedBytes(): number {
    return this.heap.usedBytes;
  }

  private allocate(bytes: number, hasContents: boolean, site?: number): number {
    const address = this.heap.allocateOrThrow(bytes, this.header, site);
    this.launcher.mirrors.add(address, bytes, hasContents);
    return address;
  }

  private free(address: number): void {
    this.launcher.mirrors.remove(address);
    this.heap.release(address);
  }

  private temporary(address: number): number {
    this.temporaries.add(address);
    return address;
  }

  private readonly hostCalls: Omit<HostCalls, "fail"> = {
    allocate: (site, bytes) => this.temporary(this.allocate(bytes, false, site)),
    release: (site, address) => {
      if (!this.temporaries.delete(address))
        throw new RuntimeError("frees memory that is not allocated", this.header.sites[site].location);
      this.free(address);
    },
    launch: (site, kernel, units, operations, bytes, scratchBytes) => {
      const scratch = this.hostCalls.allocate(site, scratchBytes);
      const start = performance.now();
      this.code.loaded.runKernel(kernel, this.slots.address, 0, units, scratch);
      this.record(site, performance.now() - start, operations, bytes);
      this.hostCalls.release(site, scratch);
    },
    // A signal can only fire while the code is paused.
    poll: () => undefined,
  };

  private readonly deviceCalls: DeviceCalls = {
    enqueue: (launch, ...work) => this.launcher.launch(launch, this.slots.address, ...work),
    fetch: (address, isWritten) => this.launcher.mirrors.fetch(address, isWritten !== 0),
  };

  private record(site: number, milliseconds: number, operations: number, bytes: number): void {
    if (this.profile) recordLaunch(this.profile, this.header, site, { milliseconds, operations, bytes });
  }

  private inTurn<T>(request: () => T | Promise<T>): Promise<T> {
    this.waiting++;
    const result = this.last.then(request).finally(() => {
      this.waiting--;
      this.launcher.tidy();
    });
    this.last = result.catch(() => undefined);
    return result;
  }

  private throwIfDisposed(): void {
    if (this.isDisposed) throw new RuntimeError("the model has been disposed");
  }

  /** The elements reach the device when a kernel first reads them. */
  upload({ type, shape, data }: TensorData): Resident {
    this.throwIfDisposed();
    const address = this.allocate(data.byteLength, true);
    this.memory.view(address, data.byteLength).set(bytesOf(data));
    return { type, shape: [...shape], address };
  }

  private async run(
    position: number,
    inputs: readonly Resident[],
    signal: AbortSignal | undefined,
    readBack: readonly number[],
  ): Promise<Resident[]> {
    const { code, slots, launcher } = this;
    const signature = this.functions[position];
    let outputs: Resident[] | undefined;
    const goOn = (): void => {
      if (!code.run(position, slots.address)) return;
      outputs = slots.take(signature.outputs);
      for (const output of readBack) if (outputs[output]) launcher.mirrors.fetch(outputs[output].address, false);
    };
    try {
      slots.pass(signature.inputs, inputs);
      while (!outputs) {
        signal?.throwIfAborted();
        this.throwIfDisposed();
        await launcher.submitting(goOn);
      }
      for (const { address } of outputs) this.temporaries.delete(address);
      return outputs;
    } catch (error) {
      throw explain(error, this.header.sites, signature, inputs, this.memory);
    } finally {
      code.reset();
      for (const address of this.temporaries) this.free(address);
      this.temporaries.clear();
    }
  }

  async call(
    position: number,
    inputs: readonly Passed[],
    signal?: AbortSignal,
    readBack: readonly number[] = [],
  ): Promise<Resident[]> {
    const uploaded: Resident[] = [];
    try {
      // The caller may change its arrays while this waits.
      const residents = inputs.map((input) => {
        if (!("data" in input)) return input;
        const resident = this.upload(input);
        uploaded.push(resident);
        return resident;
      });
      return await this.inTurn(() => this.run(position, residents, signal, readBack));
    } finally {
      for (const { address } of uploaded) this.free(address);
    }
  }

  async read(resident: Resident, start: number, end: number): Promise<ElementArray> {
    const { launcher } = this;
    const size = arrayClassOf(resident.type).BYTES_PER_ELEMENT;
    this.throwIfDisposed();
    return this.inTurn(async () => {
      if (!launcher.mirrors.isOnHost(resident.address))
        await launcher.submitting(() => launcher.mirrors.fetch(resident.address, false, start * size, end * size));
      return elementsIn(this.memory, resident, start, end);
    });
  }

  /** It waits only for requests that may still use the tensor. */
  release({ address }: Resident): void {
    if (this.waiting > 0) this.inTurn(() => this.free(address));
    else this.free(address);
  }

  startProfile(): void {
    if (!this.gpu.device.features.has("timestamp-query"))
      throw new RuntimeError("kernels cannot be timed: the GPU lacks the feature 'timestamp-query'");
    this.inTurn(() => {
      this.profile = new Map();
      this.launcher.onTimed = ({ site, operations, bytes }, time): void => this.record(site, time, operations, bytes);
    });
  }

  endProfile(): Promise<KernelProfile[]> {
    return this.inTurn(() => {
      const entries = [...(this.profile?.values() ?? [])];
      this.profile = undefined;
      this.launcher.onTimed = undefined;
      return entries;
    });
  }

  /** Reads that have been asked for are still served. */
  dispose(): void {
    this.isDisposed = true;
    this.inTurn(() => this.launcher.destroy());
  }
}
