import type { AnyOpDef, Context, Rule } from "../../dialects/kit.ts";
import { bufferCast } from "../../dialects/linalg/cast-rules.ts";
import { memrefFolds } from "../../dialects/memref/index.ts";
import { tensorFolds } from "../../dialects/tensor/index.ts";
import { canonicalRulesFor } from "../canonicalize.ts";

/** What a pass applies besides its own rules: the folds that work in place, and the canonical rules of `defs`. */
export function cleanups(context: Context, defs: readonly AnyOpDef[] = []): Rule[] {
  return [...new Set([bufferCast, ...tensorFolds, ...memrefFolds, ...canonicalRulesFor(context, defs)])];
}
