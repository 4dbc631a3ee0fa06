import type { AnyOpDef } from "./op-definition.ts";

/** Remembers what `derive` gives for each definition. It is asked for every op, where a Map would cost too much. */
export function perDefinition<T>(derive: (def: AnyOpDef) => T): (def: AnyOpDef) => T {
  const known: (T | undefined)[] = [];
  return (def) => {
    while (known.length <= def.id) known.push(undefined);
    known[def.id] ??= derive(def);
    return known[def.id] as T;
  };
}
