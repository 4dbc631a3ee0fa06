import { createRequire } from "node:module";

/** Dawn otherwise rounds its timestamps to 66 µs, as a page needs, and many kernels take less. */
const EXACT_TIMESTAMPS = "disable-dawn-features=timestamp_quantization";

/** Dawn lives only as long as this is referred to. */
let api: GPU | undefined;

/** WebGPU in Node: the program's own `navigator.gpu`, or else the optional package. */
export function dawn(): GPU {
  try {
    api ??= globalThis.navigator?.gpu ?? createRequire(import.meta.url)("webgpu").create([EXACT_TIMESTAMPS]);
    return api as GPU;
  } catch (error) {
    const [reason] = (error as Error).message.split("\n");
    throw new Error(`that takes Node 20.19 or later, and the package 'webgpu' (npm install webgpu): ${reason}`);
  }
}
