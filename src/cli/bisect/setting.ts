import { statSync } from "node:fs";
import { UsageError } from "../../rewrite/pass.ts";
import { resumeIree, resumeIreeKernels, resumeMlir } from "../../tools/bisect/finishing.ts";
import type { Finisher } from "../../tools/bisect/judge.ts";
import type { Dump } from "../../tools/bisect/log.ts";
import { type Launcher, PLACEHOLDER, type Words } from "../external/launcher.ts";
import type { Reader } from "../external/reader.ts";
import { runnerFor, toolchainOf } from "../external/toolchains.ts";
import { isIreeCompile, isOnPath, withoutOutput } from "../external/words.ts";
import { DUMP_FLAG } from "./evidence.ts";

/** The flags of `iree-compile` that say what to compile for, rather than how. */
const TARGET_FLAG = /^--?iree-(hal-(local-)?target-|input-|llvmcpu-target-)/;

const isProgramFile = (word: string): boolean =>
  /\.mlir(bc)?$/.test(word) && !word.startsWith("-") && statSync(word, { throwIfNoEntry: false })?.isFile() === true;

/** A command as the user ran it: its input becomes `{}`, and its output and its own dumps are left out. */
export function pastedCommand(words: Words): { command: Words; input: string | undefined } {
  const kept = withoutOutput(words).filter((word) => !DUMP_FLAG.test(word));
  const inputs = kept.filter(isProgramFile);
  if (inputs.length > 1)
    throw new UsageError(
      `the command has ${inputs.length} input files: put {} for the one to use, and name it before '--'`,
    );
  return { command: kept.map((word) => (word === inputs[0] ? PLACEHOLDER : word)), input: inputs[0] };
}

export const isIreeLog = (dumps: readonly Dump[]): boolean =>
  dumps.some(({ pass }) => pass.argument?.startsWith("iree-"));

/** The tool that a log seems to be of, if it is installed. */
export function toolOfLog(dumps: readonly Dump[]): Words | undefined {
  const name = isIreeLog(dumps) ? "iree-compile" : "mlir-opt";
  return isOnPath(name) ? [name] : undefined;
}

/** Ways to finish and run a dump. IREE may lack the fault with only its target's flags, or with plain kernels. */
export function finishersOf(
  launcher: Launcher,
  command: Words,
  reader: Reader,
  runWith: string | undefined,
  limitSeconds: number,
): Finisher[] {
  const runner = runnerFor(command, runWith);
  if (!runner) return [];
  const finisher = (compiler: Words, resumption: Finisher["resumption"]): Finisher => ({
    toolchain: toolchainOf({ launcher, compiler, runner, limitSeconds }),
    resumption,
  });
  if (!isIreeCompile(command)) return [finisher(reader.with([]), resumeMlir)];
  const whole = command.filter((word) => !/^--?(compile-(from|to)|output-format)=/.test(word));
  const plain = whole.filter((word, i) => i === 0 || word === PLACEHOLDER || TARGET_FLAG.test(word));
  return [
    finisher(whole, resumeIree),
    ...(plain.length < whole.length ? [finisher(plain, resumeIree)] : []),
    finisher(whole, resumeIreeKernels),
  ];
}
