import { type Backend, CheckFailure, failCheck, type HostCalls, type LoadedCode, type Memory } from "./backend.ts";
import { arrayClassOf, bytesOf, type ElementArray, elementCount, signExtended, type TensorData } from "./elements.ts";
import { RuntimeError } from "./errors.ts";
import { Heap } from "./heap.ts";
import { type Header, type Parameter, padded, type Signature } from "./module-format.ts";
import type { ModuleContents } from "./module-reader.ts";
import { isNativeTarget } from "./native-abi.ts";
import type { Threads } from "./platform.ts";
import { ThreadPool } from "./thread-pool.ts";

/** A tensor in the engine's memory. */
export interface Resident {
  readonly type: string;
  readonly shape: readonly number[];
  readonly address: number;
}

/** What one place in the program has cost so far. */
export interface KernelProfile {
  readonly kernel: string;
  readonly location: string | undefined;
  launches: number;
  milliseconds: number;
  operations: number;
  bytes: number;
}

/** A kernel that has just run. */
export interface Launch {
  readonly kernel: string;
  readonly location: string | undefined;
  /** The start of the memory that the argument in `slot` points at. */
  buffer(slot: number, bytes: number): Uint8Array;
}

const SLOT_BYTES = 8;
const WORD = 2 ** 32;
/** A module with this many constants is sure to use its threads, so they start while it loads. */
const LARGE_DATA_BYTES = 1 << 22;

const byteLengthOf = ({ type, shape }: Pick<Resident, "type" | "shape">): number =>
  elementCount(shape) * arrayClassOf(type).BYTES_PER_ELEMENT;

/** A loaded module with its memory and threads. Its calls block, and trust that the inputs fit the signature. */
export class Engine {
  private readonly heap: Heap;
  /** Set while each launch is timed. */
  private profile: Map<number, KernelProfile> | undefined;
  /** Heard only on the engine's own thread. */
  afterLaunch?: (launch: Launch) => void;
  private readonly slots: number;
  private readonly slotView: DataView;
  /** What the running call has allocated and not released. */
  private readonly temporaries = new Set<number>();
  private running: { readonly program: LoadedCode; readonly pool: ThreadPool } | undefined;

  static async load(
    reader: ModuleContents,
    backends: Readonly<Record<string, Backend>>,
    platform: Threads,
    threads: number,
  ): Promise<Engine> {
    const { header } = reader;
    const chosen = header.code.findIndex(
      ({ target, features }) => Object.hasOwn(backends, target) && backends[target].supports(features),
    );
    if (chosen < 0) {
      const needs = header.code.map(({ target, features }) => [target, ...features].join(" +")).join(", or ");
      throw new RuntimeError(`the module cannot run here: it needs ${needs}`);
    }
    const code = (await reader.readCode())[chosen];
    const memory = backends[header.code[chosen].target].createMemory(header.dataBytes);
    await reader.readData((offset, length) => memory.view(memory.dataAddress + offset, length));
    const engine = new Engine(header, memory);
    const program = await memory.instantiate(code, engine.hostCalls);
    engine.running = { program, pool: new ThreadPool(program, platform, platform.canShareMemory ? threads : 1) };
    if (header.dataBytes > LARGE_DATA_BYTES) engine.running.pool.start();
    return engine;
  }

  private constructor(
    private readonly header: Header,
    private readonly memory: Memory,
  ) {
    this.heap = new Heap(memory);
    this.slots = this.allocate(header.slotCount * SLOT_BYTES);
    const { buffer, byteOffset, length } = memory.view(this.slots, header.slotCount * SLOT_BYTES);
    this.slotView = new DataView(buffer, byteOffset, length);
  }

  get functions(): readonly Signature[] {
    return this.header.functions;
  }

  get usedBytes(): number {
    return this.heap.usedBytes;
  }

  private get alive(): NonNullable<Engine["running"]> {
    if (!this.running) throw new RuntimeError("the model has been disposed");
    return this.running;
  }

  private allocate(bytes: number, site?: number): number {
    const address = this.heap.allocate(bytes);
    if (address !== undefined) return address;
    const location = site === undefined ? undefined : this.header.sites[site].location;
    throw new RuntimeError(
      `out of memory: cannot allocate ${bytes} bytes with ${this.heap.usedBytes + this.header.dataBytes} in use`,
      location,
    );
  }

  private temporary(bytes: number, site?: number): number {
    const address = this.allocate(bytes, site);
    this.temporaries.add(address);
    return address;
  }

  private readonly hostCalls: HostCalls = {
    allocate: (site, bytes) => this.temporary(bytes, site),
    release: (site, address) => {
      if (!this.temporaries.delete(address))
        throw new RuntimeError("frees memory that is not allocated", this.header.sites[site].location);
      this.heap.release(address);
    },
    launch: (site, kernel, units, operations, bytes, wantedScratch) => {
      const { pool } = this.alive;
      const scratchBytes = padded(wantedScratch);
      const scratch = scratchBytes > 0 ? this.temporary(scratchBytes * pool.threads, site) : 0;
      const start = this.profile && performance.now();
      pool.run({ kernel, slots: this.slots, units, scratch, scratchBytes }, operations, bytes);
      if (start !== undefined) this.record(site, performance.now() - start, operations, bytes);
      this.afterLaunch?.(this.launchAt(site));
      if (scratchBytes > 0) this.hostCalls.release(site, scratch);
    },
    fail: failCheck,
  };

