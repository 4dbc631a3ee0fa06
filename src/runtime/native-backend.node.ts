import { readFile } from "node:fs/promises";
import { machine } from "node:os";
import type { Backend, HostCalls, LoadedCode } from "./backend.ts";
import { nativeTargetName } from "./native-abi.ts";
import { NativeMemory } from "./native-memory.node.ts";
import { loadProgram } from "./native-program.node.ts";

/** The backend for this machine's own code, under its target's name. */
export async function nativeBackends(): Promise<Record<string, Backend>> {
  const target = nativeTargetName(machine());
  const [, listed = ""] = /^flags\s*:(.*)/m.exec(await readFile("/proc/cpuinfo", "utf8")) ?? [];
  // Linux's sse4_2 is LLVM's sse4.2.
  const available = new Set(listed.replaceAll("_", ".").split(" "));
  const backend: Backend = {
    supports: (features) => features.every((feature) => available.has(feature)),
    createMemory(dataBytes): ReturnType<Backend["createMemory"]> {
      const memory = new NativeMemory(dataBytes);
      const instantiate = (code: Uint8Array, host: HostCalls): Promise<LoadedCode> =>
        loadProgram(target, code, memory.dataAddress, host);
      return Object.assign(memory, { instantiate });
    },
  };
  return { [target]: backend };
}
