/** What compiled code calls. `site` is a position in the header's `sites`. Any of these may throw. */
export interface HostCalls {
  allocate(site: number, bytes: number): number;
  release(site: number, address: number): void;
  /** Runs a kernel over `units` independent units of work, with its arguments in the slots. */
  launch(site: number, kernel: number, units: number, operations: number, bytes: number, scratchBytes: number): void;
  /** A check failed. `first` and `second` are the values that it compared. */
  fail(site: number, first: bigint, second: bigint): never;
}

/** Runs a kernel's units from `begin` up to `end`. */
export type KernelRunner = (kernel: number, slots: number, begin: number, end: number, scratch: number) => void;

/** A module's code, loaded. */
export interface LoadedCode {
  /** Runs an exported function, which reads its inputs from the slots and leaves its outputs there. */
  call(position: number, slots: number): void;
  readonly runKernel: KernelRunner;
  /** What a worker needs to run the same kernels on the same memory. */
  readonly forWorkers: { readonly target: string };
}

/** The address space that compiled code runs in. */
export interface Memory {
  /** Where the module's data begins. */
  readonly dataAddress: number;
  /** The free addresses that it starts with. */
  readonly spare: Span;
  view(address: number, length: number): Uint8Array;
  /** At least `bytes` more addresses, or nothing if there are none. */
  extend(bytes: number): Span | undefined;
  /** Gives the pages within `span` back to the system, where that can be done. Their contents are lost. */
  discard?(span: Span): void;
}

export interface Span {
  address: number;
  bytes: number;
}

/** One way of running code: the Wasm engine, or the machine itself. */
export interface Backend {
  supports(features: readonly string[]): boolean;
  createMemory(
    dataBytes: number,
  ): Memory & { instantiate(code: Uint8Array<ArrayBuffer>, host: HostCalls): Promise<LoadedCode> };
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
