import { Attribute, type DiagnosticError, type Note, Operation, required, type Value } from "../../dialects/kit.ts";
import { definite, noteAt } from "./failures.ts";
import type { Payload } from "./types.ts";

interface Binding {
  readonly items: readonly Payload[];
  readonly time: number;
}

interface Consumption {
  readonly step: Operation;
  readonly operand: number;
  readonly time: number;
}

/** The consumption of an op, as part of `ancestor`. */
type Loss = Consumption & { readonly ancestor: Operation };

const INVALIDATED = "op uses a handle invalidated by a previously executed transform op";

const ownerOf = (item: Operation | Value): Operation | undefined =>
  item instanceof Operation ? item : (item.definingOp ?? item.block?.parentOp);

/** Where a block argument is, as "#1 of block #0 in region #0". */
export function placeOfArgument(argument: Value, preposition: string): string {
  const block = required(argument.block, "block");
  const region = required(block.region, "region");
  const regionNumber = region.parentOp?.regions.indexOf(region);
  return `#${argument.index} ${preposition} block #${region.blocks.indexOf(block)} in region #${regionNumber}`;
}

function explainLoss(handle: Value, item: Operation | Value, { step, operand, ancestor }: Loss): Note[] {
  const cause = noteAt(
    step,
    `invalidated by this transform op that consumes its operand #${operand} and invalidates all handles to payload IR entities associated with this operand and entities nested in them`,
  );
  if (item instanceof Operation)
    return [
      noteAt(handle, "handle to invalidated ops"),
      cause,
      noteAt(ancestor, "ancestor payload op"),
      noteAt(item, "nested payload op"),
    ];
  const role = item.definingOp ? `result #${item.index}` : `block argument ${placeOfArgument(item, "of")}`;
  return [
    noteAt(handle, "invalidated handle"),
    cause,
    noteAt(ancestor, "ancestor op associated with the consumed handle"),
    noteAt(ownerOf(item) ?? ancestor, `op defining the value as ${role}`),
    noteAt(item, "payload value"),
  ];
}

/**
 * What each value of a script stands for. Consuming and replacing only leave a dated record, which a handle looks up when
 * it is used, so neither costs more for there being many handles.
 */
export class Handles {
  private clock = 0;
  private readonly bindings = new Map<Value, Binding>();
  private readonly consumedHandles = new Map<Value, Consumption>();
  private readonly losses = new Map<Operation, Loss>();
  private readonly replacements = new Map<Payload, { readonly by: Operation | Value; readonly time: number }>();
  private readonly holders = new Map<Operation, Set<Value>>();

  bind(handle: Value, items: readonly Payload[]): void {
    this.bindings.set(handle, { items, time: ++this.clock });
    this.consumedHandles.delete(handle);
    for (const item of items) if (item instanceof Operation) this.hold(item, handle);
  }

  private hold(op: Operation, handle: Value): void {
    this.holders.set(op, (this.holders.get(op) ?? new Set<Value>()).add(handle));
  }

  private bindingOf(handle: Value): Binding {
    return required(this.bindings.get(handle), "payload of a handle");
  }

  /** What `handle` stands for now: replaced ops are followed, and erased ones left out. */
  payload(handle: Value): Payload[] {
    return this.bindingOf(handle).items.flatMap((item): Payload[] => {
      if (item instanceof Attribute) return [item];
      let current = item;
      for (let next = this.replacements.get(item); next; next = this.replacements.get(current)) current = next.by;
      return ownerOf(current)?.isErased === false ? [current] : [];
    });
  }

  /** `from` is gone for good. */
  replace(from: Operation | Value, by: Operation | Value): void {
    this.replacements.set(from, { by, time: this.clock });
    if (from instanceof Operation && by instanceof Operation)
      for (const handle of this.holders.get(from) ?? []) this.hold(by, handle);
  }

  /** The handles that may still be used to reach `op`. */
  handlesTo(op: Operation): Value[] {
    const lostAt = this.losses.get(op)?.time ?? 0;
    return [...(this.holders.get(op) ?? [])].filter((handle) => this.bindingOf(handle).time > lostAt);
  }

  /** Invalidates every present handle to the payload of an operand of `step`, or to anything inside that. */
  consume(step: Operation, operand: number): void {
    const handle = step.operand(operand);
    const consumption = { step, operand, time: ++this.clock };
    this.consumedHandles.set(handle, consumption);
    for (const item of this.payload(handle)) {
      const ancestor = item instanceof Attribute ? undefined : ownerOf(item);
      if (!ancestor) continue;
      const loss = { ...consumption, ancestor };
      ancestor.walk((op) => this.losses.set(op, loss));
    }
  }

  private explainIfLost(handle: Value, item: Operation | Value, since: number): Note[] | undefined {
    for (let link = { by: item, time: since }; ; ) {
      const owner = ownerOf(link.by);
      const loss = owner && this.losses.get(owner);
      if (loss && loss.time > link.time) return explainLoss(handle, link.by, loss);
      const next = this.replacements.get(link.by);
      if (!next) return undefined;
      link = next;
    }
  }

  /** The error for `step` to use `handle`, if that is no longer valid. */
  misuse(step: Operation, handle: Value): DiagnosticError | undefined {
    const { items, time } = this.bindingOf(handle);
    for (const item of items) {
      const notes = item instanceof Attribute ? undefined : this.explainIfLost(handle, item, time);
      if (notes) return definite(step, INVALIDATED, ...notes);
    }
    const consumption = this.consumedHandles.get(handle);
    return (
      consumption &&
      definite(
        step,
        "op uses a handle associated with empty payload and invalidated by a previously executed transform op",
        noteAt(consumption.step, `invalidated by this transform op that consumes its operand #${consumption.operand}`),
      )
    );
  }
}
