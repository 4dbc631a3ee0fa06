// An engine loads only when a module needs it on this thread. A page's main thread never needs the CPU's.
import type { EngineHandle } from "./engine-handle.ts";
import type { ModuleContents } from "./module-reader.ts";

export async function cpuEngineFor(
  contents: ModuleContents,
  threads: number,
  allowNative?: boolean,
): Promise<EngineHandle> {
  return (await import("./cpu-engine.ts")).loadOnCpu(contents, threads, allowNative);
}

export async function gpuEngineFor(contents: ModuleContents, device?: object): Promise<EngineHandle> {
  return (await import("./webgpu/engine.ts")).GpuEngine.load(contents, device);
}

export async function hasGpu(device?: object): Promise<boolean> {
  const { openGpu } = await import("./webgpu/device.ts");
  return openGpu(device).then(Boolean, () => false);
}
