import { sameItems } from "../../ir/lists.ts";
import type { Operation } from "../../ir/operation.ts";
import { typesOf, type Value } from "../../ir/value.ts";

export const CAST_NAME = "builtin.unrealized_conversion_cast";

/** The values that a chain of casts began with, if `cast` brings them back to their own types. */
export function undoneBy(cast: Operation, isCast: (op: Operation) => boolean): readonly Value[] | undefined {
  const wanted = typesOf(cast.results);
  // Casts in a graph region can form a cycle.
  const seen = new Set<Operation>();
  for (let link = cast; !seen.has(link); ) {
    const inputs = link.operands;
    if (sameItems(typesOf(inputs), wanted))
      return inputs.some((input) => input.definingOp === cast) ? undefined : inputs;
    const earlier = inputs[0]?.definingOp;
    if (!earlier || !isCast(earlier) || !sameItems(earlier.results, inputs)) return undefined;
    seen.add(link);
    link = earlier;
  }
  return undefined;
}

/** Those of `casts` whose results reach no op but other casts among them. */
export function deadCasts(casts: ReadonlySet<Operation>): Operation[] {
  const hasOtherUser = (cast: Operation): boolean =>
    cast.isUsed && cast.results.some(({ users }) => users.some((user) => !casts.has(user)));
  const live = new Set([...casts].filter(hasOtherUser));
  for (const cast of live)
    for (const { definingOp } of cast.operands) if (definingOp && casts.has(definingOp)) live.add(definingOp);
  return [...casts].filter((cast) => !live.has(cast) && !cast.isErased);
}

/** Bypasses those of `casts` that undo others, and erases those that are then dead. It is part of a rewrite. */
export function reconcileCasts(casts: ReadonlySet<Operation>): void {
  const isCast = (op: Operation): boolean => casts.has(op);
  for (const cast of casts) {
    const inputs = cast.isUsed ? undoneBy(cast, isCast) : undefined;
    if (inputs) for (const result of cast.results) result.replaceUsesWith(inputs[result.index]);
  }
  for (const cast of deadCasts(casts)) cast.erase();
}

/** Whether `reconcileCasts` would change anything. */
export function canReconcile(casts: ReadonlySet<Operation>): boolean {
  return [...casts].some((cast) => undoneBy(cast, (op) => casts.has(op))) || deadCasts(casts).length > 0;
}
