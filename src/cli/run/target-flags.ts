import type { Target } from "../../compiler/target.ts";
import { writeError } from "../files.ts";
import { choiceFlag, type FlagValues, textFlag } from "../flags.ts";

export const targetFlags = {
  "iree-hal-target-backends": choiceFlag(["wasm", "llvm-cpu"], "Build Wasm (the default), or machine code"),
  "iree-hal-target-device": choiceFlag(["local"], "Accepted for IREE's sake: the CPU is the only device"),
  "iree-hal-local-target-device-backends": choiceFlag(["wasm", "llvm-cpu"], "The same as --iree-hal-target-backends"),
  "iree-llvmcpu-target-cpu": textFlag("CPU", "For llvm-cpu: host (the default), x86-64-v3, neoverse-n1 ..."),
  "iree-hal-dump-executable-intermediates-to": textFlag(
    "FOLDER",
    "For llvm-cpu: keep the LLVM IR and object files here",
  ),
  clang: textFlag("PATH", "For llvm-cpu: the clang to run, instead of the one on PATH"),
};

/** Nothing stands for Wasm, which is also what a machine without LLVM gets. */
export async function targetOf(flags: FlagValues<typeof targetFlags>): Promise<Target | undefined> {
  if ((flags["iree-hal-target-backends"] ?? flags["iree-hal-local-target-device-backends"]) !== "llvm-cpu")
    return undefined;
  const { nativeTarget, NativeUnavailableError } = await import("../../native.node.ts");
  try {
    return await nativeTarget({
      cpu: flags["iree-llvmcpu-target-cpu"],
      clang: flags.clang,
      dumpTo: flags["iree-hal-dump-executable-intermediates-to"],
    });
  } catch (error) {
    if (!(error instanceof NativeUnavailableError)) throw error;
    writeError(`warning: ${error.message}; building for Wasm instead\n`);
    return undefined;
  }
}

/** The flags that ask for the same kind of code again, each after a space. */
export function spellTarget(flags: FlagValues<typeof targetFlags>): string {
  return (["iree-hal-target-backends", "iree-hal-local-target-device-backends", "iree-llvmcpu-target-cpu"] as const)
    .map((name) => (flags[name] === undefined ? "" : ` --${name}=${flags[name]}`))
    .join("");
}
