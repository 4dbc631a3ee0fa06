import { passesFor } from "../../api/dialects.ts";
import { pipelineFor } from "../../api/ir.ts";
import type { Decisions } from "../../compiler/decisions.ts";
import { STAGES, stagePasses } from "../../compiler/pipeline.ts";
import { wasmTarget } from "../../compiler/targets/wasm/wasm.ts";
import type { Operation } from "../../ir/operation.ts";
import type { Pipeline } from "../../rewrite/pipeline.ts";
import { brokenPasses } from "./broken-passes.ts";
import { context, type Submission } from "./program.ts";

/** The compiler's stages count as passes, and `compile` stands for them all. Other passes are fetched when first named. */
export async function pipelineOf(
  module: Operation,
  text: string,
  program: Submission,
  decisions?: Decisions,
): Promise<Pipeline> {
  const spelled = text.replace(/(?<![\w-])compile(?![\w-])/g, STAGES.join(","));
  const { passes, dialects } = await passesFor(spelled);
  for (const dialect of dialects) if (context.dialect(dialect.name)?.isPartial ?? true) context.register(dialect);
  return pipelineFor(module, spelled, [...passes, ...stagePasses(wasmTarget, program, decisions), ...brokenPasses]);
}
