import { UsageError } from "../../rewrite/pass.ts";
import { partOf, type TensorData } from "../../runtime/elements.ts";
import { Model } from "../../runtime/model.ts";
import type { Parameter } from "../../runtime/module-format.ts";
import type { InterpretedModel } from "../../tools/calls/interpreted-model.ts";
import { formatTensor, IGNORED } from "../../tools/calls/tensor-text.ts";
import { defineCommand } from "../command.ts";
import { inputPath, writeError, writeOutput } from "../files.ts";
import { type CommandLine, choiceFlag, countFlag, type Flag, type FlagValues, listFlag, switchFlag } from "../flags.ts";
import { differenceOf, type Tolerance } from "../run/compare.ts";
import { refuseOtherFlags } from "../run/iree-flags.ts";
import { callFlags, modelFlags, readExpected, readInputs, withModel } from "../run/open-model.ts";
import { writeResults } from "../run/results.ts";
import { checkRunnerResult, runnerEntry, runnerFlags, spellRunnerResult } from "../run/runner-flags.ts";

const DEFAULT_SHOWN_ELEMENTS = 1024;

function toleranceFlag(help: string, initial: number): Flag<number> {
  return {
    help: `${help} (${initial})`,
    valueName: "X",
    initial,
    take: (text) => (Number(text) >= 0 ? Number(text) : undefined),
  };
}

const flags = {
  ...callFlags,
  output: listFlag(
    "TARGET",
    "For each result in turn: @array.npy, @raw.bin, +FILE to append, - to print it, or nothing to skip it",
  ),
  expected_output: listFlag("VALUE", `For each result in turn: a value as for --input, or ${IGNORED}`),
  expected_f16_threshold: toleranceFlag("How far an f16 result may be from the expected one", 1e-3),
  expected_bf16_threshold: toleranceFlag("The same for bf16", 1e-2),
  expected_f32_threshold: toleranceFlag("The same for f32", 1e-4),
  expected_f64_threshold: toleranceFlag("The same for f64", 1e-4),
  expected_rtol: toleranceFlag("How much further it may be, as a part of the expected one", 1e-5),
  equality_mode: choiceFlag(["approximate", "exact"], "With exact, floats must be the same"),
  output_max_element_count: countFlag(`Print at most this many elements of a result (${DEFAULT_SHOWN_ELEMENTS})`),
  interpret: switchFlag("Run a source file in the interpreter, which is slow and reports all undefined behaviour"),
  ...runnerFlags,
  ...modelFlags,
};

function toleranceFor(type: string, given: FlagValues<typeof flags>): Tolerance | undefined {
  const thresholds: Record<string, number> = {
    bf16: given.expected_bf16_threshold,
    f32: given.expected_f32_threshold,
    f64: given.expected_f64_threshold,
  };
  const absolute = thresholds[partOf(type)] ?? given.expected_f16_threshold;
  return given.equality_mode === "exact" ? undefined : { absolute, relative: given.expected_rtol };
}

function describeResult(result: TensorData, position: number, { kind }: Parameter, limit: number): string {
  return `result[${position}]: ${kind === "tensor" ? "hal.buffer_view\n" : ""}${formatTensor(result, limit)}\n`;
}

/** The first `count` results. */
async function resultsOf(
  model: Model | InterpretedModel,
  inputs: TensorData[],
  name: string,
  count: number,
): Promise<TensorData[]> {
  if (!(model instanceof Model)) return model.run(inputs, name).slice(0, count);
  const tensors = await model.run(inputs, { function: name });
  return Promise.all(tensors.slice(0, count).map((tensor) => tensor.toData()));
}

const run = withModel(async (line: CommandLine<typeof flags>, openModel) => {
  refuseOtherFlags(line, flags);
  const { flags: given } = line;
  const stray = given.output.find((target) => !/^([@+].+|-|)$/s.test(target));
  if (stray) throw new UsageError(`'--output' takes @FILE, +FILE, - or nothing, not '${stray}'`);
  const model = await openModel(async (source) =>
    (await import("../run/interpreting.ts")).interpreted(source, given.interpret),
  );
  if (given.interpret && model instanceof Model)
    throw new UsageError("'--interpret' takes a source file, not a module");
  const entry = runnerEntry(given);
  const signature = model.signature(entry ?? given.function);
  const { name, outputs } = signature;
  const inputs = readInputs(given.input, signature.inputs);
  if (entry !== undefined) {
    checkRunnerResult(given, signature);
    writeOutput("-", (await resultsOf(model, inputs, name, 1)).map(spellRunnerResult));
    return 0;
  }
  const expected = readExpected(given.expected_output, outputs);
  for (const [flag, { length }] of Object.entries({ output: given.output, expected_output: expected }))
    if (length > outputs.length)
      throw new UsageError(`'${name}' has ${outputs.length} results, but '--${flag}' was given ${length} times`);
  if (given.expected_output.length > 0 && expected.length < outputs.length)
    throw new UsageError(
      `'${name}' has ${outputs.length} results, but only ${expected.length} would be checked: give '--expected_output' for each, or '--expected_output=${IGNORED}' to skip one`,
    );
  const targets = given.output.length + expected.length > 0 ? given.output : outputs.map(() => "-");

  const results = await resultsOf(model, inputs, name, Math.max(targets.length, expected.length));
  const failures = expected.flatMap((wanted, i) => {
    const difference = wanted && differenceOf(wanted, results[i], toleranceFor(results[i].type, given));
    return difference ? `[FAILED] result[${i}]: ${difference}\n` : [];
  });
  if (failures.length > 0) {
    writeError(failures.join(""));
    return 1;
  }

  writeResults(targets, results);
  const limit = given.output_max_element_count ?? DEFAULT_SHOWN_ELEMENTS;
  const printed = targets.flatMap((target, i) =>
    target === "-" ? describeResult(results[i], i, outputs[i], limit) : [],
  );
  writeOutput("-", [
    `EXEC @${name}\n`,
    ...printed,
    expected.length > 0 ? "[SUCCESS] all function outputs matched their expected values.\n" : "",
  ]);
  return 0;
});

/** As mlir-runner does, it reads standard input unless a file is named. */
function withRunnerInput(line: CommandLine<typeof flags>): CommandLine<typeof flags> {
  const isImplied = runnerEntry(line.flags) !== undefined && line.flags.module === undefined;
  return isImplied ? { ...line, positionals: [inputPath(line.positionals)] } : line;
}

export const command = defineCommand({
  usage: "FILE [--input=VALUE]... [--output=TARGET]... [FLAGS]",
  flags,
  takesOtherFlags: true,
  run: (line) => run(withRunnerInput(line)),
});
