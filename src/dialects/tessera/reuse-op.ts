import { bool, defineOp, index, poison, rankedTensor, ShapedData, variadic } from "../kit.ts";
import { verifyDynamicSizes } from "../shared/mixed.ts";
import { shapeAtRunTime } from "../tensor/creation-ops.ts";

export const Reuse = defineOp("tessera.reuse", {
  summary:
    "The source if the condition holds, in memory that may be written even if it is an argument's. Else an empty tensor",
  operands: { source: rankedTensor, condition: bool, dynamicSizes: variadic(index) },
  results: { result: rankedTensor },
  traits: ["noMemoryEffect"],
  format: "$source `if` $condition `else` `(` $dynamicSizes `)` attr-dict `:` type($source) `->` type($result)",
  verify: ({ source, result, dynamicSizes }) =>
    source.type === result.type
      ? verifyDynamicSizes(result.type, dynamicSizes)
      : "result type is not that of the source",
  evaluate: ({ source, condition, dynamicSizes }, { result }) =>
    condition ? source : ShapedData.filled(shapeAtRunTime(result, dynamicSizes), poison),
});
