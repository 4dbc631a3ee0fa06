import type { EngineHandle } from "../engine-handle.ts";
import type { ModuleContents } from "../module-reader.ts";

/** The rest of this folder loads only for a module that needs it. */
export async function gpuEngineFor(contents: ModuleContents, device?: object): Promise<EngineHandle> {
  return (await import("./engine.ts")).GpuEngine.load(contents, device);
}

export async function hasGpu(device?: object): Promise<boolean> {
  const { openGpu } = await import("./device.ts");
  return openGpu(device).then(Boolean, () => false);
}
