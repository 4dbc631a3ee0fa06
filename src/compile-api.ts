import { type ContextOptions, createContext } from "./api.ts";
import { type CompilerOptions, compileModule, compileTo } from "./compiler/compile.ts";
import type { Stage } from "./compiler/pipeline.ts";
import type { Operation } from "./ir/operation.ts";
import { Source } from "./ir/source.ts";
import { isOnnx } from "./onnx/format/detect.ts";
import type { ImportOptions } from "./onnx/import.ts";
import { type LoadOptions, load } from "./runtime/load.ts";
import type { Model } from "./runtime/model.ts";
import { readModule } from "./syntax/read.ts";

export interface CompileOptions extends CompilerOptions, ImportOptions, Pick<ContextOptions, "dialects"> {
  /** The input's name in diagnostics and run-time errors. */
  readonly fileName?: string;
}

function joined(pieces: readonly Uint8Array[]): Uint8Array<ArrayBuffer> {
  const bytes = new Uint8Array(pieces.reduce((length, piece) => length + piece.length, 0));
  let at = 0;
  for (const piece of pieces) {
    bytes.set(piece, at);
    at += piece.length;
  }
  return bytes;
}

/** Turns an ONNX model into a module of linalg on tensors. The importer is loaded on first use. */
export async function importOnnx(bytes: Uint8Array, options?: ImportOptions): Promise<Operation> {
  return (await import("./onnx/import.ts")).importOnnx(bytes, options);
}

/** An ONNX model, MLIR text or bytecode, or a parsed module, which compiling uses up. */
export type CompileInput = string | Uint8Array | Operation;

async function compileToPieces(input: CompileInput, options: CompileOptions): Promise<Uint8Array[]> {
  const context = createContext({ ...options, allowUnregistered: true });
  if (input instanceof Uint8Array && isOnnx(options.fileName ?? "", input))
    return compileToPieces(await importOnnx(input, options), options);
  const isParsed = typeof input !== "string" && "def" in input;
  const module = isParsed ? input : readModule(context, new Source(options.fileName ?? "<input>", input));
  return compileModule(context, module, options);
}

/** The bytes of a module for `load`. Throws a `DiagnosticError`. */
export async function compile(input: CompileInput, options: CompileOptions = {}): Promise<Uint8Array<ArrayBuffer>> {
  return joined(await compileToPieces(input, options));
}

/** `compile` and then `load`, with one copy of the weights fewer. */
export async function compileAndLoad(input: CompileInput, options: CompileOptions & LoadOptions = {}): Promise<Model> {
  return load(await compileToPieces(input, options), options);
}

/** Runs the compiler's stages on `module`, in place, up to and including `stage`. */
export function compileToStage(module: Operation, stage: Stage, options: CompileOptions = {}): void {
  compileTo(createContext({ ...options, allowUnregistered: true }), module, stage, options);
}
