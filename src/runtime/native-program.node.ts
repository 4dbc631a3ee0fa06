import { writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import koffi, { type LibraryHandle } from "koffi";
import { failCheck, type HostCalls, type KernelRunner, type LoadedCode } from "./backend.ts";
import { RuntimeError } from "./errors.ts";
import { Status, Word } from "./native-abi.ts";
import type { NativeRange } from "./native-memory.node.ts";
import { inTemporaryFolder } from "./temporary-folder.node.ts";

export interface NativeForWorkers {
  readonly target: string;
  /** The addresses of the two entries. */
  readonly call: bigint;
  readonly kernel: bigint;
  readonly range: NativeRange;
}

const CALL = koffi.proto("int", ["int", "uintptr_t", "void *", "int64_t"]);
const KERNEL = koffi.proto("int", ["int", "uintptr_t", "void *", "int64_t", "int64_t", "uintptr_t"]);
/** Native code runs on a stack of koffi's. Host code leaves this much of it to the kernels that it launches. */
const KERNEL_STACK_BYTES = 1 << 18;

/** The host of the call that is running, and what it has thrown. Calls block, so there is only one. */
let running: { readonly host: HostCalls; error?: unknown } | undefined;

/** A function for native code to call. It answers 0 if `action` throws, and otherwise never. */
function callback(parameters: string[], action: (host: HostCalls, ...args: number[]) => unknown): bigint {
  const guarded = (...args: number[]): unknown => {
    if (!running) return 0;
    try {
      return action(running.host, ...args) ?? 1;
    } catch (error) {
      running.error = error;
      return 0;
    }
  };
  return koffi.register(guarded, koffi.pointer(koffi.proto("int64_t", parameters)));
}

/** koffi has room for only so many callbacks, so all programs share these. */
const CALLBACKS = [
  [Word.allocate, callback(["int", "double"], (host, site, bytes) => host.allocate(site, bytes))],
  [Word.release, callback(["int", "uintptr_t"], (host, site, address) => host.release(site, address))],
  [
    Word.launch,
    callback(
      ["int", "int", "int64_t", "double", "double", "int64_t"],
      (host, site, kernel, units, operations, bytes, scratch) =>
        host.launch(site, kernel, Number(units), operations, bytes, Number(scratch)),
    ),
  ],
] as const;

const newContext = (): BigInt64Array => new BigInt64Array(new ArrayBuffer(8 * Object.keys(Word).length));

function reportCheck(context: BigInt64Array, fail: HostCalls["fail"]): never {
  return fail(Number(context[Word.site]), context[Word.first], context[Word.second]);
}

export function nativeKernelRunner(forWorkers: NativeForWorkers, fail: HostCalls["fail"] = failCheck): KernelRunner {
  const run = koffi.decode(forWorkers.kernel, KERNEL);
  const context = newContext();
  return (kernel, slots, begin, end, scratch) => {
    if (run(kernel, slots, context, begin, end, scratch) !== Status.done) reportCheck(context, fail);
  };
}

/** The system loads code only from a file. It stays loaded when the file is gone. */
function openLibrary(code: Uint8Array): Promise<LibraryHandle> {
  return inTemporaryFolder(async (folder) => {
    const path = join(folder, "module.so");
    await writeFile(path, code);
    return koffi.load(path);
  }).catch((error: Error) => {
    throw new RuntimeError(
      `cannot load native code from '${tmpdir()}' (set TMPDIR to a folder that may hold programs): ${error.message}`,
    );
  });
}

export async function loadProgram(
  target: string,
  code: Uint8Array,
  range: NativeRange,
  host: HostCalls,
): Promise<LoadedCode> {
  const library = await openLibrary(code);
  const [call, kernel] = ["call", "kernel"].map((name) => koffi.address(library.symbol(name)));
  // The library stays loaded for as long as something refers to it.
  return Object.assign(nativeCode({ target, call, kernel, range }, host), { library });
}

export function nativeCode(forWorkers: NativeForWorkers, host: HostCalls): LoadedCode {
  const enter = koffi.decode(forWorkers.call, CALL);
  const stackBytes = Number(koffi.config().sync_stack_size) - KERNEL_STACK_BYTES;
  const context = newContext();
  context[Word.data] = BigInt(forWorkers.range.start);
  for (const [word, address] of CALLBACKS) context[word] = address;
  return {
    forWorkers,
    runKernel: nativeKernelRunner(forWorkers, host.fail),
    call(position, slots, directWork = 0): void {
      context[Word.directWork] = BigInt(directWork);
      const call: typeof running = { host };
      running = call;
      const status = enter(position, slots, context, stackBytes);
      running = undefined;
      if (status === Status.failedCheck) reportCheck(context, host.fail);
      if (status === Status.hostError) throw call.error;
      if (status === Status.cancelled) throw new RuntimeError("the call was cancelled");
      if (status === Status.tooDeep) throw new RuntimeError("calls are nested too deeply");
    },
  };
}
