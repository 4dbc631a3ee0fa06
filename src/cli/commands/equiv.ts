import { Context } from "../../ir/context.ts";
import type { Operation } from "../../ir/operation.ts";
import { UsageError } from "../../rewrite/pass.ts";
import { readModule } from "../../syntax/read.ts";
import type { Comparison } from "../../tools/values/compare.ts";
import { describeComparison, type Labels, summarize } from "../../tools/values/report.ts";
import { pairFunctions, searchFunction } from "../../tools/values/search.ts";
import { defineCommand } from "../command.ts";
import { readSource, writeOutput } from "../files.ts";
import { listFlag } from "../flags.ts";
import { Registry } from "../opt/registry.ts";
import { type ValueFlags, valueFlags } from "../values/flags.ts";
import { valueOptionsOf } from "../values/options.ts";

const EXIT_STATUS = { counterexample: 1, untested: 2 };

const flags = {
  ...valueFlags,
  "load-dialect-plugin": listFlag("FILE", "Add the dialects that a TypeScript or JavaScript module exports"),
};

/** Writes each outcome as soon as it is known. */
function compare(before: Operation, after: Operation, given: ValueFlags, labels: Labels): Comparison[] {
  const options = valueOptionsOf(given, before);
  const pairs = pairFunctions(before, after, options.function);
  if (pairs.length === 0)
    throw new UsageError(`'${labels[0]}' has no function with a body, so there is nothing to compare`);
  return pairs.map((pair) => {
    const comparison = searchFunction(...pair, options);
    writeOutput("-", [`${describeComparison(comparison, labels)}\n`]);
    return comparison;
  });
}

export const command = defineCommand({
  usage: "A B [FLAGS]",
  flags,
  errorStatus: EXIT_STATUS.untested,
  moreHelp: () =>
    "\nB may remove the poison and undefined behaviour of A, but not add any. One of the files may be '-'.\n" +
    "The exit status is 0 if they agree, 1 for a counterexample, and 2 if something was not tested.\n",
  async run({ flags: given, positionals: paths }) {
    if (paths.length !== 2) throw new UsageError(`expected two files, but got ${paths.length}`);
    if (paths.every((path) => path === "-")) throw new UsageError("only one of the files can be standard input");
    const registry = await Registry.withPlugins(given["load-dialect-plugin"]);
    const sources = paths.map((path) => readSource(path));
    const context = new Context(await registry.dialectsFor(sources), true);
    const [[a, b], [nameOfA, nameOfB]] = [
      sources.map((each) => readModule(context, each)),
      sources.map(({ name }) => name),
    ];
    const comparisons = compare(a, b, given, [nameOfA, nameOfB]);
    writeOutput("-", [`\n${summarize(comparisons)}\n`]);
    const outcomes = comparisons.map(({ outcome }) => outcome);
    if (outcomes.includes("counterexample")) return EXIT_STATUS.counterexample;
    return outcomes.includes("untested") ? EXIT_STATUS.untested : 0;
  },
});
