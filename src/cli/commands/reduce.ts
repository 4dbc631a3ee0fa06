import { availableParallelism } from "node:os";
import { extname } from "node:path";
import { isatty } from "node:tty";
import type { Operation } from "../../ir/operation.ts";
import { UsageError } from "../../rewrite/pass.ts";
import { COMPILED_TOLERANCE } from "../../tools/external/trial.ts";
import { ToolchainSubject } from "../../tools/fuzz/toolchain-subject.ts";
import { describeOutcome } from "../../tools/reduce/failure.ts";
import { allOps } from "../../tools/reduce/strategy.ts";
import { defineCommand } from "../command.ts";
import { type Launcher, protectFilesOf, type Words, withLauncher } from "../external/launcher.ts";
import { type ForeignInput, Reader, readForeignInput, readWithFlag } from "../external/reader.ts";
import { runWithFlag, TOOLCHAIN_LIMIT_SECONDS, toolchainOf } from "../external/toolchains.ts";
import { skipStackTraces, wordsOf } from "../external/words.ts";
import { writeError, writeOutput } from "../files.ts";
import { countFlag, type Flag, type FlagValues, textFlag } from "../flags.ts";
import { clearProgress, showProgress, withProgress } from "../progress.ts";
import { Fault, type Trial } from "../reduce/fault.ts";
import { isRewritable } from "../reduce/output.ts";
import { Session, type Shrinking } from "../reduce/session.ts";
import { ValueSession } from "../reduce/value-session.ts";
import { refuseIdleValueFlags, valueFlags } from "../values/flags.ts";
import { valueOptionsOf } from "../values/options.ts";

const DEFAULT_LIMIT = { seconds: 10, bytesPerMoreSecond: 5e6 };
/** Each input costs a run of the other compiler. */
const SAMPLES = 8;
/** Away from a terminal, progress is a line now and then. */
const LOG_EVERY_MS = 2000;

const timeout: Flag<number | undefined> = {
  help: `A run that takes longer counts as a hang (${DEFAULT_LIMIT.seconds}, and more for a large file)`,
  valueName: "SECONDS",
  initial: undefined,
  take: (text) => (Number(text) > 0 ? Number(text) : undefined),
};

const flags = {
  o: textFlag("FILE", "Keep the best result so far here, instead of printing the last"),
  match: textFlag("TEXT", "Keep a run whose output contains TEXT, instead of one with the same message"),
  timeout,
  jobs: countFlag("How many runs at once; by default one for each core", 1),
  "read-with": readWithFlag,
  "run-with": runWithFlag,
  ...valueFlags,
};

/** What to reduce, and against what. */
interface Task {
  readonly given: FlagValues<typeof flags>;
  readonly launcher: Launcher;
  readonly words: Words;
  readonly reader: Reader;
  readonly input: ForeignInput;
}

const opCount = (module: Operation): number => allOps(module).length - 1;

function progressReporter(): (text: string) => void {
  let logged = performance.now();
  return (text) => {
    showProgress(text);
    if (isatty(2) || performance.now() < logged + LOG_EVERY_MS) return;
    logged = performance.now();
    writeError(`${text}\n`);
  };
}

async function keepingFailure({ given, launcher, words, reader, input }: Task, extension: string): Promise<Shrinking> {
  const wanted = given.match;
  const trial: Trial = {
    run: (write, limitSeconds, cancelled) => launcher.run(words, write, { limitSeconds, cancelled, extension, wanted }),
    limitSeconds: given.timeout ?? DEFAULT_LIMIT.seconds + Math.floor(input.size / DEFAULT_LIMIT.bytesPerMoreSecond),
    jobs: given.jobs ?? availableParallelism(),
    interrupted: launcher.interrupted,
  };
  const fault = await Fault.of(trial, input.copy, wanted);
  const after = fault.isHang ? ` after ${trial.limitSeconds} s (see --timeout)` : "";
  announce(describeOutcome(wanted === undefined ? fault.failure : { ...fault.failure, message: wanted }) + after);
  return Session.begin(trial, fault, input, reader);
}

async function keepingWrongResult({ given, launcher, words, input }: Task, runWith: string): Promise<Shrinking> {
  skipStackTraces();
  const toolchain = toolchainOf({
    launcher,
    compiler: words,
    runner: wordsOf(runWith, "--run-with", "iree-run-module"),
    limitSeconds: given.timeout ?? TOOLCHAIN_LIMIT_SECONDS,
  });
  const { tolerance = COMPILED_TOLERANCE, samples = SAMPLES } = given;
  const options = { ...valueOptionsOf(given, input.module), tolerance, samples };
  const session = await ValueSession.begin(
    new ToolchainSubject(toolchain, options),
    input.module,
    options,
    given.o ?? "FILE",
  );
  announce(session.failing.failure.cause);
  return session;
}

function announce(failure: string): void {
  clearProgress();
  writeError(`Keeping this failure: ${failure}\n`);
}

async function shrink(session: Shrinking, original: Operation, output: string, keepsBest: boolean): Promise<number> {
  const save = (): void => writeOutput(output, session.output, "mlir");
  const status = (): string => `${opCount(original)} ops to ${opCount(session.best)}, ${session.tried} candidates`;
  const report = progressReporter();
  if (keepsBest) save();
  try {
    const isReliable = await withProgress(() =>
      session.run((step, isBetter) => {
        if (isBetter && keepsBest) save();
        report(`${status()}: ${step}`);
      }),
    );
    if (!isReliable) writeError("tessera: error: the command fails only sometimes on the result\n");
    return isReliable ? 0 : 1;
  } finally {
    save();
    writeError(`Reduced ${status()}, ${process.uptime().toFixed(1)} s${output === "-" ? "" : `: ${output}`}\n`);
  }
}

export const command = defineCommand({
  usage: "FILE [-o FILE] [FLAGS] -- COMMAND [ARGUMENT]...",
  flags,
  takesCommand: true,
  moreHelp: () =>
    "\nCOMMAND runs without a shell. {} stands for a candidate's file; without it, that is standard input.\n",
  async run({ flags: given, positionals, rest }) {
    if (!rest[0]) throw new UsageError("expected a command after '--', such as: -- mlir-opt --canonicalize {}");
    if (positionals.length !== 1) throw new UsageError(`expected one input file, but got ${positionals.length}`);
    if (given.match === "") throw new UsageError("'--match' needs some text");
    const runWith = given["run-with"];
    refuseIdleValueFlags({ ...given, "verify-values": runWith !== undefined }, "--run-with");
    if (runWith !== undefined && given.match !== undefined)
      throw new UsageError("give only one of '--match' and '--run-with'");
    const [path] = positionals;
    const output = given.o ?? "-";
    const keepsBest = isRewritable(output, path);
    protectFilesOf(rest);
    return withLauncher(async (launcher) => {
      const reader = Reader.of(launcher, rest, given["read-with"]);
      const task = { given, launcher, words: rest, reader, input: await readForeignInput(path, reader) };
      const session = await withProgress(() => {
        showProgress("Running the command on the original", true);
        return runWith === undefined
          ? keepingFailure(task, extname(path) || ".mlir")
          : keepingWrongResult(task, runWith);
      });
      return shrink(session, task.input.module, output, keepsBest);
    });
  },
});
