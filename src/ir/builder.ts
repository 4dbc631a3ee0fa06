import { Block, Region } from "./block.ts";
import { Cloner } from "./clone.ts";
import { required } from "./lists.ts";
import { type Location, unknownLocation } from "./location.ts";
import type { OpDef } from "./op-definition.ts";
import type { Fields, Results, Slots, UncheckedFields, View } from "./op-spec.ts";
import type { Operation } from "./operation.ts";
import type { Type } from "./types.ts";
import type { Value } from "./value.ts";

/** Creates ops at one place, with one location. */
export class Builder {
  constructor(
    readonly block: Block,
    /** New ops go before this one, or else at the end of the block. */
    readonly anchor: Operation | undefined = undefined,
    readonly location: Location = unknownLocation,
  ) {}

  static before(op: Operation): Builder {
    return new Builder(required(op.block, "block"), op, op.location);
  }

  static after(op: Operation): Builder {
    return new Builder(required(op.block, "block"), op.next, op.location);
  }

  /** A builder with this one's location, at the start of `block`. */
  atStart(block: Block): Builder {
    return new Builder(block, block.first, this.location);
  }

  /** A builder with this one's location, at the end of `block`. */
  atEnd(block: Block): Builder {
    return new Builder(block, undefined, this.location);
  }

  /** A builder at this one's place, with another location. */
  located(location: Location): Builder {
    return new Builder(this.block, this.anchor, location);
  }

  insert(op: Operation): Operation {
    this.block.insert(op, this.anchor);
    return op;
  }

  /** Creates an op and gives its named parts. */
  createOp<S extends Slots>(def: OpDef<S>, fields: NoInfer<Fields<S>>): View<S> {
    return def.view(this.insert(def.instantiate(fields as UncheckedFields<S>, this.location)));
  }

  /** Creates an op and gives its result, or its list of results. */
  create<S extends Slots>(def: OpDef<S>, fields: NoInfer<Fields<S>>): Results<S> {
    const { results } = this.insert(def.instantiate(fields as UncheckedFields<S>, this.location));
    const groups = def.resultGroups.list;
    return (groups.length === 1 && groups[0].arity !== "variadic" ? results[0] : results) as Results<S>;
  }

  /** A region of one block, filled by `fill`, to pass to `create`. */
  region(argumentTypes: readonly Type[], fill: (b: Builder, args: readonly Value[]) => void): Region {
    const block = new Block(argumentTypes, this.location);
    fill(this.atEnd(block), block.arguments);
    return new Region(block);
  }

  clone(op: Operation, cloner: Cloner = new Cloner()): Operation {
    return this.insert(cloner.cloneOp(op));
  }

  /** Copies the ops of `block` here, with `args` for its arguments, and gives what its terminator would yield. */
  cloneBody(block: Block, args: readonly Value[], cloner: Cloner = new Cloner()): Value[] {
    cloner.map(block.arguments, args);
    for (let op = block.first; op?.next; op = op.next) this.clone(op, cloner);
    return block.terminator.operands.map((value) => cloner.lookup(value));
  }
}
