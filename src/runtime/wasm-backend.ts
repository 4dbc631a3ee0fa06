import {
  type Backend,
  failCheck,
  type HostCalls,
  type KernelRunner,
  type LoadedCode,
  type Memory,
  type Span,
} from "./backend.ts";
import { RuntimeError } from "./errors.ts";
import { wasmFeatures } from "./wasm-features.ts";
import { importingMemory, LinearMemory, WASM_PAGE_BYTES } from "./wasm-memory.ts";

export const WASM_TARGET = "wasm32";
/** The first page stays unused, so that code may subtract a constant offset from any address. */
export const WASM_DATA_ADDRESS: number = WASM_PAGE_BYTES;

export interface WasmForWorkers {
  readonly target: typeof WASM_TARGET;
  readonly module: WebAssembly.Module;
  readonly memory: WebAssembly.Memory;
}

/** Kernels call nothing but `fail`. */
function importsFor(
  memory: WebAssembly.Memory,
  host: Pick<HostCalls, "fail"> & Partial<HostCalls>,
): WebAssembly.Imports {
  const { allocate = host.fail, release = host.fail, launch = host.fail, poll = host.fail, fail } = host;
  return { host: { memory, allocate, release, launch, poll, fail } };
}

export function wasmKernelRunner({ module, memory }: WasmForWorkers): KernelRunner {
  return new WebAssembly.Instance(module, importsFor(memory, { fail: failCheck })).exports.kernel as KernelRunner;
}

function loadedCode({ exports }: WebAssembly.Instance, forWorkers: WasmForWorkers): LoadedCode {
  return { call: exports.call as LoadedCode["call"], runKernel: exports.kernel as KernelRunner, forWorkers };
}

function memoryOn(linear: LinearMemory, spare: Span = { address: 0, bytes: 0 }): Memory {
  const { memory, isShared } = linear;
  return {
    dataAddress: WASM_DATA_ADDRESS,
    spare,
    isShared,
    view: (address, length) => linear.view(address, length),
    extend: (bytes) => linear.extend(bytes),
    toShared: isShared ? undefined : (): Memory => memoryOn(linear.toShared()),
    async instantiate(code, host, others): Promise<LoadedCode> {
      const loading = WebAssembly.instantiate(importingMemory(code, isShared), {
        ...importsFor(memory, host),
        ...others,
      });
      const { module, instance } = await loading.catch((error: Error) => {
        throw new RuntimeError(`this engine cannot load the module's code: ${error.message}`);
      });
      return loadedCode(instance, { target: WASM_TARGET, module, memory });
    },
  };
}

export function wasmBackend(widensVectors = false): Backend {
  return {
    supports: (features) => features.every((feature) => wasmFeatures(widensVectors).includes(feature)),
    createMemory(dataBytes, wantsShared): Memory {
      const dataEnd = WASM_DATA_ADDRESS + dataBytes;
      const pages = Math.ceil(dataEnd / WASM_PAGE_BYTES) + 1;
      const spare = { address: dataEnd, bytes: pages * WASM_PAGE_BYTES - dataEnd };
      return memoryOn(LinearMemory.create(pages, wantsShared), spare);
    },
    attach(forWorkers): ReturnType<Backend["attach"]> {
      const shared = forWorkers as WasmForWorkers;
      return {
        memory: memoryOn(new LinearMemory(shared.memory)),
        instantiate: (host) =>
          loadedCode(new WebAssembly.Instance(shared.module, importsFor(shared.memory, host)), shared),
      };
    },
  };
}
