import type { PrintOptions } from "../../syntax/op-printer.ts";
import {
  choiceFlag,
  countFlag,
  type Flag,
  type FlagValues,
  listFlag,
  optionalValueFlag,
  switchFlag,
  textFlag,
} from "../flags.ts";
import { traceFlags } from "../trace/flags.ts";
import { judgeFlags, valueFlags } from "../values/flags.ts";

export const SPLIT_MARKER = "// -----";

/** A count, or -1 for no limit. */
function limitFlag(help: string): Flag<number | undefined> {
  const count = countFlag(help);
  return {
    ...count,
    take: (text, previous) => (text === "-1" ? Number.POSITIVE_INFINITY : count.take(text, previous)),
  };
}

const inputFlags = {
  "allow-unregistered-dialect": switchFlag("Keep ops, types and attributes of unknown dialects as they are"),
  "split-input-file": optionalValueFlag(
    `Treat the parts between '${SPLIT_MARKER}', or =MARKER, as separate inputs`,
    SPLIT_MARKER,
  ),
  "no-implicit-module": switchFlag("Do not wrap the top-level op in a module"),
  "verify-diagnostics": optionalValueFlag(
    "Check errors against expected-* comments; =only-expected allows others",
    "all",
    /^(all|only-expected)$/,
  ),
  "verify-roundtrip": switchFlag("Check that the input reads back the same from text and from bytecode"),
  "load-dialect-plugin": listFlag("FILE", "Add the dialects that a TypeScript or JavaScript module exports"),
  "load-pass-plugin": listFlag("FILE", "Add the passes that a TypeScript or JavaScript module exports"),
};

const outputFlags = {
  o: textFlag("FILE", "Write here instead of to standard output"),
  "output-split-marker": textFlag("MARKER", "What to print between the parts of a split file"),
  "emit-bytecode": switchFlag("Write bytecode instead of text"),
  "emit-bytecode-version": countFlag("The version of bytecode to write, up to 6"),
  "elide-resource-data-from-bytecode": switchFlag("Leave the data of resources out of bytecode"),
  "mlir-print-op-generic": switchFlag("Print every op in the generic form"),
  "mlir-print-debuginfo": switchFlag("Print locations"),
  "mlir-print-local-scope": switchFlag("Print without aliases"),
  "mlir-print-skip-regions": switchFlag("Print each region as {...}"),
  "mlir-elide-elementsattrs-if-larger": countFlag("Leave out the data of constants with more than N elements"),
  "mlir-elide-resource-strings-if-larger": countFlag("Leave out resources whose text is longer than N"),
  "mlir-print-elementsattrs-with-hex-if-larger": limitFlag(
    "Print constants with more than N elements in hex, or none for -1",
  ),
  "mlir-print-op-on-diagnostic": switchFlag("Show the op that an error is about", true),
  "mlir-disable-diagnostic-notes": switchFlag("Show errors without their notes"),
};

const passFlags = {
  "pass-pipeline": textFlag("PIPELINE", "Passes to run, as in builtin.module(func.func(cse))"),
  "verify-each": switchFlag("Verify everything after each pass", true),
  "dump-pass-pipeline": switchFlag("Print the pipeline before running it"),
  "mlir-print-ir-before": listFlag("PASSES", "Print the IR before these passes"),
  "mlir-print-ir-after": listFlag("PASSES", "Print the IR after these passes"),
  "mlir-print-ir-before-all": switchFlag("Print the IR before each pass"),
  "mlir-print-ir-after-all": switchFlag("Print the IR after each pass"),
  "mlir-print-ir-after-change": switchFlag("Print the IR after a pass only if it changed"),
  "mlir-print-ir-after-failure": switchFlag("Print the IR after a pass only if the pass failed"),
  "mlir-print-ir-module-scope": switchFlag("Print the whole module around a pass, not just the op that it runs on"),
  "mlir-timing": switchFlag("Report how long parsing, each pass and printing took"),
  "mlir-timing-display": choiceFlag(["tree", "list"], "Order the times by pipeline, or longest first"),
  "mlir-pass-statistics": switchFlag("Report how often each pass applied each rule"),
  "mlir-pass-statistics-display": choiceFlag(["pipeline", "list"], "Order the statistics by pipeline, or by name"),
  "mlir-pass-pipeline-crash-reproducer": textFlag("FILE", "If a pass fails, write the input and the pipeline here"),
  "mlir-pass-pipeline-local-reproducer": switchFlag("Keep only the failing pass and its input in the reproducer"),
  "mlir-generate-reproducer": textFlag("FILE", "Write the input and the pipeline here, even if nothing fails"),
  "run-reproducer": switchFlag("Run the pipeline that the input holds"),
};

const debuggingFlags = {
  ...traceFlags,
  reproducer: textFlag("FILE", "If a rule is to blame, write the smallest program found that shows it here"),
  "verify-values": switchFlag(
    "Interpret the IR before and after the passes, and name the rewrite that changed a result",
  ),
  ...valueFlags,
  ...judgeFlags,
};

export const flags = {
  ...inputFlags,
  ...outputFlags,
  ...passFlags,
  ...debuggingFlags,
  "show-dialects": switchFlag("List the dialects and stop"),
  "list-passes": switchFlag("List the passes and stop"),
  "mlir-disable-threading": switchFlag("Accepted for mlir-opt's sake: passes always run on one thread"),
  "mlir-print-assume-verified": switchFlag("Accepted for mlir-opt's sake: printing never verifies"),
};

export type OptFlags = FlagValues<typeof flags>;

export function printOptionsOf(given: OptFlags): PrintOptions {
  return {
    generic: given["mlir-print-op-generic"],
    debugInfo: given["mlir-print-debuginfo"],
    localScope: given["mlir-print-local-scope"],
    skipRegions: given["mlir-print-skip-regions"],
    elideElementsAbove: given["mlir-elide-elementsattrs-if-larger"],
    elideResourcesAbove: given["mlir-elide-resource-strings-if-larger"],
    hexElementsAbove: given["mlir-print-elementsattrs-with-hex-if-larger"],
  };
}
