import { translateToLlvmIr } from "../../api/dialects.ts";
import { Decisions } from "../../compiler/decisions.ts";
import type { Operation } from "../../ir/operation.ts";
import { PassManager } from "../../rewrite/pass-manager.ts";
import type { Pipeline } from "../../rewrite/pipeline.ts";
import { RuleFault } from "../../rewrite/rewriter.ts";
import { formatDiagnostic } from "../../syntax/format-diagnostic.ts";
import { findCulprit } from "../../tools/blame/bisect.ts";
import { describeWrongValue } from "../../tools/blame/blame.ts";
import { type Trace, withFailure } from "../../tools/trace/trace.ts";
import { Tracer } from "../../tools/trace/tracer.ts";
import { checkModule, firstCounterexample, recordModule, witnessOf } from "../../tools/values/compare.ts";
import { describeComparison, describeCounterexample } from "../../tools/values/report.ts";
import { pipelineOf } from "./pipeline.ts";
import { context, describeError, parseProgram, printWithoutWeights, type Submission } from "./program.ts";

/** Receiving more would hold up the page. The rest are only counted. */
const MAX_KEPT_REWRITES = 10_000;

export interface Transformed {
  /** Its `failure` says what went wrong. */
  readonly trace: Trace;
  readonly output?: string;
  /** The output as LLVM IR, or why it cannot be translated. */
  readonly llvmIr?: { readonly text?: string; readonly failure?: string };
  /** What the comparison of values came to, if it found nothing wrong. */
  readonly verdict?: string;
}

/** Nothing unless the module has functions of the llvm dialect. */
async function translated(module: Operation): Promise<Transformed["llvmIr"]> {
  if (!module.regions[0].body.ops.some(({ name }) => name === "llvm.func")) return undefined;
  try {
    return { text: await translateToLlvmIr(module) };
  } catch (error) {
    return { failure: describeError(error) };
  }
}

async function outputsOf(module: Operation): Promise<Pick<Transformed, "output" | "llvmIr">> {
  return { output: printWithoutWeights(module), llvmIr: await translated(module) };
}

/** Runs the passes again, as often as it takes to find the rewrite that changed a value. */
function withValuesCompared(trace: Trace, input: Operation, pipeline: Pipeline, output: Operation): Transformed {
  const baselines = recordModule(input);
  const comparisons = checkModule(baselines, output);
  const found = firstCounterexample(comparisons);
  if (!found) return { trace, verdict: comparisons.map((each) => describeComparison(each)).join("\n") };
  const culprit = findCulprit({ context, pipeline, input }, witnessOf(baselines, found));
  const headline = culprit ? `error: ${describeWrongValue(culprit)}\n` : "";
  const evidence = describeCounterexample(culprit?.counterexample ?? found);
  return { trace: withFailure(trace, headline + evidence, [culprit?.rewrite]) };
}

export async function transform(program: Submission, text: string, verifyValues: boolean): Promise<Transformed> {
  const module = await parseProgram(program);
  if (!text.trim()) return { trace: { passes: [] }, ...(await outputsOf(module)) };
  let count = 0;
  const keep = (_: string, isDecision: boolean): boolean => isDecision || count++ < MAX_KEPT_REWRITES;
  const tracer = new Tracer({ withText: true, keep });
  try {
    const pipeline = await pipelineOf(module, text, program, new Decisions([tracer]));
    new PassManager(context, { instrumentations: [tracer] }).run(pipeline, module);
  } catch (error) {
    if (!(error instanceof RuleFault)) return { trace: withFailure(tracer.trace, describeError(error)) };
    const input = await parseProgram(program);
    const culprit = findCulprit({ context, pipeline: await pipelineOf(input, text, program), input });
    // The diff shows the op.
    const reason = formatDiagnostic({ ...error.diagnostic, op: undefined });
    return { trace: withFailure(tracer.trace, reason, [culprit?.rewrite]) };
  }
  const shown = await outputsOf(module);
  if (!verifyValues) return { trace: tracer.trace, ...shown };
  const input = await parseProgram(program);
  return { ...withValuesCompared(tracer.trace, input, await pipelineOf(input, text, program), module), ...shown };
}
