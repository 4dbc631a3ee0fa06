import { type Builder, type Operation, required, typesOf, type Value } from "../../dialects/kit.ts";
import { withResultTypes } from "../../dialects/shared/region-edits.ts";

/** One more value for a loop to carry. */
export interface Carried {
  readonly init: Value;
  /** What an iteration passes on. */
  readonly yielded: Value;
}

/** Replaces an `scf.for` or `affine.for` by one that also carries `added`, after its own values, and gives that. */
export function withCarried(b: Builder, op: Operation, added: readonly Carried[]): Operation {
  const { inits } = required(op.ask("loop"), "loop");
  const { body } = op.regions[0];
  const fresh = added.map(({ init }) => init);
  const all = [...inits.map(({ value }) => value), ...fresh];
  op.def.update(op, op.name === "scf.for" ? { initArgs: all } : { inits: all });
  for (const { type, location } of fresh) body.addArgument(type, location);
  body.terminator.setOperands([...body.terminator.operands, ...added.map(({ yielded }) => yielded)]);
  const loop = withResultTypes(b, op, typesOf(all));
  op.replaceWith(loop.results.slice(0, op.resultCount));
  return loop;
}
