import { Block } from "../ir/block.ts";
import { Builder } from "../ir/builder.ts";
import type { Context } from "../ir/context.ts";
import { DiagnosticError, type Note, plainError } from "../ir/diagnostics.ts";
import { InvalidChange, setObserver } from "../ir/observer.ts";
import type { Operation } from "../ir/operation.ts";
import { describeOp } from "../syntax/format-diagnostic.ts";
import { Journal } from "./journal.ts";
import { checkRewrite } from "./local-check.ts";
import type { Change } from "./rule.ts";

/** A rewrite broke the IR. It has been undone. */
export class RewriteError extends DiagnosticError {
  override readonly name: string = "RewriteError";

  constructor(
    readonly rule: string,
    op: Operation,
    reason: string,
    notes: readonly Note[],
  ) {
    super(plainError(op, `rule '${rule}' made an invalid rewrite, which was undone: ${reason}`, ...notes));
  }
}

/** What to throw for an `error` that came out of `rule`, so that it is named and located. */
export function blame(rule: string, op: Operation, error: unknown): unknown {
  if (error instanceof DiagnosticError || !(error instanceof Error)) return error;
  const reason = error instanceof InvalidChange ? error.message : `it threw ${error}`;
  return Object.assign(new RewriteError(rule, op, reason, []), { cause: error });
}

/** For tools that follow or limit rewrites. */
export interface RewriteListener {
  /** Returning false skips the rewrite. */
  beforeRewrite?(rule: string, op: Operation, change: Change): boolean | undefined;
  afterRewrite?(rule: string, op: Operation, journal: Journal): void;
  /** Comes instead of `afterRewrite` if the rewrite throws or fails its check. The IR may be invalid. */
  beforeUndo?(rule: string, op: Operation, journal: Journal): void;
}

/** Makes named changes to a program, each checked at once, and undone if it is wrong. */
export class Rewriter {
  constructor(
    readonly context: Context,
    private readonly listeners: readonly RewriteListener[] = [],
  ) {}

  /** Makes `change`, which is about `op`. Gives what it did, or nothing if a listener held it back. */
  apply(rule: string, op: Operation, change: Change): Journal | undefined {
    for (const listener of this.listeners) if (listener.beforeRewrite?.(rule, op, change) === false) return undefined;
    let root = op;
    while (root.parentOp) root = root.parentOp;
    const builder = op.block ? Builder.before(op) : new Builder(new Block(), undefined, op.location);
    const journal = new Journal();
    const outer = setObserver(journal);
    try {
      change(builder);
      setObserver(undefined);
      const problem = checkRewrite(journal, root);
      if (problem) {
        // The faulty op can only be shown before it is undone.
        const culprit = problem.op ? [{ message: `the rewrite left: ${describeOp(problem.op)}` }] : [];
        throw new RewriteError(rule, op, problem.message, [...culprit, ...problem.notes]);
      }
    } catch (error) {
      for (const listener of this.listeners) listener.beforeUndo?.(rule, op, journal);
      journal.undo();
      throw blame(rule, op, error);
    } finally {
      setObserver(outer);
    }
    outer?.remember(() => journal.undo());
    for (const listener of this.listeners) listener.afterRewrite?.(rule, op, journal);
    return journal;
  }
}
