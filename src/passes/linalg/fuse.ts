import * as affine from "../../dialects/affine/ops.ts";
import { applyGreedily, definePass, type Rule } from "../../dialects/kit.ts";
import { shapeRules } from "../../dialects/linalg/cast-rules.ts";
import { eraseIdentity } from "../../dialects/linalg/copy-rules.ts";
import * as tensor from "../../dialects/tensor/ops.ts";
import { cleanups } from "./cleanups.ts";
import { constantTranspose } from "./constant-transpose.ts";
import { type FusionPolicy, fuseElementwise, soleUse } from "./fuse-elementwise.ts";
import { expansionRules } from "./fuse-reshapes.ts";
import { decouplingRules, pruningRules } from "./operand-rules.ts";

/** Fuses generics with the generics, fills and constants that feed them, and drops the operands that this leaves unused. */
function elementwiseFusionRules(policy: FusionPolicy = soleUse): Rule[] {
  return [fuseElementwise(policy), ...decouplingRules, ...pruningRules];
}

export const fuseElementwiseOps = definePass({
  name: "linalg-fuse-elementwise-ops",
  summary: "Merges elementwise generics and reshapes on tensors into their consumers",
  requires: ["linalg"],
  run(op, rewriter) {
    const tidying = cleanups(rewriter.context, [affine.Apply, tensor.ExpandShape, tensor.CollapseShape]);
    const fusions = [...elementwiseFusionRules(), ...expansionRules()];
    applyGreedily(rewriter, op, [...fusions, ...tidying, eraseIdentity, ...shapeRules, constantTranspose]);
  },
});
