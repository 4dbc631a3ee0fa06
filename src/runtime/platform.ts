import type { Backend, LoadedCode } from "./backend.ts";
import type { ByteSource } from "./byte-source.ts";
import type { EngineHandle } from "./engine-handle.ts";
import type { CallerService } from "./local-engine.ts";
import type { ProgressListener } from "./module-reader.ts";
import type { ErrorCodec, WorkerLink } from "./worker-link.ts";

/** What a worker is started with. */
export interface WorkerSetup {
  readonly program: LoadedCode["forWorkers"];
  readonly board: SharedArrayBuffer;
  /** Counts from 1. */
  readonly thread: number;
}

export interface Threads {
  /** How many threads can run at once; 1 where memory cannot be shared. */
  readonly parallelism: number;
  readonly canShareMemory: boolean;
  /** Starts a thread that does not keep the process alive, and gives a way to stop it. */
  startWorker(setup: WorkerSetup): () => void;
}

/** What differs between Node and a browser. The package's `#platform` import picks one. */
export interface Platform extends Threads {
  /** Whether the engine is known to join pairs of 128-bit vectors. */
  readonly widensVectors?: boolean;
  /** Opens a file path, or a URL. */
  open(location: string | URL): Promise<ByteSource>;
  /** Set on a thread that must never be kept busy: a page's main thread. */
  loadInWorker?(source: ByteSource, threads: number, onProgress?: ProgressListener): Promise<EngineHandle>;
  /** A stopped worker holds its model's memory until the event loop has seen it end, which a loop of loads never lets it. */
  workersStopped?(): Promise<unknown>;
  /** Starts a thread that makes calls for this one, where memory can be shared. */
  startCaller?(): Promise<WorkerLink<CallerService>>;
  /** In Node, starts one of the package's scripts on a thread. In a browser, bundlers must see each such call. */
  startThread?<Remote extends object, Local extends object>(
    script: string,
    functions: Local,
    errors?: ErrorCodec,
  ): Promise<WorkerLink<Remote, Local>>;
  inTemporaryFolder?<T>(action: (folder: string) => Promise<T>): Promise<T>;
  /** Lets the event loop turn, where loading happens on the thread that has one to serve. */
  pause(): Promise<void>;
  /** @internal WebGPU's entry. It rejects with the reason if there is none. */
  gpu(): Promise<GPU>;
  /** The ways to run machine code, by target, where there are any. */
  nativeBackends?(): Promise<Record<string, Backend>>;
}
