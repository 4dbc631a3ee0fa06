import { type MessagePort, parentPort } from "node:worker_threads";
import { registerOnDemand } from "../../compiler/on-demand/loaders.ts";
import type { Target } from "../../compiler/target.ts";
import { UsageError } from "../../rewrite/pass.ts";
import { portOf } from "../../runtime/threads.node.ts";
import { serveCompiler } from "./serve-compiler.ts";
import type { Job } from "./service.ts";

async function targetFor({ native, isForGpu }: Job): Promise<Target | undefined> {
  if (isForGpu) return (await import("../../compiler/targets/webgpu/webgpu.ts")).webgpuTarget;
  if (!native) return undefined;
  const { nativeTarget } = await import("../../compiler/targets/llvm/native-target.node.ts");
  return nativeTarget(native).catch((error: unknown) => {
    if (native.orWasm && error instanceof UsageError) return undefined;
    throw error;
  });
}

/** Makes this Node worker compile for the thread that started it. */
export function serveParent(): void {
  serveCompiler(portOf(parentPort as MessagePort), registerOnDemand, targetFor);
}
