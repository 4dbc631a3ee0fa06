// The entry `tessera-mlir/webgpu`: the target for `compile`. `load` needs nothing of it.
export { webgpuTarget } from "./compiler/targets/webgpu/webgpu.ts";
