import type { Operation } from "../../dialects/kit.ts";
import type { Decisions } from "../decisions.ts";
import { functionsOf, replaceBody } from "../functions.ts";
import { Fuser } from "./fuser.ts";

/**
 * Resolves shapes to scalar code, adds the run-time checks, and groups the work into dispatches. Each dispatch is a
 * `tensor.generate` that reads flat tensors, with reductions as loops in its body.
 */
export function fuse(module: Operation, decisions: Decisions): void {
  for (const fn of functionsOf(module)) replaceBody(fn, new Fuser(decisions).rebuild(fn.regions[0].body, fn));
}
