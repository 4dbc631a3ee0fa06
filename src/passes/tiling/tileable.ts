import type { Operation } from "../../dialects/kit.ts";

export function isTileable(op: Operation): boolean {
  return op.ask("structured") !== undefined;
}
