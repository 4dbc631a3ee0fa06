import type { Operation } from "../dialects/kit.ts";

/** A snapshot of the ops inside `root`, parents first. */
export function opsInside(root: Operation): Operation[] {
  const ops: Operation[] = [];
  for (const region of root.regions) region.walk((op) => ops.push(op));
  return ops;
}
