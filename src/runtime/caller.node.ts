import type { MessagePort } from "node:worker_threads";
import type { Backend } from "./backend.ts";
import { callerService } from "./local-engine.ts";
import { portOf } from "./threads.node.ts";
import { WASM_TARGET, wasmBackend } from "./wasm-backend.ts";
import { link } from "./worker-link.ts";

async function backendFor(target: string): Promise<Backend> {
  if (target === WASM_TARGET) return wasmBackend();
  return (await (await import("./native-backend.node.ts")).nativeBackends())[target];
}

/** Makes calls for the engine on the thread behind `port`. */
export function serveCalls(port: MessagePort): void {
  link(portOf(port), callerService(backendFor));
}
