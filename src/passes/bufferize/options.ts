import { booleanOption, choiceOption, integerOption, listOption, UsageError } from "../../dialects/kit.ts";

export const OPTIONS = {
  "allow-return-allocs-from-loops": booleanOption(false, "Lets a loop pass on a buffer that it was not given"),
  "allow-unknown-ops": booleanOption(false, "Keeps ops that cannot be bufferized, between conversions"),
  "analysis-fuzzer-seed": integerOption(0, "The seed of the random order that the heuristic `fuzzer` takes"),
  "analysis-heuristic": choiceOption(
    ["bottom-up", "top-down", "bottom-up-from-terminators", "fuzzer"],
    "The order in which operands are decided",
  ),
  "buffer-alignment": integerOption(64, "The alignment of new buffers, in bytes, or 0 for none"),
  "bufferize-function-boundaries": booleanOption(false, "Converts arguments, results and calls too"),
  "check-parallel-regions": booleanOption(
    true,
    "Gives each iteration of a parallel loop its own copy of what it writes",
  ),
  "copy-before-write": booleanOption(false, "Skips the analysis, and copies every tensor that is written"),
  "dialect-filter": listOption("Converts only the ops of these dialects"),
  "dump-alias-sets": booleanOption(false, "With `test-analysis-only`, also writes which tensors may share a buffer"),
  "function-boundary-type-conversion": choiceOption(
    ["infer-layout-map", "identity-layout-map", "fully-dynamic-layout-map"],
    "The layout of arguments and results",
  ),
  "must-infer-memory-space": booleanOption(false, "Refuses a buffer whose memory space follows from nothing"),
  "no-analysis-func-filter": listOption("The functions in which every tensor that is written is copied"),
  "print-conflicts": booleanOption(false, "With `test-analysis-only`, also marks the read and write behind each copy"),
  "test-analysis-only": booleanOption(false, "Writes the decisions as attributes, and converts nothing"),
  "unknown-type-conversion": choiceOption(
    ["fully-dynamic-layout-map", "identity-layout-map"],
    "The layout of a tensor whose op is not converted",
  ),
  "use-encoding-for-memory-space": booleanOption(false, "Takes a tensor's encoding as its buffer's memory space"),
};

export type Options = { readonly [Name in keyof typeof OPTIONS]: (typeof OPTIONS)[Name]["defaultValue"] };

/** Refuses options that contradict each other. */
export function checkOptions(options: Options): void {
  const excluded = [
    ["must-infer-memory-space", "use-encoding-for-memory-space"],
    ["copy-before-write", "test-analysis-only"],
  ] as const;
  for (const [first, second] of excluded)
    if (options[first] && options[second]) throw new UsageError(`'${first}' cannot be used with '${second}'`);
  for (const name of ["print-conflicts", "dump-alias-sets"] as const)
    if (options[name] && !options["test-analysis-only"])
      throw new UsageError(`'${name}' requires 'test-analysis-only'`);
}

export function isDialectSelected(dialect: string, options: Options): boolean {
  const filter = options["dialect-filter"];
  if (dialect === "func" && !options["bufferize-function-boundaries"]) return false;
  return filter.length === 0 || filter.includes(dialect);
}
