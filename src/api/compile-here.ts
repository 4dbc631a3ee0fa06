import { type CompilerOptions, compileModule, type Destination } from "../compiler/compile.ts";
import { STAGES } from "../compiler/pipeline.ts";
import { isOnnx } from "../frontends/onnx/format/detect.ts";
import type { ImportOptions } from "../frontends/onnx/import.ts";
import type { Context } from "../ir/context.ts";
import type { Operation } from "../ir/operation.ts";
import { Source } from "../ir/source.ts";
import type { Instrumentation } from "../rewrite/pass-manager.ts";
import type { ModuleImage } from "../runtime/module-image.ts";
import { readModule } from "../syntax/read.ts";
import { type ContextOptions, createContext } from "./context.ts";
import type { CompileProgress } from "./progress.ts";

export interface CompileOptions extends CompilerOptions, ImportOptions, Pick<ContextOptions, "dialects"> {
  /** The input's name in diagnostics and run-time errors. */
  readonly fileName?: string;
  readonly onProgress?: CompileProgress;
  /** Rejects the call with the signal's reason, and stops its work. */
  readonly signal?: AbortSignal;
}

/** An ONNX model, MLIR text or bytecode, or a parsed module, which compiling uses up. */
export type CompileInput = string | Uint8Array | Operation;

export const isParsed = (input: CompileInput): input is Operation => typeof input !== "string" && "def" in input;

/** Turns an ONNX model into a module of linalg on tensors. The importer is loaded on first use. */
export async function importOnnx(bytes: Uint8Array, options?: ImportOptions): Promise<Operation> {
  return (await import("../frontends/onnx/import.ts")).importOnnx(bytes, options);
}

/** Adds to a context the on-demand dialects that a program uses. */
export type DialectLoader = (context: Context, program: Source | Operation) => Promise<void>;

async function moduleOf(
  context: Context,
  input: CompileInput,
  options: CompileOptions,
  loadDialects: DialectLoader,
): Promise<Operation> {
  if (input instanceof Uint8Array && isOnnx(options.fileName ?? "", input))
    return (await import("../frontends/onnx/import.ts")).importOnnx(
      input,
      options,
      options.target?.device ? "gpu" : "compile",
    );
  const program = isParsed(input) ? input : new Source(options.fileName ?? "<input>", input);
  await loadDialects(context, program);
  return program instanceof Source ? readModule(context, program) : program;
}

/** Compiles on the calling thread. */
export async function compileHere(
  input: CompileInput,
  options: CompileOptions,
  destination: Destination,
  loadDialects: DialectLoader,
): Promise<ModuleImage> {
  const { onProgress, signal, instrumentations = [] } = options;
  const steps: readonly string[] = ["read", ...STAGES, "emit"];
  const begin = (done: number): void => {
    signal?.throwIfAborted();
    onProgress?.(done, steps.length, steps[done] ?? "done");
  };
  const reporter: Instrumentation = {
    afterPass({ name }): void {
      if (steps.includes(name)) begin(steps.indexOf(name) + 1);
    },
  };
  const context = createContext({ ...options, allowUnregistered: true });
  begin(0);
  const module = await moduleOf(context, input, options, loadDialects);
  begin(1);
  const watched = onProgress || signal ? { ...options, instrumentations: [...instrumentations, reporter] } : options;
  const image = await compileModule(context, module, watched, destination);
  begin(steps.length);
  return image;
}
