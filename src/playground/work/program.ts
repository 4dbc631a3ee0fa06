import { importOnnx } from "../../api/compile-here.ts";
import { createContext } from "../../api/ir.ts";
import { registerOnDemand } from "../../compiler/on-demand/loaders.ts";
import { isOnnx } from "../../frontends/onnx/format/detect.ts";
import type { Context } from "../../ir/context.ts";
import { DiagnosticError } from "../../ir/diagnostics.ts";
import type { Operation } from "../../ir/operation.ts";
import { Source } from "../../ir/source.ts";
import { UsageError } from "../../rewrite/pass.ts";
import { isBytecode } from "../../syntax/bytecode/encoding.ts";
import { formatDiagnostic } from "../../syntax/format-diagnostic.ts";
import type { ParseOptions } from "../../syntax/parse.ts";
import { print } from "../../syntax/print.ts";
import { readModule } from "../../syntax/read.ts";

/** What the views work on. */
export interface Submission {
  /** Changes whenever the rest does, so that a worker can keep what it made of it. */
  readonly revision: number;
  readonly name: string;
  readonly content: string | Blob;
  readonly demoteI64: boolean;
}

const MAX_EDITED_BYTES = 1 << 21;
const MAX_SHOWN_ELEMENTS = 16;

export const context: Context = createContext({ allowUnregistered: true });

export async function parseProgram(
  { name, content }: Pick<Submission, "name" | "content">,
  options?: ParseOptions,
): Promise<Operation> {
  const source = new Source(name, typeof content === "string" ? content : new Uint8Array(await content.arrayBuffer()));
  if (typeof content !== "string" && isOnnx(name, source.bytes)) return importOnnx(source.bytes, { fileName: name });
  await registerOnDemand(context, source);
  return readModule(context, source, options);
}

export function printWithoutWeights(module: Operation): string {
  return print(module, { elideElementsAbove: MAX_SHOWN_ELEMENTS, elideResourcesAbove: 0 });
}

export interface Opened {
  readonly name: string;
  readonly text: string;
  /** The file, if `text` is not all of it. */
  readonly file: File | undefined;
}

export async function open(file: File): Promise<Opened> {
  const { name } = file;
  const parse = (): Promise<Operation> => parseProgram({ name, content: file }, { verify: false });
  const start = new Source(name, new Uint8Array(await file.slice(0, MAX_EDITED_BYTES).arrayBuffer()));
  const isEncoded = isBytecode(start) || isOnnx(name, start.bytes);
  if (!isEncoded && start.bytes.includes(0))
    throw new UsageError(`'${name}' is not MLIR in UTF-8, MLIR bytecode or an ONNX model`);
  if (file.size > MAX_EDITED_BYTES) return { name, file, text: printWithoutWeights(await parse()) };
  return isEncoded
    ? { name: `${name}.mlir`, file: undefined, text: print(await parse()) }
    : { name, file: undefined, text: await file.text() };
}

/** An error as the command line would show it. */
export function describeError(error: unknown): string {
  if (error instanceof DiagnosticError) return formatDiagnostic(error.diagnostic);
  return `error: ${error instanceof Error ? error.message : error}`;
}
