import type { CompilerOptions } from "../../compiler/compile.ts";
import { allDialects } from "../../dialects/all.ts";
import { Context } from "../../ir/context.ts";
import type { Operation } from "../../ir/operation.ts";
import { readModule } from "../../syntax/read.ts";
import { readSource } from "../files.ts";
import type { FlagValues } from "../flags.ts";
import { showProgress } from "../progress.ts";
import type { compilerFlags } from "./compiler-flags.ts";

export interface Compilation {
  readonly context: Context;
  readonly module: Operation;
  readonly options: CompilerOptions;
}

/** Reads a source file, unless its `bytes` are given, and turns the flags into the compiler's options. */
export async function openSource(
  path: string,
  flags: FlagValues<typeof compilerFlags>,
  bytes?: Uint8Array,
): Promise<Compilation> {
  const context = new Context(allDialects, true);
  const source = readSource(path, bytes);
  showProgress(`Reading ${source.name}`, source.bytes.length > 1 << 24);
  const options: CompilerOptions = {
    demoteI64: flags["iree-input-demote-i64-to-i32"],
    instrumentations: [{ beforePass: ({ name, summary }) => showProgress(`Compiling: ${name}. ${summary}`) }],
  };
  return { context, module: readModule(context, source), options };
}
