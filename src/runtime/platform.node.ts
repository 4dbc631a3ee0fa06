import { open } from "node:fs/promises";
import { createRequire } from "node:module";
import { availableParallelism } from "node:os";
import { setImmediate } from "node:timers/promises";
import { Worker } from "node:worker_threads";
import type { ByteSource } from "./byte-source.ts";
import type { Platform } from "./platform.ts";
import { WASM_TARGET } from "./wasm-backend.ts";

/** Node 22 takes the flag too, but its kernels get slower under it. */
const FIRST_NODE_TO_WIDEN = 24;
const MAX_READ_BYTES = 1 << 30;

const pathOf = (script: string): string => createRequire(import.meta.url).resolve(script);

const startThread: NonNullable<Platform["startThread"]> = async (script, functions, errors) =>
  (await import("./threads.node.ts")).linkedWorker(pathOf(script), functions, errors);

/** A thread that is stopped while it loads koffi aborts the whole process, so it says when that is over. */
const addonLoadedBy = (worker: Worker): Promise<unknown> =>
  new Promise((resolve) => worker.once("message", resolve).once("exit", resolve));

let stopping: Promise<void> | undefined;

export const platform: Platform = {
  parallelism: availableParallelism(),
  canShareMemory: true,
  widensVectors:
    process.arch === "x64" &&
    Number.parseInt(process.versions.node, 10) >= FIRST_NODE_TO_WIDEN &&
    process.execArgv.includes("--experimental-wasm-revectorize"),

  async open(location): Promise<ByteSource> {
    const file = await open(location);
    return {
      read: async (target) => (await file.read(target, 0, Math.min(target.length, MAX_READ_BYTES))).bytesRead,
      close: () => file.close(),
    };
  },

  startWorker(setup): () => void {
    const worker = new Worker(pathOf("#worker"), { workerData: setup, execArgv: [] });
    // The other threads take over the chunks of a worker that could not start.
    worker.on("error", () => undefined);
    const stoppable = setup.program.target === WASM_TARGET ? Promise.resolve() : addonLoadedBy(worker);
    void stoppable.then(() => worker.unref());
    return () => {
      stopping = Promise.all([stopping, stoppable.then(() => worker.terminate())]).then(() => undefined);
    };
  },

  workersStopped: async () => stopping,

  startThread,
  startCaller: () => startThread("#worker", {}),
  inTemporaryFolder: async (action) => (await import("./temporary-folder.node.ts")).inTemporaryFolder(action),
  pause: () => setImmediate(),

  gpu: async () => (await import("./webgpu/dawn.node.ts")).dawn(),
  nativeBackends: async () => (await import("./native-backend.node.ts")).nativeBackends(),
};
