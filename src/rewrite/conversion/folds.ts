import { Block } from "../../ir/block.ts";
import { Builder } from "../../ir/builder.ts";
import type { Context } from "../../ir/context.ts";
import { allDefined } from "../../ir/lists.ts";
import type { Operation } from "../../ir/operation.ts";
import { Value } from "../../ir/value.ts";
import { foldOp, materializeConstant } from "../fold.ts";
import type { Journal } from "../journal.ts";
import type { Change } from "../rule.ts";

interface PlannedFold {
  readonly constants: readonly Operation[];
  readonly values: readonly Value[];
}

/**
 * Folds that are worked out ahead of their turn. A fold looks at the ops that define its operands, and by then those
 * have been converted to ops that it does not know.
 */
export class PlannedFolds {
  private readonly plans = new Map<Operation, PlannedFold>();
  /** For each value that a plan mentions, what has replaced it, if anything has. */
  private readonly successors = new Map<Value, Value | undefined>();

  constructor(
    private readonly context: Context,
    private readonly canConvert: (constant: Operation) => boolean,
  ) {}

  plan(op: Operation): void {
    const results = op.def.is.constant ? undefined : foldOp(op);
    if (!results) return;
    const b = new Builder(new Block(), undefined, op.location);
    const values = allDefined(
      results.map((result, i) =>
        result instanceof Value
          ? result
          : materializeConstant(this.context, op.def.dialect, b, result, op.resultAt(i).type),
      ),
    );
    const constants = b.block.ops;
    if (!values || !constants.every(this.canConvert)) return;
    this.plans.set(op, { constants, values });
    for (const value of values) if (!this.successors.has(value)) this.successors.set(value, undefined);
  }

  /** Keeps up with the values that a rewrite replaced. */
  follow({ bypassed, redirectedUses }: Journal): void {
    if (this.plans.size === 0) return;
    for (const [i, previous] of bypassed.entries()) {
      if (previous.isUsed || !this.successors.has(previous)) continue;
      const { value } = redirectedUses[i];
      this.successors.set(previous, value);
      this.successors.set(value, undefined);
    }
  }

  private current(value: Value): Value | undefined {
    let latest = value;
    for (let next = this.successors.get(latest); next; next = this.successors.get(latest)) latest = next;
    const exists = latest.definingOp ? !latest.definingOp.isErased : latest.block?.arguments[latest.index] === latest;
    return exists && latest.type === value.type ? latest : undefined;
  }

  /** The change that was planned for `op`, if it can still be made. */
  take(op: Operation): Change | undefined {
    const plan = this.plans.get(op);
    this.plans.delete(op);
    const values = plan && allDefined(plan.values.map((value) => this.current(value)));
    if (!values || values.some(({ definingOp }) => definingOp === op)) return undefined;
    return (b): void => {
      for (const constant of plan.constants) b.insert(constant);
      op.replaceWith(values);
    };
  }
}
