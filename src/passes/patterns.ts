import {
  applyGreedily,
  type Context,
  type GreedyOptions,
  type Operation,
  type Rewriter,
  type Rule,
} from "../dialects/kit.ts";
import { canonicalRules } from "./canonicalize.ts";

/** The canonical rules that MLIR has as folds, and so applies beside any set of patterns. */
export const FOLDING_RULE_NAMES: readonly string[] = Object.values({
  affine: `affine-access-of-cast affine-load-constant-global affine-for-simplify-bounds affine-for-zero-trips
    affine-for-empty-body affine-parallel-compose-bounds affine-if-compose-condition delinearize-static-basis
    linearize-static-basis`,
  arith: "extui-of-extui extsi-of-extsi trunci-of-trunci trunci-past-extension truncf-of-extf compare-constant-last",
  bufferization: "clone-of-cast",
  index: `index-add-constants index-mul-constants index-maxs-constants index-maxu-constants index-mins-constants
    index-minu-constants index-and-constants index-or-constants index-xor-constants`,
  linalg: "linalg-of-memref-cast",
  memref: `dim-of-given-size static-metadata fold-memref-cast merge-memory-space-casts merge-memref-transposes
    reinterpret-underlying-buffer`,
  scf: "swap-negated-if",
  tensor: "dim-of-forgetful-cast merge-tensor-reshapes overwritten-insert-slice",
  vector: `vector-static-position vector-extract-of-extract vector-extract-of-insert-or-transpose
    vector-extract-of-broadcast vector-extract-of-shuffle vector-extract-of-shape-cast vector-extract-of-strided-slice
    vector-extract-of-strided-insert vector-extract-of-from-elements vector-insert-overwrites
    vector-to-elements-of-splat
    vector-to-elements-of-from-elements vector-from-elements-of-to-elements vector-all-true-mask vector-empty-mask
    vector-broadcast-of-shape-cast vector-shape-cast-twice vector-shape-cast-of-transpose vector-bitcast-twice
    vector-slice-of-insert vector-read-after-write vector-write-after-read vector-transfer-in-bounds
    vector-transfer-full-mask vector-read-of-tensor-cast vector-access-of-memref-cast`,
}).flatMap((names) => names.split(/\s+/));

/** Those of the named canonical rules whose dialects `context` knows. */
export function canonicalRulesNamed(context: Context, names: readonly string[]): Rule[] {
  const wanted = new Set(names);
  return canonicalRules(context).rules.filter(({ name }) => wanted.has(name));
}

export const foldingRules = (context: Context): Rule[] => canonicalRulesNamed(context, FOLDING_RULE_NAMES);

/**
 * Applies `rules` inside `root` as MLIR's passes apply their patterns: users before definitions, with every fold, and
 * merging identical blocks. Gives whether it came to an end.
 */
export function applyPatterns(
  rewriter: Rewriter,
  root: Operation,
  rules: readonly Rule[],
  options: GreedyOptions = {},
): boolean {
  const all = new Set([...foldingRules(rewriter.context), ...rules]);
  return applyGreedily(rewriter, root, [...all], {
    topDown: false,
    mergeBlocks: true,
    unrollsVectors: true,
    ...options,
  });
}