  private launchAt(site: number): Launch {
    const { text: kernel = "", location } = this.header.sites[site];
    // Wasm writes only the low word of a kernel's pointer.
    const addressIn = (slot: number): number =>
      isNativeTarget(this.alive.program.forWorkers.target)
        ? this.getSlot(slot)
        : this.slotView.getUint32(slot * SLOT_BYTES, true);
    return { kernel, location, buffer: (slot, bytes): Uint8Array => this.memory.view(addressIn(slot), bytes) };
  }

  private record(site: number, milliseconds: number, operations: number, bytes: number): void {
    const { text = "", location } = this.header.sites[site];
    const entry = this.profile?.get(site) ?? {
      kernel: text,
      location,
      launches: 0,
      milliseconds: 0,
      operations: 0,
      bytes: 0,
    };
    this.profile?.set(site, entry);
    entry.launches++;
    entry.milliseconds += milliseconds;
    entry.operations += operations;
    entry.bytes += bytes;
  }

  private setSlot(slot: number, value: number): void {
    this.slotView.setUint32(slot * SLOT_BYTES, value % WORD, true);
    this.slotView.setUint32(slot * SLOT_BYTES + 4, value / WORD, true);
  }

  private getSlot(slot: number): number {
    return (
      this.slotView.getUint32(slot * SLOT_BYTES, true) + this.slotView.getUint32(slot * SLOT_BYTES + 4, true) * WORD
    );
  }

  private copyIn(tensor: TensorData, address: number): number {
    this.memory.view(address, tensor.data.byteLength).set(bytesOf(tensor.data));
    return address;
  }

  /** Each value takes a slot for its address, and then one for each dynamic size. A scalar is a tensor of rank 0. */
  private passInputs(parameters: readonly Parameter[], inputs: readonly (Resident | TensorData)[]): void {
    let slot = 0;
    for (const [i, input] of inputs.entries()) {
      this.setSlot(
        slot++,
        "address" in input ? input.address : this.copyIn(input, this.temporary(input.data.byteLength)),
      );
      for (const [dim, size] of parameters[i].shape.entries())
        if (size === null) this.setSlot(slot++, input.shape[dim]);
    }
  }

  private takeOutputs(parameters: readonly Parameter[]): Resident[] {
    let slot = 0;
    return parameters.map(({ type, shape }) => {
      const address = this.getSlot(slot++);
      this.temporaries.delete(address);
      return { type, address, shape: shape.map((size) => size ?? this.getSlot(slot++)) };
    });
  }

  private explain(error: unknown): unknown {
    if (error instanceof WebAssembly.RuntimeError) return new RuntimeError(`the program crashed: ${error.message}`);
    if (error instanceof RangeError && /call stack/.test(error.message))
      return new RuntimeError("calls are nested too deeply");
    if (!(error instanceof CheckFailure)) return error;
    const { text = "", relation, areFloats, location } = this.header.sites[error.site];
    const compared = BigInt64Array.of(error.first, error.second);
    const [first, second] = areFloats ? new Float64Array(compared.buffer) : compared;
    return new RuntimeError(relation ? `${text} (it is not true that ${first} ${relation} ${second})` : text, location);
  }

  /** The caller owns the results, and frees each with `release`. */
  call(position: number, inputs: readonly (Resident | TensorData)[]): Resident[] {
    const signature = this.header.functions[position];
    try {
      this.passInputs(signature.inputs, inputs);
      this.alive.program.call(position, this.slots);
      return this.takeOutputs(signature.outputs);
    } catch (error) {
      throw this.explain(error);
    } finally {
      for (const address of this.temporaries) this.heap.release(address);
      this.temporaries.clear();
    }
  }

  upload(tensor: TensorData): Resident {
    return {
      type: tensor.type,
      shape: [...tensor.shape],
      address: this.copyIn(tensor, this.allocate(tensor.data.byteLength)),
    };
  }

  /** A copy of the elements from `start` up to `end`, in row-major order. */
  read({ type, address }: Resident, start: number, end: number): ElementArray {
    const data = new (arrayClassOf(type))(end - start);
    bytesOf(data).set(this.memory.view(address + byteLengthOf({ type, shape: [start] }), data.byteLength));
    return signExtended(type, data);
  }

  release({ address }: Resident): void {
    this.heap.release(address);
  }

  startProfile(): void {
    this.profile = new Map();
  }

  endProfile(): KernelProfile[] {
    const entries = [...(this.profile?.values() ?? [])];
    this.profile = undefined;
    return entries;
  }

  dispose(): void {
    this.running?.pool.stop();
    this.running = undefined;
    // Tensors can still be read. The rest need not wait for the garbage collector, which does not know its size.
    const data = { address: this.memory.dataAddress, bytes: this.header.dataBytes };
    for (const span of [data, ...this.heap.freeSpans]) this.memory.discard?.(span);
  }
}
