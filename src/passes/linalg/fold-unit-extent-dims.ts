import { applyGreedily, booleanOption, type Context, definePass, type Rule } from "../../dialects/kit.ts";
import { fillRules } from "../../dialects/linalg/fill-rules.ts";
import * as tensor from "../../dialects/tensor/ops.ts";
import { resultDimRules } from "../resolve-result-dims.ts";
import { partOfEmpty } from "../tensor/empty.ts";
import { cleanups } from "./cleanups.ts";
import { initToInput } from "./operand-rules.ts";
import { byReshapes, bySlices, dropPadUnitDims, dropUnitDims, sliceUnitDimRules } from "./unit-dims.ts";

/** The rules that drop unit dimensions, and those that tidy up after them. */
export function unitExtentRules(context: Context, usesSlices: boolean): Rule[] {
  const reduction = usesSlices ? bySlices : byReshapes;
  const reshapes = usesSlices ? [] : [tensor.CollapseShape, tensor.ExpandShape];
  return [
    dropUnitDims(reduction),
    dropPadUnitDims(reduction),
    ...(usesSlices ? [] : sliceUnitDimRules),
    ...fillRules,
    ...cleanups(context, [...reshapes, tensor.Empty]),
    partOfEmpty(),
    ...resultDimRules,
  ];
}

export const foldUnitExtentDims = definePass({
  name: "linalg-fold-unit-extent-dims",
  summary: "Drops loops of one iteration and dimensions of size one",
  requires: ["linalg"],
  options: { "use-rank-reducing-slices": booleanOption(false, "Drop dimensions with slices instead of reshapes") },
  run(op, rewriter, { "use-rank-reducing-slices": usesSlices }) {
    const [dropLoops, ...others] = unitExtentRules(rewriter.context, usesSlices);
    applyGreedily(rewriter, op, [dropLoops, initToInput, ...others], { topDown: false });
  },
});
