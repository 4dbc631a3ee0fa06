import { definePass, type Pass } from "../../dialects/kit.ts";
import { canonicalize } from "../canonicalize.ts";
import { cse } from "../cse.ts";
import { lowerDeallocations } from "./lowering.ts";
import { ownershipBasedDeallocation, ownershipOptions } from "./ownership.ts";
import { simplifyDeallocations } from "./simplify-deallocs.ts";

const STEPS: readonly Pass[] = [
  canonicalize,
  ownershipBasedDeallocation,
  simplifyDeallocations,
  canonicalize,
  lowerDeallocations,
  cse,
  canonicalize,
];

export const deallocationPipeline = definePass({
  name: "buffer-deallocation-pipeline",
  summary: "Frees every heap buffer with `memref.dealloc`: ownership, simplification, lowering and clean-up",
  requires: ownershipBasedDeallocation.requires,
  options: ownershipOptions,
  run(root, rewriter, given) {
    for (const { run, options = {} } of STEPS)
      run(root, rewriter, {
        ...Object.fromEntries(Object.entries(options).map(([name, option]) => [name, option.defaultValue])),
        ...given,
      });
  },
});
