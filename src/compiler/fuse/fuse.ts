import type { Operation } from "../../dialects/kit.ts";
import { LAYER } from "../../dialects/tessera/layers.ts";
import { Symbols } from "../../ir/symbol-names.ts";
import type { Decisions } from "../decisions.ts";
import { functionsOf, replaceBody } from "../functions.ts";
import { growInPlace } from "../growth/growth.ts";
import type { Target } from "../target.ts";
import { Fuser } from "./fuser.ts";

/** Resolves shapes to scalar code, adds the run-time checks, and groups the work into dispatches on flat tensors. */
export function fuse(module: Operation, target: Target, decisions: Decisions): void {
  if (target.growsInPlace) growInPlace(module, decisions);
  const symbols = new Symbols(module);
  const functions = functionsOf(module);
  // A layer is fused at its calls, into a new function.
  const layers = functions.filter((fn) => fn.attribute(LAYER));
  for (const fn of functions)
    if (!layers.includes(fn)) replaceBody(fn, new Fuser(symbols, target, decisions).rebuild(fn.regions[0].body, fn));
  for (const layer of layers) layer.erase();
}
