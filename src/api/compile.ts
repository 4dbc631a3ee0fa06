import { platform } from "#platform";
import { compileTo, type Destination } from "../compiler/compile.ts";
import { registerOnDemand } from "../compiler/on-demand/loaders.ts";
import type { Stage } from "../compiler/pipeline.ts";
import type { Operation } from "../ir/operation.ts";
import { type LoadOptions, load, loadImage } from "../runtime/load.ts";
import type { Model } from "../runtime/model.ts";
import { type CompileInput, type CompileOptions, compileHere, isParsed } from "./compile-here.ts";
import { createContext } from "./ir.ts";
import type { WorkerOptions } from "./offload/compile-in-worker.ts";
import { nativeRecipes } from "./offload/service.ts";
import { thenLoading } from "./progress.ts";

export { type CompileInput, type CompileOptions, importOnnx } from "./compile-here.ts";
export type { CompileProgress } from "./progress.ts";

/** In Node, a smaller program is compiled in about the time that a worker takes to start. */
const MIN_OFFLOADED_BYTES = 1 << 15;

/** Whether the work goes to a worker. It cannot if it involves objects that must stay on their thread. */
function isOffloaded(input: CompileInput, options: CompileOptions): input is string | Uint8Array {
  const { target, signal, onProgress } = options;
  const isOwnTarget = !target || target.device || nativeRecipes.has(target);
  if (isParsed(input) || options.dialects || options.instrumentations || !isOwnTarget) return false;
  const isLong = input.length >= MIN_OFFLOADED_BYTES || signal || onProgress;
  return Boolean(platform.loadInWorker || (platform.startThread && isLong));
}

function forWorker(options: CompileOptions, destination: Destination): WorkerOptions {
  options.signal?.throwIfAborted();
  const { target } = options;
  return { ...options, native: target && nativeRecipes.get(target), isForGpu: Boolean(target?.device), destination };
}

const viewed = (source: CompileInput | ArrayBuffer): CompileInput =>
  source instanceof ArrayBuffer ? new Uint8Array(source) : source;

/** Compiles a program, and gives the bytes of a module for `load`. A string is MLIR, not a path. Throws a `DiagnosticError`. */
export async function compile(
  source: CompileInput | ArrayBuffer,
  options: CompileOptions = {},
): Promise<Uint8Array<ArrayBuffer>> {
  const input = viewed(source);
  if (!isOffloaded(input, options)) return (await compileHere(input, options, "file", registerOnDemand)).toBytes();
  const { compileInWorker } = await import("./offload/compile-in-worker.ts");
  return compileInWorker(input, forWorker(options, "file"));
}

/** `compile` and then `load`, for this machine only. */
export async function compileAndLoad(
  source: CompileInput | ArrayBuffer,
  options: CompileOptions & Omit<LoadOptions, "onProgress"> = {},
): Promise<Model> {
  const input = viewed(source);
  const { compiling, loading } = thenLoading(options.onProgress);
  const forCompiling = { ...options, onProgress: compiling };
  const forLoading = { ...options, onProgress: loading };
  if (!isOffloaded(input, forCompiling))
    return loadImage(await compileHere(input, forCompiling, "here", registerOnDemand), forLoading);
  const { compileInWorker, compileInWorkerAndLoad } = await import("./offload/compile-in-worker.ts");
  const job = forWorker(forCompiling, "here");
  return platform.loadInWorker
    ? load(await compileInWorker(input, job), forLoading)
    : compileInWorkerAndLoad(input, job, forLoading);
}

/** Runs the compiler's stages on `module`, in place, up to and including `stage`. */
export function compileToStage(module: Operation, stage: Stage, options: CompileOptions = {}): void {
  compileTo(createContext({ ...options, allowUnregistered: true }), module, stage, options);
}
