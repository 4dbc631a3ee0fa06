import type { Target } from "../../compiler/target.ts";
import { UsageError } from "../../rewrite/pass.ts";
import { writeError } from "../files.ts";
import { choiceFlag, type FlagValues, textFlag } from "../flags.ts";

const BACKENDS = ["wasm", "llvm-cpu", "vmvx"] as const;

export const targetFlags = {
  "iree-hal-target-backends": choiceFlag(BACKENDS, "Build Wasm (the default, and what vmvx means), or machine code"),
  "iree-hal-target-device": choiceFlag(["local", "webgpu"], "Run kernels on the CPU (the default), or on a GPU"),
  "iree-hal-local-target-device-backends": choiceFlag(BACKENDS, "The same as --iree-hal-target-backends"),
  "iree-llvmcpu-target-cpu": textFlag("CPU", "For llvm-cpu: host (the default), x86-64-v3, neoverse-n1 ..."),
  "iree-llvmcpu-target-triple": textFlag("TRIPLE", "For llvm-cpu: checked to be this machine's, unless a CPU is named"),
  "iree-hal-dump-executable-intermediates-to": textFlag(
    "FOLDER",
    "For llvm-cpu: keep the LLVM IR and object files here",
  ),
  clang: textFlag("PATH", "For llvm-cpu: the clang to run, instead of the one on PATH"),
};

/** The processor alone decides the code, which calls no library of a system. */
function checkTriple(flags: FlagValues<typeof targetFlags>): void {
  const [architecture] = flags["iree-llvmcpu-target-triple"]?.split("-") ?? [];
  const isHosts = (process.arch === "arm64" ? ["aarch64", "arm64"] : ["x86_64"]).includes(architecture);
  const isNamed = !["host", "generic"].includes(flags["iree-llvmcpu-target-cpu"] ?? "host");
  if (architecture !== undefined && !isHosts && !(isNamed && ["x86_64", "aarch64", "arm64"].includes(architecture)))
    throw new UsageError(
      `'--iree-llvmcpu-target-triple' asks for ${architecture}: name an x86-64 or AArch64 processor with '--iree-llvmcpu-target-cpu', or build Wasm`,
    );
}

/** Nothing stands for Wasm, which is also what a machine without LLVM gets. */
export async function targetOf(flags: FlagValues<typeof targetFlags>): Promise<Target | undefined> {
  const isNative = (flags["iree-hal-target-backends"] ?? flags["iree-hal-local-target-device-backends"]) === "llvm-cpu";
  if (flags["iree-hal-target-device"] === "webgpu") {
    if (isNative) throw new UsageError("a module for WebGPU has its host code in Wasm: leave out 'llvm-cpu'");
    return (await import("../../compiler/targets/webgpu/webgpu.ts")).webgpuTarget;
  }
  if (!isNative) return undefined;
  checkTriple(flags);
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
  return (
    [
      "iree-hal-target-device",
      "iree-hal-target-backends",
      "iree-hal-local-target-device-backends",
      "iree-llvmcpu-target-cpu",
    ] as const
  )
    .map((name) => (flags[name] === undefined ? "" : ` --${name}=${flags[name]}`))
    .join("");
}
