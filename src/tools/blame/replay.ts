import type { Context } from "../../ir/context.ts";
import { DiagnosticError } from "../../ir/diagnostics.ts";
import type { Operation } from "../../ir/operation.ts";
import { type Instrumentation, PassManager } from "../../rewrite/pass-manager.ts";
import { type Pipeline, pipelineReaching } from "../../rewrite/pipeline.ts";
import type { Change } from "../../rewrite/rule.ts";
import { copyOf } from "../reduce/search.ts";
import { RewriteLimit } from "../trace/limit.ts";
import { describeTarget } from "../trace/tracer.ts";

/** Passes and their input, which can be run any number of times. */
export interface Experiment {
  readonly context: Context;
  readonly pipeline: Pipeline;
  /** It is never changed. */
  readonly input: Operation;
}

/** How many runs of passes and how many rewrites a replay may make. */
export interface Cut {
  readonly passes?: number;
  readonly rewrites?: number;
}

export interface PassRun {
  readonly name: string;
  readonly target: string;
  /** What runs only this pass. */
  readonly alone: Pipeline;
  readonly rewritesBefore: number;
}

export interface Attempt {
  readonly rule: string;
  readonly op: Operation;
  readonly change: Change;
}

export interface Replay {
  readonly module: Operation;
  readonly error: DiagnosticError | undefined;
  readonly passes: readonly PassRun[];
  readonly rewrites: number;
  /** The first rewrite that the cut held back. */
  readonly heldBack: Attempt | undefined;
}

const PASSES_USED_UP = Symbol("passes used up");

/** Runs the passes on a copy of the input, as far as `cut`. */
export function replay({ context, pipeline, input }: Experiment, cut: Cut = {}, ...others: Instrumentation[]): Replay {
  const module = copyOf(input);
  const limit = new RewriteLimit(cut.rewrites ?? Infinity);
  const passes: PassRun[] = [];
  let [error, heldBack]: [DiagnosticError?, Attempt?] = [];
  const follower: Instrumentation = {
    beforePass(pass, op, options): void {
      if (passes.length === cut.passes) throw PASSES_USED_UP;
      const alone = pipelineReaching(op, { pass, options });
      passes.push({ name: pass.name, target: describeTarget(op), alone, rewritesBefore: limit.count });
    },
    beforeRewrite(rule, op, change): undefined {
      if (limit.count === limit.limit) heldBack ??= { rule, op, change };
    },
  };
  try {
    new PassManager(context, { instrumentations: [follower, limit, ...others] }).run(pipeline, module);
  } catch (thrown) {
    if (thrown instanceof DiagnosticError) error = thrown;
    else if (thrown !== PASSES_USED_UP) throw thrown;
  }
  return { module, error, passes, rewrites: limit.count, heldBack };
}
