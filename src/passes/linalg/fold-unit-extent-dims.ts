import { applyGreedily, booleanOption, definePass } from "../../dialects/kit.ts";
import { fillRules } from "../../dialects/linalg/fill-rules.ts";
import * as tensor from "../../dialects/tensor/ops.ts";
import { canonicalRulesFor } from "../canonicalize.ts";
import { initToInput } from "./operand-rules.ts";
import { byReshapes, bySlices, dropPadUnitDims, dropUnitDims, sliceUnitDimRules } from "./unit-dims.ts";

export const foldUnitExtentDims = definePass({
  name: "linalg-fold-unit-extent-dims",
  summary: "Drops loops of one iteration and dimensions of size one",
  requires: ["linalg"],
  options: { "use-rank-reducing-slices": booleanOption(false, "Drop dimensions with slices instead of reshapes") },
  run(op, rewriter, { "use-rank-reducing-slices": usesSlices }) {
    const reduction = usesSlices ? bySlices : byReshapes;
    const reshapes = usesSlices ? [] : [tensor.CollapseShape, tensor.ExpandShape];
    const rules = [
      dropUnitDims(reduction),
      dropPadUnitDims(reduction),
      initToInput,
      ...(usesSlices ? [] : sliceUnitDimRules),
      ...fillRules,
      ...canonicalRulesFor(rewriter.context, [...reshapes, tensor.Empty]),
    ];
    applyGreedily(rewriter, op, rules, { topDown: false });
  },
});
