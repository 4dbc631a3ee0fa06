import { type ByteSource, responseSource } from "./byte-source.ts";
import { RuntimeError } from "./errors.ts";
import type { CallerService } from "./local-engine.ts";
import type { Platform } from "./platform.ts";
import { engineWorker, RemoteEngine } from "./remote-engine.ts";
import { browserThreads } from "./threads.browser.ts";
import { WorkerLink } from "./worker-link.ts";

/** A timer would wait 4 ms. */
function pause(): Promise<void> {
  const { port1, port2 } = new MessageChannel();
  return new Promise((resume) => {
    port1.onmessage = (): void => resume();
    port2.postMessage(undefined);
  });
}

export const platform: Platform = {
  pause,
  ...browserThreads,

  async open(location): Promise<ByteSource> {
    const response = await fetch(location).catch((error: Error) => {
      throw new RuntimeError(`cannot fetch the module at '${location}': ${error.message}`);
    });
    return responseSource(response);
  },

  async gpu(): Promise<GPU> {
    if (!navigator.gpu) throw new Error("there is no 'navigator.gpu' here");
    return navigator.gpu;
  },

  loadInWorker: "document" in globalThis ? RemoteEngine.load : undefined,
  startCaller: browserThreads.canShareMemory
    ? async (): Promise<WorkerLink<CallerService>> => new WorkerLink(engineWorker(), {})
    : undefined,
};
