import type { Context } from "../ir/context.ts";
import { type Diagnostic, DiagnosticError, opError } from "../ir/diagnostics.ts";
import type { Operation } from "../ir/operation.ts";
import { findProblem } from "../ir/verifier.ts";
import type { Pass } from "./pass.ts";
import type { PassStep, Pipeline } from "./pipeline.ts";
import { type RewriteListener, Rewriter, RuleFault } from "./rewriter.ts";

/** For tools that print, time or follow passes and their rewrites. */
export interface Instrumentation extends RewriteListener {
  beforePass?(pass: Pass, op: Operation, options: PassStep["options"]): void;
  afterPass?(pass: Pass, op: Operation, changed: boolean): void;
  /** Comes instead of `afterPass` if the pass throws or leaves invalid IR. */
  afterPassFailed?(pass: Pass, op: Operation): void;
}

export interface PassManagerOptions {
  /** Verify everything after each pass that changed something. True unless set. */
  readonly verifyEach?: boolean;
  readonly instrumentations?: readonly Instrumentation[];
}

/** The verifier refused what a pass left. */
export class InvalidPassError extends RuleFault {
  override readonly name: string = "InvalidPassError";

  constructor({ name }: Pass, problem: Diagnostic) {
    super({ ...problem, notes: [...problem.notes, { message: `the IR was valid before the pass '${name}'` }] });
  }
}

export class PassManager {
  private readonly instrumentations: readonly Instrumentation[];

  constructor(
    readonly context: Context,
    private readonly options: PassManagerOptions = {},
  ) {
    this.instrumentations = options.instrumentations ?? [];
  }

  /** Runs the steps of `pipeline` on `op`. Throws a `DiagnosticError` if one fails. */
  run({ steps }: Pipeline, op: Operation): void {
    for (const step of steps) {
      if ("pass" in step) this.runPass(step, op);
      else
        for (const inner of op.regions.flatMap((region) => region.blocks).flatMap((block) => block.ops))
          if (step.anchor === "any" ? inner.def.is.isolatedFromAbove : inner.name === step.anchor)
            this.runNested(step, inner);
    }
  }

  private runNested(pipeline: Pipeline, op: Operation): void {
    if (!op.def.is.isolatedFromAbove) {
      const kind = op.def.isRegistered ? "operation not marked as 'IsolatedFromAbove'" : "unregistered operation";
      throw new DiagnosticError(opError(op, `trying to schedule a pass on an ${kind}`));
    }
    this.run(pipeline, op);
  }

  runPass(step: PassStep, op: Operation): void {
    const { pass, options } = step;
    if (pass.anchor && pass.anchor !== op.name) return;
    for (const each of this.instrumentations) each.beforePass?.(pass, op, options);
    let changed: boolean;
    try {
      changed = this.runAndVerify(step, op);
    } catch (error) {
      for (const each of this.instrumentations) each.afterPassFailed?.(pass, op);
      throw error;
    }
    for (const each of this.instrumentations.toReversed()) each.afterPass?.(pass, op, changed);
  }

  /** Gives whether anything changed. */
  private runAndVerify({ pass, options }: PassStep, op: Operation): boolean {
    const rewriter = new Rewriter(this.context, this.instrumentations);
    pass.run(op, rewriter, options);
    const problem = rewriter.hasChanged && (this.options.verifyEach ?? true) ? findProblem(op) : undefined;
    if (problem) throw new InvalidPassError(pass, problem);
    return rewriter.hasChanged;
  }
}
