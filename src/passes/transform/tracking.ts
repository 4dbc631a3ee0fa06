import { type Change, type Operation, Rewriter, type Value } from "../../dialects/kit.ts";
import type { Journal } from "../../rewrite/journal.ts";
import type { Handles } from "./handles.ts";

/** Ops that give their first operand another type, so that what makes that operand is the true replacement. */
const CAST_LIKE = new Set([
  "builtin.unrealized_conversion_cast",
  "memref.cast",
  "tensor.cast",
  "tensor.collapse_shape",
  "tensor.expand_shape",
  "tensor.extract_slice",
  "tensor.insert_slice",
  "tensor.reshape",
]);

/** The op of the same kind as `erased` that makes all of `values`, or else a constant that does. */
function replacementAmong(values: readonly Value[], erased: Operation): Operation | undefined {
  let maker = values[0].definingOp;
  if (values.some(({ definingOp }) => definingOp !== maker)) return undefined;
  while (maker && maker.name !== erased.name && CAST_LIKE.has(maker.name)) maker = maker.operand(0).definingOp;
  return maker?.name === erased.name || maker?.def.is.constant ? maker : undefined;
}

/** Keeps handles pointing at the ops that take the place of theirs. */
export class TrackingRewriter extends Rewriter {
  /** Ops that were replaced by something that no handle can follow. */
  readonly untracked: Operation[] = [];
  /** Whether a tool has skipped a rewrite, after which the script's expectations need not hold. */
  wasHeldBack = false;

  constructor(
    private readonly outer: Rewriter,
    private readonly handles: Handles,
  ) {
    super(outer.context, [
      { onDiagnostic: (diagnostic) => outer.report(diagnostic), onText: (text) => outer.show(text) },
    ]);
  }

  override eraseDead(op: Operation): boolean {
    return this.outer.eraseDead(op);
  }

  override apply(rule: string, op: Operation, change: Change): Journal | undefined {
    const journal = this.outer.apply(rule, op, change);
    if (!journal) this.wasHeldBack = true;
    else if (journal.erasedOps.length > 0) this.track(op, journal);
    this.hasChanged ||= journal !== undefined;
    return journal;
  }

  private track(subject: Operation, journal: Journal): void {
    const successors = new Map(journal.bypassed.map((value, i) => [value, journal.redirectedUses[i].value]));
    for (const [from, to] of successors)
      if (from.definingOp?.isErased && !to.definingOp?.isErased) this.handles.replace(from, to);
    for (const erased of journal.erasedOps) {
      if (this.handles.handlesTo(erased).length === 0) continue;
      const values = erased.results.flatMap((result) => successors.get(result) ?? []);
      // No uses lead from an op without results to its successor, but a rule that rebuilds its op leaves one of its kind.
      const rebuilt =
        erased === subject ? [...new Set(journal.placedOps)].filter((op) => op.def === erased.def && !op.isErased) : [];
      const replacement =
        values.length > 0 ? replacementAmong(values, erased) : rebuilt.length === 1 ? rebuilt[0] : undefined;
      if (replacement && !replacement.isErased) this.handles.replace(erased, replacement);
      else if (values.length > 0) this.untracked.push(erased);
    }
  }
}
