// The entry `tessera-mlir/native`, for Node only.
export { NativeUnavailableError } from "./compiler/targets/llvm/clang.node.ts";
export { type NativeTargetOptions, nativeTarget } from "./compiler/targets/llvm/native-target.node.ts";
