import { booleanOption, choiceOption, integerOption, listOption } from "../../dialects/kit.ts";

export const OPTIONS = {
  "allow-return-allocs-from-loops": booleanOption(false, "Lets a loop pass on a buffer that it was not given"),
  "allow-unknown-ops": booleanOption(false, "Keeps ops that cannot be bufferized, between conversions"),
  "analysis-heuristic": choiceOption(["bottom-up", "top-down"], "The order in which operands are decided"),
  "buffer-alignment": integerOption(64, "The alignment of new buffers, in bytes, or 0 for none"),
  "bufferize-function-boundaries": booleanOption(false, "Converts arguments, results and calls too"),
  "copy-before-write": booleanOption(false, "Skips the analysis, and copies every tensor that is written"),
  "dialect-filter": listOption("Converts only the ops of these dialects"),
  "function-boundary-type-conversion": choiceOption(
    ["infer-layout-map", "identity-layout-map", "fully-dynamic-layout-map"],
    "The layout of arguments and results",
  ),
  "test-analysis-only": booleanOption(false, "Writes the decisions as attributes, and converts nothing"),
  "unknown-type-conversion": choiceOption(
    ["fully-dynamic-layout-map", "identity-layout-map"],
    "The layout of a tensor whose op is not converted",
  ),
};

export type Options = { readonly [Name in keyof typeof OPTIONS]: (typeof OPTIONS)[Name]["defaultValue"] };
