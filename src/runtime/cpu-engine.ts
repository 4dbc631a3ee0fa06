import { platform } from "#platform";
import type { Backend } from "./backend.ts";
import { Engine } from "./engine.ts";
import { RuntimeError } from "./errors.ts";
import { LocalEngine } from "./local-engine.ts";
import type { Header } from "./module-format.ts";
import type { ModuleContents } from "./module-reader.ts";
import { isNativeTarget } from "./native-abi.ts";
import { WASM_TARGET, wasmBackend } from "./wasm-backend.ts";

async function backendsFor({ code }: Header, allowNative: boolean): Promise<Record<string, Backend>> {
  if (!platform.nativeBackends || !code.some(({ target }) => isNativeTarget(target)))
    return { [WASM_TARGET]: wasmBackend(platform.widensVectors) };
  if (!allowNative)
    throw new RuntimeError(
      "the module holds native code, which has no sandbox: if you trust it, pass 'allowNative: true'",
    );
  return platform.nativeBackends().catch((error: Error) => {
    throw new RuntimeError(`native code needs Linux and the package 'koffi' (npm install koffi): ${error.message}`);
  });
}

/** An engine on this thread, whose kernels run on the CPU. */
export async function loadOnCpu(contents: ModuleContents, threads: number, allowNative = false): Promise<LocalEngine> {
  await platform.workersStopped?.();
  const engine = await Engine.load(contents, await backendsFor(contents.header, allowNative), platform, threads);
  return new LocalEngine(engine, platform.startCaller);
}
