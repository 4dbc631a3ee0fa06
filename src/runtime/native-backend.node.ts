import { machine } from "node:os";
import type { Backend, HostCalls, LoadedCode, Memory } from "./backend.ts";
import { cpuFeatures } from "./cpu.node.ts";
import { nativeTargetName } from "./native-abi.ts";
import { NativeMemory } from "./native-memory.node.ts";
import { loadProgram, type NativeForWorkers, nativeCode } from "./native-program.node.ts";

/** The backend for this machine's own code, under its target's name. */
export async function nativeBackends(): Promise<Record<string, Backend>> {
  const target = nativeTargetName(machine());
  const available = new Set(await cpuFeatures());
  const withLoader = (memory: NativeMemory): Memory =>
    Object.assign(memory, {
      instantiate: (code: Uint8Array, host: HostCalls): Promise<LoadedCode> =>
        loadProgram(target, code, memory.range, host),
    });
  const backend: Backend = {
    supports: (features) => features.every((feature) => available.has(feature)),
    createMemory: (dataBytes) => withLoader(NativeMemory.reserve(dataBytes)),
    attach(forWorkers): ReturnType<Backend["attach"]> {
      const shared = forWorkers as NativeForWorkers;
      return { memory: withLoader(new NativeMemory(shared.range)), instantiate: (host) => nativeCode(shared, host) };
    },
  };
  return { [target]: backend };
}
