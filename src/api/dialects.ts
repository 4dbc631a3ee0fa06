import { loadOnDemand } from "../compiler/on-demand/loaders.ts";
import { onDemandNamesIn } from "../compiler/on-demand/names.ts";
import type { Dialect } from "../ir/context.ts";
import type { Operation } from "../ir/operation.ts";
import { Source } from "../ir/source.ts";
import { loadOnDemandPasses } from "../passes/on-demand.ts";
import type { Pass } from "../rewrite/pass.ts";
import { parsePipelineText, passNames } from "../rewrite/pipeline.ts";

/** Loads the on-demand dialects that a program uses, as the `dialects` of `parse`, `runPasses` and `compileToStage`. */
export function dialectsFor(input: string | Uint8Array): Promise<Dialect[]> {
  return loadOnDemand(onDemandNamesIn(new Source("<input>", input)));
}

/** A module of the llvm dialect as LLVM IR. Rejects with a `DiagnosticError` at an op that is not lowered. */
export async function translateToLlvmIr(module: Operation): Promise<string> {
  return (await import("../compiler/targets/llvm/translate/translate.ts")).llvmIrChunks(module).join("");
}

/** Loads the on-demand passes of a pipeline, as options of `runPasses`. Give `input` if it uses on-demand dialects. */
export async function passesFor(
  pipeline: string,
  input: string | Uint8Array = "",
): Promise<{ passes: Pass[]; dialects: Dialect[] }> {
  const passes = await loadOnDemandPasses(passNames(parsePipelineText(pipeline)));
  const required = passes.flatMap(({ requires }) => requires ?? []);
  return { passes, dialects: await loadOnDemand([...required, ...onDemandNamesIn(new Source("<input>", input))]) };
}
