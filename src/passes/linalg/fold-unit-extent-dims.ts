import { applyGreedily, booleanOption, definePass, producer, rankedTensor, ruleForAny } from "../../dialects/kit.ts";
import { fillRules } from "../../dialects/linalg/fill-rules.ts";
import * as tensor from "../../dialects/tensor/ops.ts";
import { resultDimRules } from "../resolve-result-dims.ts";
import { cleanups } from "./cleanups.ts";
import { initToInput } from "./operand-rules.ts";
import { byReshapes, bySlices, dropPadUnitDims, dropUnitDims, sliceUnitDimRules } from "./unit-dims.ts";

/** reshape(empty) -> empty, and likewise for a slice */
const partOfEmpty = ruleForAny("part-of-empty", [tensor.CollapseShape, tensor.ExpandShape, tensor.ExtractSlice], {
  match: (op) => producer(op.operand(0), tensor.Empty) && op.ask("resultShapes"),
  build(shapes, b, { result }) {
    const { element, encoding } = result.as(rankedTensor).type;
    return tensor.empty(b, shapes(b)[0], element, encoding);
  },
});

export const foldUnitExtentDims = definePass({
  name: "linalg-fold-unit-extent-dims",
  summary: "Drops loops of one iteration and dimensions of size one",
  requires: ["linalg"],
  options: { "use-rank-reducing-slices": booleanOption(false, "Drop dimensions with slices instead of reshapes") },
  run(op, rewriter, { "use-rank-reducing-slices": usesSlices }) {
    const reduction = usesSlices ? bySlices : byReshapes;
    const reshapes = usesSlices ? [] : [tensor.CollapseShape, tensor.ExpandShape];
    applyGreedily(
      rewriter,
      op,
      [
        dropUnitDims(reduction),
        dropPadUnitDims(reduction),
        initToInput,
        ...(usesSlices ? [] : sliceUnitDimRules),
        ...fillRules,
        ...cleanups(rewriter.context, [...reshapes, tensor.Empty]),
        partOfEmpty,
        ...resultDimRules,
      ],
      { topDown: false },
    );
  },
});
