// The entry `tessera-mlir/native`, for Node only.
import { nativeRecipes } from "./api/offload/service.ts";
import type { Target } from "./compiler/target.ts";
import * as llvm from "./compiler/targets/llvm/native-target.node.ts";

export { NativeUnavailableError } from "./compiler/targets/llvm/clang.node.ts";
export type { NativeTargetOptions } from "./compiler/targets/llvm/native-target.node.ts";

/** A target for `compile` that makes machine code. Throws a `NativeUnavailableError` if this machine cannot make any. */
export async function nativeTarget(options: llvm.NativeTargetOptions = {}): Promise<Target> {
  const target = await llvm.nativeTarget(options);
  nativeRecipes.set(target, { ...options });
  return target;
}
