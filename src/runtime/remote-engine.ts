import type { ByteSource } from "./byte-source.ts";
import { type CancelToken, cancel, newCancelToken } from "./cancel-token.ts";
import type { ElementArray, TensorData } from "./elements.ts";
import type { Engine, KernelProfile } from "./engine.ts";
import type { EngineHandle } from "./engine-handle.ts";
import { RuntimeError } from "./errors.ts";
import type { Signature } from "./module-format.ts";
import type { ProgressListener } from "./module-reader.ts";
import { elementsIn, type Passed, type Resident } from "./resident.ts";
import { cancelledBy } from "./signals.ts";
import { LinearMemory } from "./wasm-memory.ts";
import { type Lender, lend, WorkerLink } from "./worker-link.ts";

/** A result, and how many bytes the engine's tensors take after it. */
type Metered<T> = [value: T, usedBytes: number];

export interface EngineService extends Pick<Engine, "read" | "startProfile" | "endProfile"> {
  load(threads: number): Promise<Metered<{ functions: readonly Signature[]; memory?: WebAssembly.Memory }>>;
  call(position: number, inputs: readonly Passed[], token?: CancelToken): Metered<Resident[]>;
  upload(tensor: TensorData): Metered<Resident>;
  release(resident: Resident): Metered<void>;
}

export interface PageService extends Lender {
  onProgress: ProgressListener;
}

export const engineWorker = (): Worker =>
  new Worker(new URL("./engine.worker.js", import.meta.url), { type: "module" });

/** An engine in a worker. It takes requests in the order in which they are made. */
export class RemoteEngine implements EngineHandle {
  functions: readonly Signature[] = [];
  usedBytes = 0;
  readNow: EngineHandle["readNow"];

  static async load(source: ByteSource, threads: number, onProgress?: ProgressListener): Promise<RemoteEngine> {
    const worker = new WorkerLink<EngineService, PageService>(engineWorker(), {
      ...lend(source),
      onProgress: (loaded, total): void => onProgress?.(loaded, total),
    });
    const engine = new RemoteEngine(worker);
    try {
      const { functions, memory } = await engine.meter(worker.remote.load(threads));
      const shared = memory && new LinearMemory(memory);
      engine.functions = functions;
      engine.readNow = shared && ((resident, start, end): ElementArray => elementsIn(shared, resident, start, end));
      return engine;
    } catch (error) {
      worker.stop();
      throw error;
    }
  }

  private constructor(private readonly worker: WorkerLink<EngineService, PageService>) {}

  private async meter<T>(reply: Promise<Metered<T>>): Promise<T> {
    const [value, usedBytes] = await reply;
    this.usedBytes = usedBytes;
    return value;
  }

  call(position: number, inputs: readonly Passed[], signal?: AbortSignal): Promise<Resident[]> {
    const { remote } = this.worker;
    if (!signal) return this.meter(remote.call(position, inputs));
    const token = newCancelToken();
    const end = (): void => cancel(token);
    return cancelledBy(signal, end, this.meter(remote.call(position, inputs, token))).finally(end);
  }

  upload(tensor: TensorData): Promise<Resident> {
    return this.meter(this.worker.remote.upload(tensor));
  }

  read(resident: Resident, start: number, end: number): Promise<ElementArray> {
    return this.worker.remote.read(resident, start, end);
  }

  release(resident: Resident): void {
    // This fails only if the worker stops, which frees everything.
    if (this.worker.isRunning) this.meter(this.worker.remote.release(resident)).catch(() => undefined);
  }

  startProfile(): void {
    this.worker.remote.startProfile.asEvent();
  }

  endProfile(): Promise<KernelProfile[]> {
    return this.worker.remote.endProfile();
  }

  dispose(): void {
    this.readNow = undefined;
    this.worker.stop(new RuntimeError("the model has been disposed"));
  }
}
