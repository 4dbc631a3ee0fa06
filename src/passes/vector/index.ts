import { booleanOption, choiceOption, definePass, integerOption, type Pass, UsageError } from "../../dialects/kit.ts";
import { applyPatterns } from "../patterns.ts";
import { maskedTransferRules } from "./masked-ops.ts";
import { multiReductionRules } from "./multi-reductions.ts";
import { toScfRules } from "./to-scf/rules.ts";
import { transferPermutationRules } from "./transfer-permutations.ts";

const convertVectorToScf = definePass({
  name: "convert-vector-to-scf",
  summary: "Makes loops of transfers that have many dimensions or a stride, and of the printing of vectors",
  options: {
    "full-unroll": booleanOption(false, "Write out one transfer for each row, with no loop and no buffer"),
    "target-rank": integerOption(1, "The most dimensions that a transfer keeps"),
    "lower-tensors": booleanOption(false, "Also take apart transfers on tensors"),
    "lower-scalable": booleanOption(false, "Also make loops of the transposed writes of scalable vectors"),
  },
  requires: ["affine", "arith", "memref", "scf", "tensor", "vector"],
  run(root, rewriter, options) {
    const targetRank = options["target-rank"];
    if (targetRank < 0) throw new UsageError("the option 'target-rank' of 'convert-vector-to-scf' cannot be negative");
    const rules = toScfRules({
      targetRank,
      fullUnroll: options["full-unroll"],
      lowerTensors: options["lower-tensors"],
      lowerScalable: options["lower-scalable"],
    });
    applyPatterns(rewriter, root, transferPermutationRules);
    applyPatterns(rewriter, root, rules);
  },
});

const lowerVectorMask = definePass({
  name: "lower-vector-mask",
  summary: "Moves the mask of a vector.mask into the transfer or gather that it wraps",
  anchor: "func.func",
  requires: ["vector"],
  run: (root, rewriter) => void applyPatterns(rewriter, root, maskedTransferRules),
});

const lowerVectorMultiReduction = definePass({
  name: "lower-vector-multi-reduction",
  summary: "Replaces vector.multi_reduction by elementwise ops or by reductions of rows",
  anchor: "func.func",
  options: {
    "lowering-strategy": choiceOption(
      ["inner-parallel", "inner-reduction"],
      "Whether the inner dimension is the one that is kept or the one that is reduced",
    ),
  },
  requires: ["vector"],
  run(root, rewriter, options) {
    const strategy = options["lowering-strategy"] === "inner-parallel" ? "innerparallel" : "innerreduction";
    applyPatterns(rewriter, root, multiReductionRules(strategy));
  },
});

export const passes: readonly Pass[] = [convertVectorToScf, lowerVectorMask, lowerVectorMultiReduction];
