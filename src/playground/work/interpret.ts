import { PassManager } from "../../rewrite/pass-manager.ts";
import type { TensorData } from "../../runtime/elements.ts";
import { InterpretedModel } from "../../tools/calls/interpreted-model.ts";
import { pipelineOf } from "./pipeline.ts";
import { context, parseProgram, type Submission } from "./program.ts";

/** The results of the function `name` after `pipeline`. The interpreter takes any form, down to the llvm dialect. */
export async function resultsAfter(
  program: Submission,
  pipeline: string,
  name: string,
  inputs: readonly TensorData[],
): Promise<TensorData[]> {
  const module = await parseProgram(program);
  new PassManager(context).run(await pipelineOf(module, pipeline, program), module);
  // A program that prints does not compile, so its run never comes this far.
  const model = await InterpretedModel.open(context, module, () => undefined);
  return model.run(inputs, name);
}
