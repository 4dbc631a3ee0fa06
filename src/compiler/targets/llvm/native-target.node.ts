import { availableParallelism, machine as hostArchitecture } from "node:os";
import { UsageError } from "../../../dialects/kit.ts";
import { nativeTargetName } from "../../../runtime/native-abi.ts";
import type { Target } from "../../target.ts";
import type { Code } from "../linker.ts";
import { Clang, NativeUnavailableError } from "./clang.node.ts";
import { hasVectorInstruction, hasVectorsOf } from "./instructions.ts";
import { llvmUnits } from "./llvm.ts";
import { MACHINES, type Machine } from "./machines.ts";

export interface NativeTargetOptions {
  /** One of clang's names for a CPU, such as `x86-64-v3`, `znver4` or `neoverse-n1`. By default `host`. */
  readonly cpu?: string;
  /** The clang to run. By default it is looked for on PATH. */
  readonly clang?: string;
  /** A folder in which to keep the LLVM IR, the object files and the shared object. */
  readonly dumpTo?: string;
}

const MAX_CLANGS = 8;

async function bestMachine(clang: Clang, architecture: string, cpu: string): Promise<Machine | undefined> {
  const defined = await clang.macrosFor(architecture, cpu);
  return MACHINES.find(({ macros }) => macros.every((macro) => defined.has(macro)));
}

async function machineFor(clang: Clang, cpu: string): Promise<Machine> {
  const kinds = "an x86-64 CPU with SSE4.2, or an ARM64 one";
  if (cpu === "host") {
    const host = process.platform === "linux" && (await bestMachine(clang, hostArchitecture(), "native"));
    if (host) return host;
    throw new NativeUnavailableError(`the native target needs Linux, and ${kinds}`);
  }
  // IREE's default names the host's architecture with the fewest features.
  if (cpu === "generic") return machineFor(clang, hostArchitecture() === "x86_64" ? "x86-64-v2" : "cortex-a53");
  const named = (await bestMachine(clang, "x86_64", cpu)) ?? (await bestMachine(clang, "aarch64", cpu));
  if (named) return named;
  throw new UsageError(`'${cpu}' is not clang's name for ${kinds}: try host, x86-64-v4, x86-64-v3 or neoverse-n1`);
}

/** A target for `compile` that makes machine code. Throws a `NativeUnavailableError` if this machine cannot make any. */
export async function nativeTarget({ cpu = "host", clang: path, dumpTo }: NativeTargetOptions = {}): Promise<Target> {
  const clang = await Clang.find(path);
  const machine = await machineFor(clang, cpu);
  const { architecture, features, lanes, microKernel, byteDots, convertsHalves } = machine;
  return {
    lanes,
    microKernelFor: () => microKernel,
    hasPrefetch: true,
    growsInPlace: true,
    byteDots,
    convertsHalves,
    hasVectorsOf,
    vectorizes: hasVectorInstruction,
    async emit(linker): Promise<Code[]> {
      const units = llvmUnits(linker, machine, Math.min(availableParallelism(), MAX_CLANGS));
      return [
        { target: nativeTargetName(architecture), features, bytes: await clang.sharedObject(units, machine, dumpTo) },
      ];
    },
  };
}
