// For tests of the passes that load on demand. Apart from ir.ts, so that other tests do not wait for them.
import assert from "node:assert/strict";
import { passesFor } from "../api/dialects.ts";
import { loadOnDemand } from "../compiler/on-demand/loaders.ts";
import { loadOnDemandPasses, ON_DEMAND_PASS_NAMES } from "../passes/on-demand.ts";
import { definedRules } from "../rewrite/rule.ts";
import { withValuesOf } from "./buffers.ts";
import { optimized as optimizedWith } from "./ir.ts";
import { leaveSample } from "./rule-check/samples.ts";

await Promise.all([loadOnDemandPasses(ON_DEMAND_PASS_NAMES), loadOnDemand(["transform", "llvm"])]);

/** Any rule that is defined later is the compiler's, such as those that come with the complex dialect. */
export const RULES_OF_PASSES: ReadonlySet<string> = new Set(definedRules.keys());

/** Every on-demand pass, and the dialects that they require. */
export const ON_DEMAND = await passesFor(ON_DEMAND_PASS_NAMES.join(","));

/** `text` as it prints after `pipeline`. */
export function optimized(text: string, pipeline: string): string {
  const printed = optimizedWith(text, pipeline, ON_DEMAND);
  if (pipeline) leaveSample([text, pipeline]);
  return printed;
}

/** Asserts that `pipeline` turns `before` into `after`, whatever the names and spacing. */
export function assertRewrites(before: string, after: string, pipeline: string): void {
  assert.equal(optimized(before, pipeline), optimized(after, ""));
}

/** Gives `text` after `pipeline`, which must keep its values. */
export function keepingValues(text: string, pipeline: string): string {
  return withValuesOf(text, optimized(text, pipeline));
}
