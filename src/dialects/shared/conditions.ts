import { constant } from "../arith/constant.ts";
import { type Builder, i1, type Operation, type Use, type Value } from "../kit.ts";

/** A function that builds the constant when it is first asked for. */
export function lazyBool(b: Builder, truth: boolean): () => Value {
  let built: Value | undefined;
  return () => {
    built ??= constant(b, i1, Number(truth));
    return built;
  };
}

function* opsInside(op: Operation): Generator<Operation> {
  for (const region of op.regions)
    for (let block = region.entry; block; block = block.next)
      for (let inner = block.first; inner; inner = inner.next) {
        yield inner;
        yield* opsInside(inner);
      }
}

/** The uses of `value` inside `op`, last first. It looks through the uses or the ops, whichever are fewer. */
export function usesInside(op: Operation, value: Value): Use[] {
  let use = value.firstUse;
  const found: Use[] = [];
  for (const inner of opsInside(op)) {
    if (!use) return value.uses.filter(({ owner }) => owner !== op && op.contains(owner));
    use = use.nextUse;
    for (const each of inner.uses) if (each.value === value) found.push(each);
  }
  return found.reverse();
}
