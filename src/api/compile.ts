import { platform } from "#platform";
import { compileTo } from "../compiler/compile.ts";
import { registerOnDemand } from "../compiler/on-demand/loaders.ts";
import type { Stage } from "../compiler/pipeline.ts";
import type { Operation } from "../ir/operation.ts";
import { type LoadOptions, load, loadImage } from "../runtime/load.ts";
import type { Model } from "../runtime/model.ts";
import { type CompileInput, type CompileOptions, compileHere, isParsed } from "./compile-here.ts";
import { createContext } from "./ir.ts";

export { type CompileInput, type CompileOptions, importOnnx } from "./compile-here.ts";

/** A page hands the work to a worker, unless it involves objects that cannot leave their thread. */
async function offloaded(input: CompileInput, options: CompileOptions): Promise<Uint8Array<ArrayBuffer> | undefined> {
  if (!platform.loadInWorker || isParsed(input) || options.dialects || options.instrumentations || options.target)
    return undefined;
  return (await import("./offload/compile-in-worker.ts")).compileInWorker(input, options);
}

const viewed = (source: CompileInput | ArrayBuffer): CompileInput =>
  source instanceof ArrayBuffer ? new Uint8Array(source) : source;

/** Compiles a program, and gives the bytes of a module for `load`. A string is MLIR, not a path. Throws a `DiagnosticError`. */
export async function compile(
  source: CompileInput | ArrayBuffer,
  options: CompileOptions = {},
): Promise<Uint8Array<ArrayBuffer>> {
  const input = viewed(source);
  return (await offloaded(input, options)) ?? (await compileHere(input, options, "file", registerOnDemand)).toBytes();
}

/** `compile` and then `load`, with one copy of the weights fewer. */
export async function compileAndLoad(
  source: CompileInput | ArrayBuffer,
  options: CompileOptions & LoadOptions = {},
): Promise<Model> {
  const input = viewed(source);
  const bytes = await offloaded(input, options);
  return bytes ? load(bytes, options) : loadImage(await compileHere(input, options, "here", registerOnDemand), options);
}

/** Runs the compiler's stages on `module`, in place, up to and including `stage`. */
export function compileToStage(module: Operation, stage: Stage, options: CompileOptions = {}): void {
  compileTo(createContext({ ...options, allowUnregistered: true }), module, stage, options);
}
