import { Context } from "../../ir/context.ts";
import type { Operation } from "../../ir/operation.ts";
import { UsageError } from "../../rewrite/pass.ts";
import { readModule } from "../../syntax/read.ts";
import type { Comparison } from "../../tools/values/compare.ts";
import { type JudgeOptions, judge } from "../../tools/values/judge.ts";
import { describeComparison, type Labels, summarize } from "../../tools/values/report.ts";
import { pairFunctions } from "../../tools/values/search.ts";
import { defineCommand } from "../command.ts";
import { readSource, writeOutput } from "../files.ts";
import { listFlag } from "../flags.ts";
import { Registry } from "../opt/registry.ts";
import { judgeFlags, valueFlags } from "../values/flags.ts";
import { judgeOptionsOf } from "../values/judging.ts";

const EXIT_STATUS = { counterexample: 1, untested: 2 };

const flags = {
  ...valueFlags,
  ...judgeFlags,
  "load-dialect-plugin": listFlag("FILE", "Add the dialects that a TypeScript or JavaScript module exports"),
};

/** Writes each outcome as soon as it is known. */
async function compare(
  before: Operation,
  after: Operation,
  options: JudgeOptions,
  labels: Labels,
): Promise<Comparison[]> {
  const pairs = pairFunctions(before, after, options.function);
  if (pairs.length === 0)
    throw new UsageError(`'${labels[0]}' has no function with a body, so there is nothing to compare`);
  const comparisons: Comparison[] = [];
  for (const pair of pairs) {
    const comparison = await judge(...pair, options);
    writeOutput("-", [`${describeComparison(comparison, labels)}\n`]);
    comparisons.push(comparison);
  }
  return comparisons;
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
    const comparisons = await compare(a, b, judgeOptionsOf(given, a, context), [nameOfA, nameOfB]);
    writeOutput("-", [`\n${summarize(comparisons)}\n`]);
    const outcomes = comparisons.map(({ outcome }) => outcome);
    if (outcomes.includes("counterexample")) return EXIT_STATUS.counterexample;
    return outcomes.includes("untested") ? EXIT_STATUS.untested : 0;
  },
});
