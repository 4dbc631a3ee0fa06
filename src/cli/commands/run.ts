import { UsageError } from "../../rewrite/pass.ts";
import { bytesOf, type TensorData } from "../../runtime/elements.ts";
import type { Parameter } from "../../runtime/module-format.ts";
import { encodeNpy } from "../../runtime/npy.ts";
import { formatTensor, parseTensor } from "../../tools/calls/tensor-text.ts";
import { defineCommand } from "../command.ts";
import { type FileKind, kindOfArray, type Output, readBytes, writeError, writeOutput, writeOutputs } from "../files.ts";
import { type CommandLine, countFlag, type Flag, listFlag } from "../flags.ts";
import { differenceOf } from "../run/compare.ts";
import { refuseOtherFlags } from "../run/compiler-flags.ts";
import { callFlags, modelFlags, readInputs, withModel } from "../run/open-model.ts";

const DEFAULT_SHOWN_ELEMENTS = 1024;
const IGNORED = "(ignored)";

function toleranceFlag(type: string, initial: number): Flag<number> {
  return {
    help: `How far an ${type} result may be from the expected one (${initial})`,
    valueName: "X",
    initial,
    take: (text) => (Number(text) >= 0 ? Number(text) : undefined),
  };
}

const flags = {
  ...callFlags,
  output: listFlag("TARGET", "For each result in turn: @array.npy, @raw.bin, - to print it, or nothing to skip it"),
  expected_output: listFlag("VALUE", `For each result in turn: a value as for --input, or ${IGNORED}`),
  expected_f16_threshold: toleranceFlag("f16", 1e-3),
  expected_f32_threshold: toleranceFlag("f32", 1e-4),
  expected_f64_threshold: toleranceFlag("f64", 1e-4),
  output_max_element_count: countFlag(`Print at most this many elements of a result (${DEFAULT_SHOWN_ELEMENTS})`),
  ...modelFlags,
};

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
    const stray = given.output.find((target) => !/^(@.+|-|)$/s.test(target));
    if (stray) throw new UsageError(`'--output' takes @FILE, - or nothing, not '${stray}'`);
    const model = await openModel();
    const signature = model.signature(given.function);
    const { name, outputs } = signature;
    for (const flag of ["output", "expected_output"] as const)
      if (given[flag].length > outputs.length)
        throw new UsageError(
          `'${name}' has ${outputs.length} results, but '--${flag}' was given ${given[flag].length} times`,
        );
    if (given.expected_output.length > 0 && given.expected_output.length < outputs.length)
      throw new UsageError(
        `'${name}' has ${outputs.length} results, but only ${given.expected_output.length} would be checked: give '--expected_output' for each, or '--expected_output=${IGNORED}' to skip one`,
      );
    const expected = given.expected_output.map((text, i) =>
      text === IGNORED ? undefined : parseTensor(text, (path) => readBytes(path, kindOfArray(path)), outputs[i].type),
    );
    const targets = given.output.length + expected.length > 0 ? given.output : outputs.map(() => "-");

    const tensors = await model.run(readInputs(given.input, signature), { function: name });
    const results = await Promise.all(
      tensors.slice(0, Math.max(targets.length, expected.length)).map((tensor) => tensor.toData()),
    );
    const thresholds: Record<string, number> = { f32: given.expected_f32_threshold, f64: given.expected_f64_threshold };
    const failures = expected.flatMap((wanted, i) => {
      const difference =
        wanted && differenceOf(wanted, results[i], thresholds[results[i].type] ?? given.expected_f16_threshold);
      return difference ? `[FAILED] result[${i}]: ${difference}\n` : [];
    });
    if (failures.length > 0) {
      writeError(failures.join(""));
      return 1;
    }

    const files = targets.flatMap((target, i): [string, Output, FileKind][] =>
      target.startsWith("@")
        ? [
            [
              target.slice(1),
              target.endsWith(".npy") ? encodeNpy(results[i]) : [bytesOf(results[i].data)],
              kindOfArray(target),
            ],
          ]
        : [],
    );
    writeOutputs(files);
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
