import { ElementsAttr } from "../ir/elements.ts";
import type { Interned } from "../ir/interned.ts";
import { LocationAttr } from "../ir/location.ts";

/** Aliases let a flat file build a type or attribute that is deeper, or longer to spell, than any that is written out. */
export const MAX_DEPTH = 512;
const MAX_PARTS = 2 ** 24;

interface Extent {
  readonly depth: number;
  /** How many parts it has when it is spelled out, leaving out locations, which keep their aliases. */
  readonly parts: number;
}

const extents = new WeakMap<Interned, Extent>();

/** Measures without deep recursion, provided that `item` is a few levels above things that have been measured. */
function extentOf(item: Interned): Extent {
  const known = extents.get(item);
  if (known) return known;
  const extent = { depth: 1, parts: 1 };
  const add = (part: Interned): string => {
    const { depth, parts } = extentOf(part);
    extent.depth = Math.max(extent.depth, depth + 1);
    if (!(part instanceof LocationAttr)) extent.parts += parts;
    return "";
  };
  if (item instanceof LocationAttr) item.location.spell((nested) => add(LocationAttr.get(nested)), add);
  else if (item instanceof ElementsAttr) add(item.type);
  else item.spell(add);
  extents.set(item, extent);
  return extent;
}

/** Why `item` is too large to keep, if it is. */
export function extentProblem(item: Interned): string | undefined {
  const { depth, parts } = extentOf(item);
  if (depth > MAX_DEPTH) return `a type or attribute is nested more than ${MAX_DEPTH} levels deep`;
  return parts > MAX_PARTS ? `a type or attribute has more than ${MAX_PARTS} parts` : undefined;
}
