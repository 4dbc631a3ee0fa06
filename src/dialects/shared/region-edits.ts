import { type Block, type BlockArgument, type Builder, Operation, type Type, typesOf, type Value } from "../kit.ts";

/** Moves the ops of `block` to where `b` is, with `args` for its arguments, and gives what it yielded. */
export function inlineBody(block: Block, b: Builder, args: readonly Value[] = []): Value[] {
  const { terminator } = block;
  block.inlineInto(b.block, b.anchor, args);
  const { operands } = terminator;
  terminator.erase();
  return operands;
}

/** A new op like `op`, with other results, that takes over its regions. `op` is left for the caller to replace. */
export function withResultTypes(b: Builder, op: Operation, types: readonly Type[]): Operation {
  return b.insert(new Operation(op.def, op.location, op.operands, types, op.properties, op.attributes, op.regions));
}

/** Replaces `op` by one without the `dropped` results, which must be unused. */
export function dropResults(b: Builder, op: Operation, dropped: (result: Value) => boolean): void {
  const kept = op.results.filter((result) => !dropped(result));
  if (kept.length === op.resultCount) return;
  const { results } = withResultTypes(b, op, typesOf(kept));
  for (const [i, result] of kept.entries()) result.replaceUsesWith(results[i]);
  op.erase();
}

/** Gives `block` an argument of another type. Its users get what `adapt` builds from it at the start of the block. */
export function retypeArgument(
  b: Builder,
  old: BlockArgument,
  type: Type,
  adapt: (b: Builder, argument: Value) => Value,
): Value {
  const { owner } = old;
  const argument = owner.addArgument(type, old.location, old.index);
  old.replaceUsesWith(adapt(b.atStart(owner), argument));
  owner.eraseArguments((each) => each === old);
  return argument;
}
