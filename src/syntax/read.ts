import type { Context } from "../ir/context.ts";
import type { Operation } from "../ir/operation.ts";
import type { Source } from "../ir/source.ts";
import { isBytecode } from "./bytecode/encoding.ts";
import { readBytecode } from "./bytecode/read.ts";
import { type ParseOptions, parseSource } from "./parse.ts";

/**
 * The module in `source`, which is text or bytecode. Weights in bytecode stay views of the source's bytes, which must
 * not change afterwards. Throws a `DiagnosticError`.
 */
export function readModule(context: Context, source: Source, options: ParseOptions = {}): Operation {
  return (isBytecode(source) ? readBytecode : parseSource)(context, source, options);
}
