import type { Use, ViewOf } from "../../dialects/kit.ts";
import { Load, Store } from "../../dialects/memref/ops.ts";

/** The load or store whose buffer `use` is. A store of the buffer itself lets it escape, and is none. */
export function accessThrough({ owner, index }: Use): ViewOf<typeof Load> | ViewOf<typeof Store> | undefined {
  return index === 0 ? Load.match(owner) : Store.match(owner);
}
