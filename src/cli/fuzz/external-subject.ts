import type { Context } from "../../ir/context.ts";
import { FunctionType } from "../../ir/types.ts";
import { UsageError } from "../../rewrite/pass.ts";
import { isMishap, type Toolchain } from "../../tools/external/toolchain.ts";
import { COMPILED_TOLERANCE } from "../../tools/external/trial.ts";
import type { Subject } from "../../tools/fuzz/subject.ts";
import { ToolSubject } from "../../tools/fuzz/tool-subject.ts";
import { ToolchainSubject } from "../../tools/fuzz/toolchain-subject.ts";
import { describeOutcome } from "../../tools/reduce/failure.ts";
import { Launcher } from "../external/launcher.ts";
import { runnerFor, TOOLCHAIN_LIMIT_SECONDS, toolchainOf } from "../external/toolchains.ts";
import { skipStackTraces, wordsOf } from "../external/words.ts";

const MAX_STEPS = 2_000_000;

/** A wrong flag would otherwise make a finding of every program. */
async function refuseBrokenToolchain(toolchain: Toolchain): Promise<void> {
  const executable = await toolchain.compile("func.func @empty() {\n  return\n}\n");
  const call = { function: "empty", signature: FunctionType.get([], []), args: [] };
  const result = isMishap(executable) ? executable : await executable.run(call);
  if (isMishap(result))
    throw new UsageError(`the ${result.step} fails on an empty function: ${describeOutcome(result.outcome)}`);
}

/** The command of `--against`, and that of `--run-with` if what it makes is to be run. */
export async function externalSubject(context: Context, command: string, runWith?: string): Promise<Subject> {
  const words = wordsOf(command, "--against", "mlir-opt --canonicalize");
  const runner = runnerFor(words, runWith);
  const launcher = new Launcher();
  process.once("exit", () => launcher.dispose());
  skipStackTraces();
  if (runner) {
    const toolchain = toolchainOf({ launcher, compiler: words, runner, limitSeconds: TOOLCHAIN_LIMIT_SECONDS });
    await refuseBrokenToolchain(toolchain);
    return new ToolchainSubject(toolchain, { tolerance: COMPILED_TOLERANCE, maxSteps: MAX_STEPS });
  }
  const commands = {
    whole: words,
    split: [...words, "--split-input-file"],
    bare: words.filter((word) => !word.startsWith("-")),
  };
  return ToolSubject.of(context, {
    command,
    run: (input, mode, limitSeconds) => launcher.capture(commands[mode], input, { limitSeconds }),
  });
}
