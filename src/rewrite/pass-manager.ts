import type { Context } from "../ir/context.ts";
import { DiagnosticError } from "../ir/diagnostics.ts";
import type { Operation } from "../ir/operation.ts";
import { findProblem } from "../ir/verifier.ts";
import type { Pass } from "./pass.ts";
import type { PassStep, Pipeline } from "./pipeline.ts";
import { type RewriteListener, Rewriter } from "./rewriter.ts";

/** For tools that print, time or follow passes and their rewrites. */
export interface Instrumentation extends RewriteListener {
  beforePass?(pass: Pass, op: Operation): void;
  afterPass?(pass: Pass, op: Operation, changed: boolean): void;
}

export interface PassManagerOptions {
  /** Verify everything after each pass that changed something. True unless set. */
  readonly verifyEach?: boolean;
  readonly instrumentations?: readonly Instrumentation[];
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
          if (step.anchor === "any" ? inner.has("isolatedFromAbove") : inner.name === step.anchor)
            this.run(step, inner);
    }
  }

  runPass({ pass, options }: PassStep, op: Operation): void {
    if (pass.anchor && pass.anchor !== op.name) return;
    let changed = false;
    const noteChange = {
      afterRewrite(): void {
        changed = true;
      },
    };
    for (const each of this.instrumentations) each.beforePass?.(pass, op);
    pass.run(op, new Rewriter(this.context, [...this.instrumentations, noteChange]), options);
    const problem = changed && (this.options.verifyEach ?? true) ? findProblem(op) : undefined;
    if (problem) {
      const note = { message: `the IR was valid before the pass '${pass.name}'` };
      throw new DiagnosticError({ ...problem, notes: [...problem.notes, note] });
    }
    for (const each of this.instrumentations) each.afterPass?.(pass, op, changed);
  }
}
