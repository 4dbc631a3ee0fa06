import type { Effect } from "./op-spec.ts";
import type { Operation } from "./operation.ts";
import { DYNAMIC, RankedType, ShapedType } from "./types.ts";
import type { Value } from "./value.ts";

export const reads = (on?: Value): Effect => ({ kind: "read", on });
export const writes = (on?: Value): Effect => ({ kind: "write", on });
export const allocates = (on?: Value): Effect => ({ kind: "allocate", on });
export const frees = (on?: Value): Effect => ({ kind: "free", on });

function everyNested(op: Operation, test: (nested: Operation) => boolean): boolean {
  for (const region of op.regions)
    for (let block = region.entry; block; block = block.next)
      for (let nested = block.first; nested; nested = nested.next) if (!test(nested)) return false;
  return true;
}

/** Whether the effects of `op`, nested ones included, are all known and all pass `test`. */
export function everyEffect(op: Operation, test: (effect: Effect, owner: Operation) => boolean): boolean {
  const recursive = op.def.is.recursiveEffects;
  if (!recursive && op.def.is.noMemoryEffect) return true;
  const own = op.ask("effects");
  if (own ? !own.every((effect) => test(effect, op)) : !recursive) return false;
  return !recursive || everyNested(op, (nested) => everyEffect(nested, test));
}

export function isEffectFree(op: Operation): boolean {
  return everyEffect(op, () => false);
}

/** Whether the tensors of an elementwise op may turn out to differ in shape. */
function mayMismatch(op: Operation): boolean {
  const operands = [...new Set(op.operands)].filter(({ type }) => type instanceof ShapedType);
  const shapes = [...operands, ...op.results].map(({ type }) => (type instanceof RankedType ? type.shape : undefined));
  if (operands.length === 0 || shapes.every((shape) => shape && !shape.includes(DYNAMIC))) return false;
  return operands.length > 1 || new Set(shapes.map(String)).size > 1;
}

/** Whether `op` itself is defined on all operands, whatever its regions do. */
export function cannotFail(op: Operation): boolean {
  return (op.ask("speculatable") ?? op.has("pure")) && !(op.has("elementwise") && mayMismatch(op));
}

/** Whether `op` can run where it would not have, without undefined behaviour. */
export function isSpeculatable(op: Operation): boolean {
  return cannotFail(op) && everyNested(op, isSpeculatable);
}

function leavesNoTrace({ kind, on }: Effect, owner: Operation): boolean {
  const isOwnAllocation =
    on?.definingOp === owner && owner.ask("effects")?.some((e) => e.kind === "allocate" && e.on === on);
  return kind === "read" || isOwnAllocation === true;
}

/** Whether nothing would be lost with `op`, once its results are unused. */
export function isRemovable(op: Operation): boolean {
  if (op.def.is.terminator || op.def.is.symbol) return false;
  return everyEffect(op, leavesNoTrace);
}

export function isDead(op: Operation): boolean {
  return !op.isUsed && isRemovable(op);
}
