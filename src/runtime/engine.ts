import { type Backend, failCheck, type HostCalls, type LoadedCode, type Memory } from "./backend.ts";
import { bytesOf, type ElementArray, numberCount, type TensorData } from "./elements.ts";
import { RuntimeError } from "./errors.ts";
import { explain } from "./failures.ts";
import { GROWTH_WORDS, type Growth, GrowthWord, type Part, Permit, Runs, spareAxisOf } from "./growth.ts";
import { Heap, type HeapBooks } from "./heap.ts";
import { JobBoard } from "./job-board.ts";
import { type Header, type Parameter, padded, type Signature } from "./module-format.ts";
import type { ModuleContents } from "./module-reader.ts";
import { isNativeTarget } from "./native-abi.ts";
import type { Threads } from "./platform.ts";
import { type KernelProfile, recordLaunch } from "./profile.ts";
import { elementsIn, type Passed, type Resident } from "./resident.ts";
import { Slots } from "./slots.ts";
import { ThreadPool, UNSHARED_WORK } from "./thread-pool.ts";

export type { KernelProfile };

/** A kernel that has just run. */
export interface Launch {
  readonly kernel: string;
  readonly location: string | undefined;
  /** The start of the memory that the argument in `slot` points at. */
  buffer(slot: number, bytes: number): Uint8Array;
}

/** What another thread needs to make an engine on the same memory, code and workers. */
export interface EngineSetup {
  readonly header: Header;
  readonly code: LoadedCode["forWorkers"];
  readonly slotsStart: number;
  readonly threads: number;
  readonly board: SharedArrayBuffer | undefined;
}

/** What only one of the engines on a memory can have at a time. */
export interface Loan {
  readonly books: HeapBooks;
  readonly profile: Map<number, KernelProfile> | undefined;
}

/** A module with this many constants is sure to use its threads, so they start while it loads. */
const LARGE_DATA_BYTES = 1 << 22;

