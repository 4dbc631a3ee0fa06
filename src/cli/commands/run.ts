import { UsageError } from "../../rewrite/pass.ts";
import { partOf, type TensorData } from "../../runtime/elements.ts";
import type { Parameter } from "../../runtime/module-format.ts";
import { formatTensor, IGNORED } from "../../tools/calls/tensor-text.ts";
import { defineCommand } from "../command.ts";
import { writeError, writeOutput } from "../files.ts";
import { type CommandLine, choiceFlag, countFlag, type Flag, type FlagValues, listFlag } from "../flags.ts";
import { differenceOf, type Tolerance } from "../run/compare.ts";
import { refuseOtherFlags } from "../run/iree-flags.ts";
import { callFlags, modelFlags, readExpected, readInputs, withModel } from "../run/open-model.ts";
import { writeResults } from "../run/results.ts";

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

export const command = defineCommand({
  usage: "FILE [--input=VALUE]... [--output=TARGET]... [FLAGS]",
  flags,
  takesOtherFlags: true,
  run: withModel(async (line: CommandLine<typeof flags>, openModel) => {
    refuseOtherFlags(line, flags);
    const { flags: given } = line;
    const stray = given.output.find((target) => !/^([@+].+|-|)$/s.test(target));
    if (stray) throw new UsageError(`'--output' takes @FILE, +FILE, - or nothing, not '${stray}'`);
    const model = await openModel();
    const signature = model.signature(given.function);
    const { name, outputs } = signature;
    const expected = readExpected(given.expected_output, outputs);
    for (const [flag, { length }] of Object.entries({ output: given.output, expected_output: expected }))
      if (length > outputs.length)
        throw new UsageError(`'${name}' has ${outputs.length} results, but '--${flag}' was given ${length} times`);
    if (given.expected_output.length > 0 && expected.length < outputs.length)
      throw new UsageError(
        `'${name}' has ${outputs.length} results, but only ${expected.length} would be checked: give '--expected_output' for each, or '--expected_output=${IGNORED}' to skip one`,
      );
    const targets = given.output.length + expected.length > 0 ? given.output : outputs.map(() => "-");

    const tensors = await model.run(readInputs(given.input, signature.inputs), { function: name });
    const results = await Promise.all(
      tensors.slice(0, Math.max(targets.length, expected.length)).map((tensor) => tensor.toData()),
    );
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
  }),
});
