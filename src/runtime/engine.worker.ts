// Holds an engine for a page, whose own thread must not wait, or makes calls for an engine in another worker.
import { watch } from "./cancel-token.ts";
import { Engine } from "./engine.ts";
import { type CallerService, callerService } from "./local-engine.ts";
import { ModuleReader } from "./module-reader.ts";
import type { EngineService, PageService } from "./remote-engine.ts";
import { browserThreads } from "./threads.browser.ts";
import { WASM_TARGET, type WasmForWorkers, wasmBackend } from "./wasm-backend.ts";
import { borrow, giveAway, link } from "./worker-link.ts";

let engine: Engine;
const metered = <T>(value: T): [T, number] => [value, engine.usedBytes];

const page = link<PageService, EngineService & CallerService>(self, {
  ...callerService(async () => wasmBackend()),
  async load(threads): ReturnType<EngineService["load"]> {
    const reader = await ModuleReader.open(borrow(page), page.onProgress.asEvent);
    engine = await Engine.load(reader, { [WASM_TARGET]: wasmBackend() }, browserThreads, threads);
    return metered({ functions: engine.functions, memory: (engine.sharedCode as WasmForWorkers | undefined)?.memory });
  },
  call: (position, inputs, token) => metered(engine.call(position, inputs, token ? watch(token) : undefined)),
  upload: (tensor) => metered(engine.upload(tensor)),
  release: (resident) => metered(engine.release(resident)),
  read: (resident, start, end) => giveAway(engine.read(resident, start, end)),
  startProfile: () => engine.startProfile(),
  endProfile: () => engine.endProfile(),
});
