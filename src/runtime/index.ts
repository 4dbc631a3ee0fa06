// The entry `tessera-mlir/runtime`: all that running a compiled module takes, and none of the compiler.
export type { ElementArray, TensorData } from "./elements.ts";
export type { KernelProfile } from "./engine.ts";
export { RuntimeError } from "./errors.ts";
export type { ModelInput, ModelInputs, PlainInput } from "./inputs.ts";
export { type LoadOptions, load, type ModuleSource } from "./load.ts";
export { Model, type RunOptions } from "./model.ts";
export type { Parameter, Signature } from "./module-format.ts";
export { decodeNpy, encodeNpy } from "./npy.ts";
export { Tensor } from "./tensor.ts";