/** A loaded module with its memory and threads. Its calls block, and trust that the inputs fit the signature. */
export class Engine {
  readonly slots: Slots;
  /** Heard only on the engine's own thread. */
  afterLaunch?: (launch: Launch) => void;
  private readonly heap: Heap;
  /** Set while each launch is timed. */
  private profile: Map<number, KernelProfile> | undefined;
  /** What the running call has allocated and not released. */
  private readonly temporaries = new Set<number>();
  /** The rooms that the running call may write to. Its code takes them for its own, and may release them. */
  private readonly lent = new Set<number>();
  private readonly growthWords = new Map<Growth, Int32Array>();
  private isCancelled: (() => boolean) | undefined;
  private pool!: ThreadPool;
  /** Kept while the memory is not shared, since other memory needs the code loaded anew. */
  private codeBytes: Uint8Array<ArrayBuffer> | undefined;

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
    const codeBytes = (await reader.readCode())[chosen];
    const hasThreads = platform.canShareMemory && threads > 1;
    const memory = backends[header.code[chosen].target].createMemory(header.dataBytes, hasThreads);
    await reader.readData((offset, length) => memory.view(memory.dataAddress + offset, length));
    const engine = new Engine(header, memory);
    const code = await memory.instantiate(codeBytes, engine.hostCalls);
    engine.pool = new ThreadPool(code, hasThreads && memory.isShared ? threads : 1, platform);
    if (!memory.isShared) engine.codeBytes = codeBytes;
    if (header.dataBytes > LARGE_DATA_BYTES) engine.pool.start();
    return engine;
  }

  /** An engine with an empty heap, in the memory of one on another thread. */
  static attach({ header, code, slotsStart, threads, board }: EngineSetup, backend: Backend): Engine {
    const { memory, instantiate } = backend.attach(code);
    const engine = new Engine(header, memory, slotsStart);
    engine.pool = new ThreadPool(instantiate(engine.hostCalls), threads, undefined, board && new JobBoard(board));
    return engine;
  }

  private constructor(
    private readonly header: Header,
    private readonly memory: Memory,
    slotsStart?: number,
  ) {
    this.heap = new Heap(memory);
    this.slots = new Slots(memory, slotsStart ?? this.allocate(Slots.bytesFor(header.slotCount)), header.slotCount);
  }

  /** This engine, or if other threads cannot use its memory, one that takes its place. */
  async inSharedMemory(): Promise<Engine> {
    const { header, codeBytes, slots } = this;
    const memory = this.memory.toShared?.();
    if (!memory || !codeBytes) return this;
    const engine = new Engine(header, memory, slots.start);
    engine.pool = new ThreadPool(await memory.instantiate(codeBytes, engine.hostCalls), 1);
    engine.receive(this.lend(true));
    return engine;
  }

  /** For `attach`. Only this engine can start the workers, so it does. */
  setup(): EngineSetup {
    const { header, slots, pool } = this;
    pool.start();
    return {
      header,
      code: pool.code.forWorkers,
      slotsStart: slots.start,
      threads: pool.threads,
      board: pool.board?.buffer,
    };
  }

  /** Hands over the free memory, and if asked the tensors too. */
  lend(withTensors: boolean): Loan {
    return { books: this.heap.handOver(withTensors), profile: this.profile };
  }

  receive({ books, profile }: Loan): void {
    this.heap.receive(books);
    this.profile = profile;
  }

  /** For another thread that reads results. */
  get sharedCode(): LoadedCode["forWorkers"] | undefined {
    return this.memory.isShared ? this.pool.code.forWorkers : undefined;
  }

  get functions(): readonly Signature[] {
    return this.header.functions;
  }

  get usedBytes(): number {
    return this.heap.usedBytes;
  }

  private allocate(bytes: number, site?: number): number {
    return this.heap.allocateOrThrow(bytes, this.header, site);
  }

  private temporary(bytes: number, site?: number): number {
    const address = this.allocate(bytes, site);
    this.temporaries.add(address);
    return address;
  }

  private readonly hostCalls: HostCalls = {
    allocate: (site, bytes) => this.temporary(bytes, site),
    release: (site, address) => {
      if (this.lent.has(address)) return;
      if (!this.temporaries.delete(address))
        throw new RuntimeError("frees memory that is not allocated", this.header.sites[site].location);
      this.heap.release(address);
    },
    launch: (site, kernel, units, operations, bytes, wantedScratch) => {
      const { pool } = this;
      const scratchBytes = padded(wantedScratch);
      const scratch = scratchBytes > 0 ? this.temporary(scratchBytes * pool.threads, site) : 0;
      const start = this.profile ? performance.now() : 0;
      pool.run(
        { kernel, slots: this.slots.address, units, scratch, scratchBytes },
        operations,
        bytes,
        this.isCancelled && this.hostCalls.poll,
      );
      if (this.profile)
        recordLaunch(this.profile, this.header, site, { milliseconds: performance.now() - start, operations, bytes });
      this.afterLaunch?.(this.launchAt(site));
      if (scratchBytes > 0) this.hostCalls.release(site, scratch);
    },
    poll: () => {
      if (this.isCancelled?.()) throw new RuntimeError("the call was cancelled");
    },
    fail: failCheck,
  };

  private launchAt(site: number): Launch {
    const { text: kernel = "", location } = this.header.sites[site];
    // Wasm writes only the low word of a kernel's pointer.
    const addressIn = (slot: number): number =>
      isNativeTarget(this.pool.code.forWorkers.target) ? this.slots.get(slot) : this.slots.lowWordOf(slot);
    return { kernel, location, buffer: (slot, bytes): Uint8Array => this.memory.view(addressIn(slot), bytes) };
  }

  private copyIn(tensor: TensorData, address: number): number {
    this.memory.view(address, tensor.data.byteLength).set(bytesOf(tensor.data));
    return address;
  }

  /** The tensor in `room` by itself, for a function that takes no room there. */
  private withoutRoom(room: Resident, { shape }: Part): Resident {
    const { type } = room;
    const runs = new Runs(room, shape);
    const count = numberCount({ type, shape });
    return this.inMemory({ type, shape, data: runs.gather(this.read(room, ...runs.span(0, count)), 0, count) });
  }

  private inMemory(tensor: TensorData): Resident {
    const { type, shape, data } = tensor;
    return { type, shape, address: this.copyIn(tensor, this.temporary(data.byteLength)) };
  }

  /** Memory that is not shared empties its views when it grows. */
  private wordsOf(growth: Growth): Int32Array {
    const { memory, growthWords } = this;
    const known = growthWords.get(growth);
    if (known?.length) return known;
    const view = memory.view(memory.dataAddress + growth.at, GROWTH_WORDS * Int32Array.BYTES_PER_ELEMENT);
    const words = new Int32Array(view.buffer, view.byteOffset, GROWTH_WORDS);
    growthWords.set(growth, words);
    return words;
  }

  /** `input` in memory, as the code expects it. */
  private placed(input: Passed, growth: Growth | undefined): Resident {
    const { shape, part } = input;
    const room = "address" in input ? input : this.inMemory(input);
    const spareAxis = part ? spareAxisOf(shape, part.shape) : -1;
    const keepsRoom = spareAxis < 0 || spareAxis === growth?.axis;
    if (growth) {
      const words = this.wordsOf(growth);
      const mayAppend = keepsRoom && part?.mayGrow;
      // A caller who passes arrays would only copy the result out, and has no use for room in it.
      words[GrowthWord.permit] = mayAppend ? Permit.append : part ? Permit.leaveRoom : Permit.none;
      words[GrowthWord.inputLength] = (part ?? input).shape[growth.axis];
      if (mayAppend) this.lent.add(room.address);
    }
    return part && !keepsRoom ? this.withoutRoom(room, part) : room;
  }

  private passInputs(parameters: readonly Parameter[], inputs: readonly Passed[], growths: readonly Growth[]): void {
    const byInput = new Map(growths.map((growth) => [growth.input, growth]));
    this.slots.pass(
      parameters,
      inputs.map((input, i) => this.placed(input, byInput.get(i))),
    );
  }

  private takeOutputs(parameters: readonly Parameter[], growths: readonly Growth[]): Resident[] {
    const outputs = this.slots.take(parameters);
    for (const { address } of outputs) this.temporaries.delete(address);
    for (const growth of growths) {
      const room = outputs[growth.output];
      const shape = room.shape.with(growth.axis, this.wordsOf(growth)[GrowthWord.outputLength]);
      outputs[growth.output] = { ...room, part: { shape } };
    }
    return outputs;
  }

  /**
   * The caller owns the results, and frees each with `release`, but for one that has grown at the address of an input.
   * `isCancelled` is asked about once a millisecond, or more.
   */
  call(position: number, inputs: readonly Passed[], isCancelled?: () => boolean): Resident[] {
    const signature = this.header.functions[position];
    const growths = this.header.growths?.filter((growth) => growth.function === position) ?? [];
    this.isCancelled = isCancelled;
    try {
      this.passInputs(signature.inputs, inputs, growths);
      const isWatched = this.profile ?? this.afterLaunch;
      this.pool.code.call(position, this.slots.address, isWatched ? 0 : UNSHARED_WORK);
      return this.takeOutputs(signature.outputs, growths);
    } catch (error) {
      const meant = inputs.map(({ type, shape, part }) => ({ type, shape: part?.shape ?? shape }));
      throw explain(error, this.header.sites, signature, meant, this.memory);
    } finally {
      for (const address of this.temporaries) this.heap.release(address);
      this.temporaries.clear();
      this.lent.clear();
    }
  }

  upload(tensor: TensorData): Resident {
    return {
      type: tensor.type,
      shape: [...tensor.shape],
      address: this.copyIn(tensor, this.allocate(tensor.data.byteLength)),
    };
  }

  read(resident: Resident, start: number, end: number): ElementArray {
    return elementsIn(this.memory, resident, start, end);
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
    this.pool.stop();
    this.memory.discard?.();
  }
}
