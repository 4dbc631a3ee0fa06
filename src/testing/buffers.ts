import assert from "node:assert/strict";
import { parse } from "../api/ir.ts";
import { checkModule, describeComparison, recordModule } from "../tools/values/index.ts";
import { optimized } from "./ir.ts";

export const BUFFERIZE = "one-shot-bufferize{bufferize-function-boundaries allow-return-allocs-from-loops}";

/** A program in which `;` ends a line, `T` is a tensor of four bytes and `M` a buffer of them. */
export function expanded(text: string): string {
  return text.replaceAll(";", "\n").replace(/\bT\b/g, "tensor<4xi8>").replace(/\bM\b/g, "memref<4xi8>");
}

/** Gives `after`, which must have the values of `text`. */
export function withValuesOf(text: string, after: string): string {
  const comparisons = checkModule(recordModule(parse(text), { samples: 24 }), parse(after));
  assert.ok(comparisons.length > 0);
  for (const each of comparisons) assert.equal(each.outcome, "agree", `${describeComparison(each)}\n${after}`);
  return after;
}

/** Gives `text` after `pipeline`, which must keep its values. */
export function keepingValues(text: string, pipeline: string): string {
  return withValuesOf(text, optimized(text, pipeline));
}

export const countOf = (name: string, text: string): number => text.split(name).length - 1;
