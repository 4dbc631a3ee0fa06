// Runs what a pipeline makes of a program. The interpreter takes any form, down to the llvm dialect.
import { dataOfTensor, tensorOfData } from "../../interpreter/tensors.ts";
import { required } from "../../ir/lists.ts";
import { UsageError } from "../../rewrite/pass.ts";
import { PassManager } from "../../rewrite/pass-manager.ts";
import type { TensorData } from "../../runtime/elements.ts";
import { recordBaseline } from "../../tools/values/baseline.ts";
import { functionsOf, runnerOf } from "../../tools/values/compare.ts";
import { signatureOf } from "../../tools/values/observe.ts";
import { pipelineOf } from "./pipeline.ts";
import { context, parseProgram, type Submission } from "./program.ts";

/** The results of the function `name` after `pipeline`, for inputs that suit it as it was before. */
export async function resultsAfter(
  program: Submission,
  pipeline: string,
  name: string,
  inputs: readonly TensorData[],
): Promise<TensorData[]> {
  const module = await parseProgram(program);
  const original = required(functionsOf(module).get(name), "function");
  const signature = required(signatureOf(original), "function type");
  const baseline = recordBaseline(original, {
    inputs: [signature.inputs.map((type, i) => dataOfTensor(inputs[i], type))],
  });
  const [run] = baseline.runs;
  if (!run) throw baseline.stops[0] ?? new UsageError(`@${name} cannot be interpreted: ${baseline.obstacle}`);
  new PassManager(context).run(await pipelineOf(module, pipeline, program), module);
  const transformed = functionsOf(module).get(name);
  const runner = transformed && runnerOf(baseline, transformed);
  if (!runner) throw new UsageError(`the pipeline leaves no @${name} that takes these inputs`);
  const { values, stop } = runner(run, Infinity);
  if (stop) throw stop;
  return signature.results.flatMap((type, i) => {
    const { value } = values[i];
    return typeof value === "string" ? [] : tensorOfData(value, type);
  });
}
