import { type BirpcReturn, createBirpc } from "birpc";
import { type ByteSource, readUpTo } from "./byte-source.ts";
import { RuntimeError } from "./errors.ts";

/** Posting an error keeps neither its class nor its fields, so our own kinds travel as plain data. */
export interface ErrorCodec<Packed = unknown> {
  pack(error: unknown): Packed;
  unpack(packed: Packed): unknown;
}

export const runtimeErrors: ErrorCodec<Pick<RuntimeError, "reason" | "location"> | { other: unknown }> = {
  pack: (error) =>
    error instanceof RuntimeError ? { reason: error.reason, location: error.location } : { other: error },
  unpack: (packed) => ("other" in packed ? packed.other : new RuntimeError(packed.reason, packed.location)),
};

/** The parts of birpc's messages that hold a result and an error. */
interface Message {
  readonly r?: unknown;
  readonly e?: unknown;
}

/** What is used of a worker, or of a worker's own scope. It names no type that a Node project lacks. */
export interface Port {
  addEventListener(type: "message", listener: (event: { readonly data: unknown }) => void): void;
  addEventListener(type: "error", listener: (event: { readonly message?: string }) => void): void;
  postMessage(message: unknown, options: { transfer: ArrayBufferLike[] }): void;
}

const givenAway = new WeakSet<ArrayBufferView>();

/** Marks a function's result, so that it moves to the other thread and is not copied. */
export function giveAway<View extends ArrayBufferView>(view: View): View {
  givenAway.add(view);
  return view;
}

/** Offers `functions` to the thread behind `port`, and gives that thread's own. */
export function link<Remote extends object, Local extends object>(
  port: Port,
  functions: Local,
  errors: ErrorCodec = runtimeErrors,
): BirpcReturn<Remote, Local> {
  return createBirpc<Remote, Local>(functions, {
    post(message: Message): void {
      const { r: result } = message;
      port.postMessage(message, {
        transfer: ArrayBuffer.isView(result) && givenAway.has(result) ? [result.buffer] : [],
      });
    },
    on: (listener) => port.addEventListener("message", ({ data }) => listener(data)),
    serialize: (message: Message) => (message.e ? { ...message, e: errors.pack(message.e) } : message),
    deserialize: (message: Message) => (message.e ? { ...message, e: errors.unpack(message.e) } : message),
    timeout: -1,
  });
}

/** A worker's functions, until it stops. Calls that are under way then fail, and so do later ones. */
export class WorkerLink<Remote extends object, Local extends object = object> {
  private readonly rpc: BirpcReturn<Remote, Local>;
  private stoppedBy: Error | undefined;

  constructor(
    private readonly worker: Port & { terminate(): void },
    functions: Local,
    errors?: ErrorCodec,
  ) {
    this.rpc = link(worker, functions, errors);
    worker.addEventListener("error", ({ message = "its script could not be loaded" }) =>
      this.stop(new RuntimeError(`a worker failed: ${message}`)),
    );
  }

  get isRunning(): boolean {
    return !this.stoppedBy;
  }

  get remote(): BirpcReturn<Remote, Local> {
    if (this.stoppedBy) throw this.stoppedBy;
    return this.rpc;
  }

  stop(reason: Error = new RuntimeError("the worker has stopped")): void {
    this.stoppedBy ??= reason;
    this.worker.terminate();
    this.rpc.$rejectPendingCalls(({ reject }) => reject(reason));
  }
}

/** Small enough that copying it does not cost a page a frame. */
const MAX_PIECE_BYTES = 1 << 21;

/** Lets another thread read bytes at its own pace. */
export interface Lender {
  pull(bytes: number): Promise<Uint8Array>;
}

export function lend(source: ByteSource): Lender {
  return {
    async pull(bytes): Promise<Uint8Array> {
      const piece = new Uint8Array(Math.min(bytes, MAX_PIECE_BYTES));
      return giveAway(piece.subarray(0, await readUpTo(source, piece)));
    },
  };
}

/** The lender closes its own source. */
export function borrow(lender: Lender): ByteSource {
  return {
    async read(target): Promise<number> {
      const piece = await lender.pull(target.length);
      target.set(piece);
      return piece.length;
    },
    close: async () => undefined,
  };
}
