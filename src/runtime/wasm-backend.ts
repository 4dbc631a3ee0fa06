import { type Backend, failCheck, type HostCalls, type KernelRunner, type LoadedCode, type Span } from "./backend.ts";
import { RuntimeError } from "./errors.ts";

export const WASM_TARGET = "wasm32";
export const RELAXED_SIMD = "relaxed-simd";
/** The engine joins pairs of 128-bit vectors. Code that asks for this runs anywhere, but is slow without it. */
export const WIDE_SIMD = "wide-simd";
const WASM_PAGE_BYTES = 1 << 16;
export const WASM_MAX_PAGES = 1 << 16;
/** The first page stays unused, so that code may subtract a constant offset from any address. */
export const WASM_DATA_ADDRESS: number = WASM_PAGE_BYTES;
const MIN_GROWTH_PAGES = 256;

export interface WasmForWorkers {
  readonly target: typeof WASM_TARGET;
  readonly module: WebAssembly.Module;
  readonly memory: WebAssembly.Memory;
}

/** A module whose one export gives lane 0 of f32x4.relaxed_madd(x, x, x). */
// biome-ignore format: a section a line
const RELAXED_PROBE = Uint8Array.of(
  0, 97, 115, 109, 1, 0, 0, 0,
  1, 6, 1, 96, 1, 125, 1, 125,
  3, 2, 1, 0,
  7, 5, 1, 1, 102, 0, 0,
  10, 22, 1, 20, 0, 32, 0, 253, 19, 32, 0, 253, 19, 32, 0, 253, 19, 253, 133, 2, 253, 31, 0, 11,
);

/** Older engines give these opcodes another meaning, so the probe goes by the result. */
function hasRelaxedSimd(): boolean {
  if (!WebAssembly.validate(RELAXED_PROBE)) return false;
  const madd = new WebAssembly.Instance(new WebAssembly.Module(RELAXED_PROBE)).exports.f as (x: number) => number;
  return madd(3) === 12;
}

function importsFor(
  memory: WebAssembly.Memory,
  host: Pick<HostCalls, "fail"> & Partial<HostCalls>,
): WebAssembly.Imports {
  const { allocate = host.fail, release = host.fail, launch = host.fail, fail } = host;
  return { host: { memory, allocate, release, launch, fail } };
}

export function wasmKernelRunner({ module, memory }: WasmForWorkers): KernelRunner {
  return new WebAssembly.Instance(module, importsFor(memory, { fail: failCheck })).exports.kernel as KernelRunner;
}

function createMemory(dataBytes: number): ReturnType<Backend["createMemory"]> {
  const dataEnd = WASM_DATA_ADDRESS + dataBytes;
  const initial = Math.ceil(dataEnd / WASM_PAGE_BYTES) + 1;
  if (initial > WASM_MAX_PAGES)
    throw new RuntimeError("out of memory: the module's constants do not fit in Wasm's 4 GiB");
  const memory = new WebAssembly.Memory({ initial, maximum: WASM_MAX_PAGES, shared: true });
  let { buffer } = memory;
  return {
    dataAddress: WASM_DATA_ADDRESS,
    spare: { address: dataEnd, bytes: buffer.byteLength - dataEnd },
    view: (address, length) => new Uint8Array(buffer, address, length),

    extend(bytes): Span | undefined {
      const address = buffer.byteLength;
      const [needed, left] = [Math.ceil(bytes / WASM_PAGE_BYTES), WASM_MAX_PAGES - address / WASM_PAGE_BYTES];
      if (needed > left) return undefined;
      try {
        memory.grow(Math.min(left, Math.max(needed, MIN_GROWTH_PAGES)));
      } catch {
        return undefined;
      }
      buffer = memory.buffer;
      return { address, bytes: buffer.byteLength - address };
    },

    async instantiate(code, host): Promise<LoadedCode> {
      const { module, instance } = await WebAssembly.instantiate(code, importsFor(memory, host));
      const forWorkers: WasmForWorkers = { target: WASM_TARGET, module, memory };
      return {
        call: instance.exports.call as LoadedCode["call"],
        runKernel: instance.exports.kernel as KernelRunner,
        forWorkers,
      };
    },
  };
}

export function wasmBackend(widensVectors = false): Backend {
  const has = (feature: string): boolean =>
    feature === RELAXED_SIMD ? hasRelaxedSimd() : feature === WIDE_SIMD && widensVectors;
  return { supports: (features) => features.every(has), createMemory };
}
