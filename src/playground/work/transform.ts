import { runPasses } from "../../api/ir.ts";
import { stagePasses } from "../../compiler/pipeline.ts";
import { wasmTarget } from "../../compiler/targets/wasm/wasm.ts";
import { type Trace, Tracer } from "../../tools/trace/index.ts";
import { describeError, parseProgram, printWithoutWeights, type Submission } from "./program.ts";

/** Receiving more would hold up the page. The rest are only counted. */
const MAX_KEPT_REWRITES = 10_000;

export interface Transformed {
  readonly trace: Trace;
  readonly output?: string;
  /** Why there is no output. */
  readonly failure?: string;
}

/** Runs a pipeline, in which the compiler's stages count as passes. */
export async function transform(program: Submission, pipeline: string): Promise<Transformed> {
  const module = await parseProgram(program);
  let count = 0;
  const tracer = new Tracer({ withText: true, keep: (): boolean => count++ < MAX_KEPT_REWRITES });
  try {
    if (pipeline.trim())
      runPasses(module, pipeline, {
        allowUnregistered: true,
        passes: stagePasses(wasmTarget, program),
        instrumentations: [tracer],
      });
    return { trace: tracer.trace, output: printWithoutWeights(module) };
  } catch (error) {
    return { trace: tracer.trace, failure: describeError(error) };
  }
}
