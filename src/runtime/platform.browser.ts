import { type ByteSource, responseSource } from "./byte-source.ts";
import { RuntimeError } from "./errors.ts";
import type { CallerService } from "./local-engine.ts";
import type { Platform } from "./platform.ts";
import { engineWorker, RemoteEngine } from "./remote-engine.ts";
import { browserThreads } from "./threads.browser.ts";
import { WorkerLink } from "./worker-link.ts";

export const platform: Platform = {
  ...browserThreads,

  async open(location): Promise<ByteSource> {
    const response = await fetch(location).catch((error: Error) => {
      throw new RuntimeError(`cannot fetch the module at '${location}': ${error.message}`);
    });
    return responseSource(response);
  },

  loadInWorker: "document" in globalThis ? RemoteEngine.load : undefined,
  startCaller: browserThreads.canShareMemory
    ? async (): Promise<WorkerLink<CallerService>> => new WorkerLink(engineWorker(), {})
    : undefined,
};
