import type { Threads } from "./platform.ts";

/** Memory can be shared only on a page that is cross-origin isolated. */
const canShareMemory = globalThis.crossOriginIsolated === true;

export const browserThreads: Threads = {
  parallelism: canShareMemory ? navigator.hardwareConcurrency : 1,
  canShareMemory,

  startWorker(setup): () => void {
    // Bundlers find workers by this exact form. The paths are those in dist/.
    const worker = new Worker(new URL("./kernel.worker.js", import.meta.url), { type: "module" });
    // The other threads take over the chunks of a worker that could not start.
    worker.onerror = (event): void => event.preventDefault();
    worker.postMessage(setup);
    return () => worker.terminate();
  },
};
