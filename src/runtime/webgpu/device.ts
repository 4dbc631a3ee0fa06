import { platform } from "#platform";
import { RuntimeError } from "../errors.ts";
import type { BindingLimits } from "./bindings.ts";
import type { ShaderFeature } from "./manifest.ts";

/** WebGPU's flags for a buffer's usage. Node has no global for them. */
export const Usage = {
  mapRead: 1,
  copySource: 4,
  copyTarget: 8,
  uniform: 64,
  storage: 128,
  queryResolve: 512,
} as const;

/** A buffer that holds tensors can be bound in either way, and copied. */
export const TENSOR_USAGE = Usage.storage | Usage.uniform | Usage.copySource | Usage.copyTarget;

/** A device, and what the runtime needs to know of it. */
export interface Gpu {
  readonly device: GPUDevice;
  readonly features: ReadonlySet<ShaderFeature>;
  readonly limits: BindingLimits;
  /** Why the device no longer works. */
  loss?: string;
}

const WANTED_FEATURES: readonly GPUFeatureName[] = ["subgroups", "timestamp-query"];
const MAX_PAGE_BYTES = 1 << 30;
const ERROR_FILTERS: readonly GPUErrorFilter[] = ["validation", "internal", "out-of-memory"];

function describe(device: GPUDevice, language: WGSLLanguageFeatures | undefined): Gpu {
  const { limits } = device;
  const features = new Set<ShaderFeature>();
  // Without its subgroup's number, a thread does not know which others it shares one with.
  if (device.features.has("subgroups") && language?.has("subgroup_id")) features.add("subgroups");
  if (language?.has("packed_4x8_integer_dot_product")) features.add("packed-dots");
  const largest = Math.min(limits.maxStorageBufferBindingSize, limits.maxBufferSize, MAX_PAGE_BYTES);
  const gpu: Gpu = {
    device,
    features,
    limits: {
      pageBytes: 2 ** Math.floor(Math.log2(largest)),
      storageBuffers: limits.maxStorageBuffersPerShaderStage,
      uniformBuffers: limits.maxUniformBuffersPerShaderStage,
      uniformBytes: limits.maxUniformBufferBindingSize,
    },
  };
  device.lost.then(({ message, reason }) => {
    gpu.loss = message || reason;
  });
  return gpu;
}

async function request(): Promise<Gpu> {
  const api = await platform.gpu();
  const adapter = await api.requestAdapter({ powerPreference: "high-performance" });
  if (!adapter) throw new Error("there is no adapter");
  const requiredFeatures = WANTED_FEATURES.filter((feature) => adapter.features.has(feature));
  return describe(await adapter.requestDevice({ requiredFeatures }), api.wgslLanguageFeatures);
}

let shared: Promise<Gpu> | undefined;

/** The `given` device, or else the one that models share. That has WebGPU's default limits, and is replaced if it is lost. */
export async function openGpu(given?: object): Promise<Gpu> {
  if (given) return describe(given as GPUDevice, (await platform.gpu().catch(() => undefined))?.wgslLanguageFeatures);
  shared ??= request();
  const asked = shared;
  const gpu = await asked.catch((error: Error) => {
    shared = undefined;
    throw new RuntimeError(`the module needs a GPU, through WebGPU: ${error.message}`);
  });
  if (gpu.loss === undefined) return gpu;
  if (shared === asked) shared = undefined;
  return openGpu();
}

export function throwIfLost({ loss }: Gpu): void {
  if (loss !== undefined) throw new RuntimeError(`the GPU has been lost, so the model must be loaded again: ${loss}`);
}

/**
 * Runs `action`, and gives the error that the device will report for it, if any. It must not wait: other users of the
 * device have their own errors.
 */
export function errorOf({ device }: Gpu, action: () => void): Promise<RuntimeError | undefined> {
  for (const filter of ERROR_FILTERS) device.pushErrorScope(filter);
  let scopes: Promise<GPUError | null>[];
  try {
    action();
  } finally {
    scopes = ERROR_FILTERS.map(() => device.popErrorScope().catch(() => null));
  }
  // A buffer that could not be allocated makes every use of it invalid, so that comes first.
  return Promise.all(scopes).then(([outOfMemory, internal, invalid]) => {
    if (outOfMemory) return new RuntimeError(`out of memory on the GPU: ${outOfMemory.message}`);
    const error = internal ?? invalid;
    return error ? new RuntimeError(`the GPU refuses the work: ${error.message}`) : undefined;
  });
}
