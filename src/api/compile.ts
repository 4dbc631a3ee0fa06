import { platform } from "#platform";
import { compileTo, type Destination } from "../compiler/compile.ts";
import { registerOnDemand } from "../compiler/on-demand/loaders.ts";
import type { Stage } from "../compiler/pipeline.ts";
import type { Operation } from "../ir/operation.ts";
import { type LoadOptions, load, loadImage } from "../runtime/load.ts";
import type { Model } from "../runtime/model.ts";
import { type CompileInput, type CompileOptions, compileHere, isParsed } from "./compile-here.ts";
import { createContext } from "./ir.ts";
import { nativeRecipes } from "./offload/service.ts";
import { thenLoading } from "./progress.ts";

export { type CompileInput, type CompileOptions, importOnnx } from "./compile-here.ts";
export type { CompileProgress } from "./progress.ts";

/** In Node, a smaller program is compiled in about the time that a worker takes to start. */
const MIN_OFFLOADED_BYTES = 1 << 15;

/** Hands the work to a worker, unless it involves objects that cannot leave their thread. */
async function offloaded(
  input: CompileInput,
  options: CompileOptions,
  destination: Destination,
): Promise<Uint8Array<ArrayBuffer> | undefined> {
  const { target, signal, onProgress } = options;
  signal?.throwIfAborted();
  const native = target && nativeRecipes.get(target);
  if (isParsed(input) || options.dialects || options.instrumentations || (target && !native)) return undefined;
  const isLong = input.length >= MIN_OFFLOADED_BYTES || signal || onProgress;
  if (!platform.loadInWorker && !(platform.startThread && isLong)) return undefined;
  return (await import("./offload/compile-in-worker.ts")).compileInWorker(input, { ...options, native, destination });
}

const viewed = (source: CompileInput | ArrayBuffer): CompileInput =>
  source instanceof ArrayBuffer ? new Uint8Array(source) : source;

/** Compiles a program, and gives the bytes of a module for `load`. A string is MLIR, not a path. Throws a `DiagnosticError`. */
export async function compile(
  source: CompileInput | ArrayBuffer,
  options: CompileOptions = {},
): Promise<Uint8Array<ArrayBuffer>> {
  const input = viewed(source);
  return (
    (await offloaded(input, options, "file")) ?? (await compileHere(input, options, "file", registerOnDemand)).toBytes()
  );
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
  const bytes = await offloaded(input, forCompiling, "here");
  if (bytes) return load(bytes, forLoading);
  return loadImage(await compileHere(input, forCompiling, "here", registerOnDemand), forLoading);
}

/** Runs the compiler's stages on `module`, in place, up to and including `stage`. */
export function compileToStage(module: Operation, stage: Stage, options: CompileOptions = {}): void {
  compileTo(createContext({ ...options, allowUnregistered: true }), module, stage, options);
}
