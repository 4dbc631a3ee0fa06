/** The slot before the first is not 0 once the call has been cancelled. Native code reads it, where Wasm calls `poll`. */
export const CANCEL_SLOT = -1;

/** What compiled code calls. `site` is a position in the header's `sites`. Any of these may throw. */
export interface HostCalls {
  allocate(site: number, bytes: number): number;
  release(site: number, address: number): void;
  /** Runs a kernel over `units` independent units of work, with its arguments in the slots. */
  launch(site: number, kernel: number, units: number, operations: number, bytes: number, scratchBytes: number): void;
  /** Throws if the call has been cancelled. */
  poll(): void;
  /** A check failed. `first` and `second` are the values that it compared. */
  fail(site: number, first: bigint, second: bigint): never;
}

/** Runs a kernel's units from `begin` up to `end`. */
export type KernelRunner = (kernel: number, slots: number, begin: number, end: number, scratch: number) => void;

/** A module's code, loaded. */
export interface LoadedCode {
  /**
   * Runs an exported function, which reads its inputs from the slots and leaves its outputs there. It need not tell the
   * host of a launch of less than `directWork`.
   */
  call(position: number, slots: number, directWork?: number): void;
  readonly runKernel: KernelRunner;
  /** What a worker needs to run the same code on the same memory. */
  readonly forWorkers: { readonly target: string };
}

/** The address space that compiled code runs in. */
export interface Memory {
  /** Where the module's data begins. */
  readonly dataAddress: number;
  /** The free addresses that it starts with. */
  readonly spare: Span;
  /** Whether other threads can use it. */
  readonly isShared: boolean;
  view(address: number, length: number): Uint8Array;
  /** At least `bytes` more addresses, or nothing if there are none. */
  extend(bytes: number): Span | undefined;
  /** @internal Wasm may have `others` imports. */
  instantiate(code: Uint8Array<ArrayBuffer>, host: HostCalls, others?: WebAssembly.Imports): Promise<LoadedCode>;
  /** A copy that other threads can use, if they cannot use this. */
  toShared?(): Memory;
  /** Gives its pages back to the system, where that need not wait for the garbage collector. */
  discard?(): void;
}

export interface Span {
  address: number;
  bytes: number;
}

/** One way of running code: the Wasm engine, or the machine itself. */
export interface Backend {
  supports(features: readonly string[]): boolean;
  createMemory(dataBytes: number, wantsShared: boolean): Memory;
  /** In a worker, the memory and code that another thread has loaded. */
  attach(forWorkers: LoadedCode["forWorkers"]): { memory: Memory; instantiate(host: HostCalls): LoadedCode };
}

/** Thrown through compiled code by a failed check, on any thread. */
export class CheckFailure {
  constructor(
    readonly site: number,
    readonly first: bigint,
    readonly second: bigint,
  ) {}
}

export function failCheck(site: number, first: bigint, second: bigint): never {
  throw new CheckFailure(site, first, second);
}
