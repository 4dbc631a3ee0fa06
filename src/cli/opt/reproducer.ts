import { DiagnosticError, errorAt } from "../../ir/diagnostics.ts";
import type { Operation } from "../../ir/operation.ts";
import type { Instrumentation } from "../../rewrite/pass-manager.ts";
import { type Pipeline, pipelineReaching, spellPipeline } from "../../rewrite/pipeline.ts";
import { externalResources, type ResourceValue } from "../../syntax/file-metadata.ts";
import { printChunks } from "../../syntax/print.ts";
import { type Output, writeError, writeOutput } from "../files.ts";

// A reproducer is a file that holds a pipeline, among its external resources, and that pipeline's input.

const GROUP = "mlir_reproducer";

export function reproducerOf(top: Operation, pipeline: Pipeline, verifyEach: boolean): Output {
  const settings = new Map<string, ResourceValue>([
    ["pipeline", spellPipeline(pipeline)],
    ["disable_threading", true],
    ["verify_each", verifyEach],
  ]);
  const own = externalResources.get(top) ?? new Map();
  externalResources.set(top, new Map([...own, [GROUP, settings]]));
  const text = [...printChunks(top, { debugInfo: true })];
  externalResources.set(top, own);
  return text;
}

/** Removes the settings of a reproducer from `top`, and gives them. */
export function takeReproducerSettings(top: Operation): { pipeline: string; verifyEach: boolean } {
  const groups = externalResources.get(top);
  const settings = groups?.get(GROUP);
  const pipeline = settings?.get("pipeline");
  if (typeof pipeline !== "string")
    throw new DiagnosticError(
      errorAt(top.location, `'--run-reproducer' needs a pipeline in the external resource '${GROUP}'`),
    );
  groups?.delete(GROUP);
  return { pipeline, verifyEach: settings?.get("verify_each") !== false };
}

/** Writes a reproducer if a pass fails. It has the whole pipeline or, if `isLocal`, only that pass. */
export function crashReproducer(
  path: string,
  top: Operation,
  pipeline: Pipeline,
  { isLocal, verifyEach }: { isLocal: boolean; verifyEach: boolean },
): Instrumentation {
  let reproducer: Output = isLocal ? [] : reproducerOf(top, pipeline, verifyEach);
  return {
    beforePass(pass, op, options): void {
      if (isLocal) reproducer = reproducerOf(top, pipelineReaching(op, { pass, options }), verifyEach);
    },
    afterPassFailed(pass): void {
      writeOutput(path, reproducer);
      writeError(`tessera: note: the pass '${pass.name}' failed: reproducer generated at '${path}'\n`);
    },
  };
}
