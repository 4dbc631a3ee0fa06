import { Attribute, type Block, Operation, type Pass, type Refusal, type Rewriter, Value } from "../../dialects/kit.ts";
import { definite, noteAt, Refusals, refusalOf, silenceable } from "./failures.ts";
import { Handles } from "./handles.ts";
import type { Outcome } from "./step.ts";
import { TrackingRewriter } from "./tracking.ts";
import { mismatchOf, type Payload } from "./types.ts";

/** What a sequence does when one of its steps fails silenceably. */
export type FailureMode = "propagate" | "suppress";

function runsAfter(user: Operation, step: Operation): boolean {
  for (let outer: Operation | undefined = user; outer; outer = outer.parentOp)
    if (outer.block === step.block) return step.isBefore(outer);
  let ancestor = step.parentOp;
  while (ancestor && ancestor.block !== user.block) ancestor = ancestor.parentOp;
  return ancestor?.isBefore(user) ?? false;
}

/** One run of a transform script: what its steps see of it. */
export class Script {
  private readonly handles = new Handles();
  /** Every change to the program goes through this. */
  readonly rewriter: TrackingRewriter;

  constructor(
    rewriter: Rewriter,
    /** The program that the script transforms. */
    readonly root: Operation,
    /** What `transform.apply_registered_pass` may run. */
    readonly passes: readonly Pass[],
  ) {
    this.rewriter = new TrackingRewriter(rewriter, this.handles);
  }

  payload(handle: Value): Payload[] {
    return this.handles.payload(handle);
  }

  ops(handle: Value): Operation[] {
    return this.payload(handle).filter((item) => item instanceof Operation);
  }

  values(handle: Value): Value[] {
    return this.payload(handle).filter((item) => item instanceof Value);
  }

  params(handle: Value): Attribute[] {
    return this.payload(handle).filter((item) => item instanceof Attribute);
  }

  /** Makes handles to `from`, which has been erased, point at `by`. Ops of one kind are followed without this. */
  follow(from: Operation, by: Operation): void {
    this.handles.replace(from, by);
    const { untracked } = this.rewriter;
    if (untracked.includes(from)) untracked.splice(untracked.indexOf(from), 1);
  }

  private bind(handle: Value, items: readonly Payload[]): void {
    for (const item of items) {
      const mismatch = mismatchOf(handle.type, item);
      if (mismatch) throw definite(handle, mismatch.message, ...mismatch.notes);
    }
    this.handles.bind(handle, items);
  }

  /** Runs the steps of `block`, and gives what it yields. */
  runBlock(block: Block, args: readonly (readonly Payload[])[], mode: FailureMode = "propagate"): Payload[][] {
    for (const argument of block.arguments) this.bind(argument, args[argument.index]);
    const { terminator } = block;
    for (const step of block.ops.slice(0, -1)) {
      const refusal = this.runStep(step);
      if (refusal && mode === "propagate") throw refusal;
    }
    this.checkOperands(terminator);
    return terminator.operands.map((handle) => this.payload(handle));
  }

  private checkOperands(step: Operation): void {
    for (const handle of step.operands) {
      const misuse = this.handles.misuse(step, handle);
      if (misuse) throw misuse;
    }
  }

  private checkForRepeats(step: Operation, operand: number): Refusal | undefined {
    if (step.def.spec.allowsRepeatedTargets) return undefined;
    const seen = new Set<Payload>();
    for (const item of this.payload(step.operand(operand))) {
      if (seen.has(item) && !(item instanceof Attribute))
        return silenceable(
          step,
          `a handle passed as operand #${operand} and consumed by this operation points to a payload entity more than once`,
          noteAt(item, `repeated target ${item instanceof Operation ? "op" : "value"}`),
        );
      seen.add(item);
    }
    return undefined;
  }

  private runStep(step: Operation): Refusal | undefined {
    this.checkOperands(step);
    const consumed = (step.ask("consumes") ?? []).map((handle) => step.operands.indexOf(handle));
    const results = step.results.map((): Payload[] => []);
    let refusal = consumed.map((operand) => this.checkForRepeats(step, operand)).find(Boolean);
    if (!refusal) {
      for (const operand of consumed) this.handles.consume(step, operand);
      refusal = this.apply(step, results);
    }
    for (const result of step.results) this.bind(result, results[result.index]);
    const trackingFailure = this.takeTrackingFailure(step);
    return refusal ?? trackingFailure;
  }

  /** Adds to `results`. */
  private apply(step: Operation, results: readonly Payload[][]): Refusal | undefined {
    const { applyOnce, applyToEach } = step.def.spec;
    const view = step.def.view(step);
    const collect = (outcome: Outcome): void => {
      for (const [i, items] of (outcome ?? []).slice(0, results.length).entries())
        for (const item of [items ?? []].flat()) results[i].push(item);
    };
    if (applyOnce) return refusalOf(() => collect(applyOnce(view, this)));
    if (!applyToEach) throw definite(step, "expected children ops to implement TransformOpInterface");
    const refusals = this.ops(step.operand(0)).flatMap((target) => {
      if (target.isErased)
        throw definite(
          step,
          "transform operation consumes a handle pointing to an ancestor payload operation before its descendant",
          noteAt(target, "descendant payload op"),
        );
      return refusalOf(() => collect(applyToEach(target, view, this))) ?? [];
    });
    return refusals.length > 0 ? new Refusals(refusals) : undefined;
  }

  /** A handle that a later step needs must not silently lose its op. */
  private takeTrackingFailure(step: Operation): Refusal | undefined {
    const untracked = this.rewriter.untracked.splice(0);
    if (step.attribute("transform.silence_tracking_failures")) return undefined;
    for (const op of untracked)
      for (const handle of this.handles.handlesTo(op)) {
        const user = handle.users.find((each) => runsAfter(each, step));
        if (user)
          return silenceable(
            step,
            "tracking listener failed to find replacement op during application of this transform op",
            noteAt(op, "[0] replaced op"),
            noteAt(handle, "replacement is required because this handle must be updated"),
          );
      }
    return undefined;
  }
}
