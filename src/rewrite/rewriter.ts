import { Block } from "../ir/block.ts";
import { Builder } from "../ir/builder.ts";
import type { Context } from "../ir/context.ts";
import { type Diagnostic, DiagnosticError, type Note, plainError } from "../ir/diagnostics.ts";
import { InvalidChange, MistypedReplacement, observer, setObserver } from "../ir/observer.ts";
import type { Operation } from "../ir/operation.ts";
import { describeOp } from "../syntax/format-diagnostic.ts";
import { Journal } from "./journal.ts";
import { checkRewrite } from "./local-check.ts";
import type { Change } from "./rule.ts";

export const ERASE_DEAD_OP = "erase-dead-op";

/** A fault of a pass or its rules, and not of their input. */
export abstract class RuleFault extends DiagnosticError {}

/** A rewrite broke the IR. It has been undone. */
export class RewriteError extends RuleFault {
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
  /** A pass has something to say that does not end it, such as a remark. */
  onDiagnostic?(diagnostic: Diagnostic): void;
  /** A pass prints something, as `transform.print` does. */
  onText?(text: string): void;
}

/** Makes named changes to a program, each checked at once, and undone if it is wrong. */
export class Rewriter {
  private readonly listeners: readonly RewriteListener[];
  /** Whether any change has been made. */
  hasChanged = false;

  constructor(
    readonly context: Context,
    private readonly audience: readonly RewriteListener[] = [],
  ) {
    this.listeners = audience.filter((each) => each.beforeRewrite ?? each.afterRewrite ?? each.beforeUndo);
  }

  /** Tells the user something, and goes on. */
  report(diagnostic: Diagnostic): void {
    for (const listener of this.audience) listener.onDiagnostic?.(diagnostic);
  }

  /** Prints `text` ahead of the program. */
  show(text: string): void {
    for (const listener of this.audience) listener.onText?.(text);
  }

  /** Erases an op whose results are unused. Gives false if a listener held that back. */
  eraseDead(op: Operation): boolean {
    const needsJournal = this.listeners.length > 0 || observer || op.isUsed || op.regions.length > 0 || !op.next;
    if (needsJournal) return this.apply(ERASE_DEAD_OP, op, () => op.erase()) !== undefined;
    // No check could fail, and this is most of what a clean-up does.
    op.erase();
    this.hasChanged = true;
    return true;
  }

  /** `explain` runs before the undoing, while the faulty ops can still be shown. */
  private abandon(rule: string, op: Operation, journal: Journal, explain: () => unknown): never {
    try {
      for (const listener of this.listeners) listener.beforeUndo?.(rule, op, journal);
      throw explain();
    } finally {
      journal.undo();
    }
  }

  private refuse(rule: string, op: Operation, journal: Journal, { op: faulty, message, notes }: Diagnostic): never {
    this.abandon(rule, op, journal, () => {
      const culprit = faulty ? [{ message: `the rewrite left: ${describeOp(faulty)}`, location: faulty.location }] : [];
      return new RewriteError(rule, op, message, [...culprit, ...notes]);
    });
  }

  /** Makes `change`, which is about `op`. Gives what it did, or nothing if a listener held it back. */
  apply(rule: string, op: Operation, change: Change): Journal | undefined {
    for (const listener of this.listeners) if (listener.beforeRewrite?.(rule, op, change) === false) return undefined;
    let root = op;
    while (root.parentOp) root = root.parentOp;
    const builder = op.block ? Builder.before(op) : new Builder(new Block(), undefined, op.location);
    const journal = new Journal();
    const outer = setObserver(journal);
    let problem: Diagnostic | undefined;
    try {
      change(builder);
      setObserver(undefined);
      problem = checkRewrite(journal, root);
    } catch (error) {
      if (error instanceof MistypedReplacement) journal.refused = error;
      this.abandon(rule, op, journal, () => blame(rule, op, error));
    } finally {
      setObserver(outer);
    }
    if (problem) this.refuse(rule, op, journal, problem);
    this.hasChanged = true;
    outer?.remember(() => journal.undo());
    for (const listener of this.listeners) listener.afterRewrite?.(rule, op, journal);
    return journal;
  }

  /** As `apply`, but gives what `change` gave. */
  applyAndGet<T>(rule: string, op: Operation, change: (b: Builder) => T): T | undefined {
    let made: T | undefined;
    const journal = this.apply(rule, op, (b) => {
      made = change(b);
    });
    return journal && made;
  }
}
