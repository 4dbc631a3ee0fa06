import { constants, copyFileSync, statSync } from "node:fs";
import { availableParallelism, constants as system } from "node:os";
import { extname } from "node:path";
import { isatty } from "node:tty";
import { loadOnDemand } from "../../compiler/on-demand/loaders.ts";
import { onDemandNamesIn } from "../../compiler/on-demand/names.ts";
import { allDialects } from "../../dialects/all.ts";
import { Context } from "../../ir/context.ts";
import { DiagnosticError } from "../../ir/diagnostics.ts";
import type { Operation } from "../../ir/operation.ts";
import { UsageError } from "../../rewrite/pass.ts";
import { readModule } from "../../syntax/read.ts";
import { describeOutcome } from "../../tools/reduce/failure.ts";
import { allOps } from "../../tools/reduce/strategy.ts";
import { defineCommand } from "../command.ts";
import { accessing, readBytes, readSource, writeError, writeOutput } from "../files.ts";
import { countFlag, type Flag, textFlag } from "../flags.ts";
import { showProgress, withProgress } from "../progress.ts";
import { Fault, type Trial } from "../reduce/fault.ts";
import { Session } from "../reduce/session.ts";
import { type InputWriter, TestCommand } from "../reduce/test-command.ts";

const DEFAULT_LIMIT = { seconds: 10, bytesPerMoreSecond: 5e6 };
const INTERRUPTS = ["SIGINT", "SIGTERM", "SIGHUP"] as const;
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
};

interface Input {
  readonly module: Operation;
  readonly size: number;
  /** The command gets a copy, since it may change its file. */
  readonly copy: InputWriter;
}

async function readInput(path: string): Promise<Input> {
  const file = path === "-" ? undefined : accessing("read", path, () => statSync(path));
  const bytes = file?.isFile() ? undefined : readBytes(path);
  const source = readSource(path, bytes);
  const dialects = [...allDialects, ...(await loadOnDemand(onDemandNamesIn(source)))];
  // The file may come from a compiler whose dialects have ops that ours lack.
  const context = new Context(
    dialects.map((dialect) => ({ ...dialect, allowsUnknownOps: true })),
    true,
  );
  try {
    return {
      module: readModule(context, source),
      size: bytes?.length ?? file?.size ?? 0,
      copy: (to) =>
        bytes
          ? writeOutput(to, [bytes])
          : accessing("copy", path, () => copyFileSync(path, to, constants.COPYFILE_FICLONE)),
    };
  } catch (error) {
    if (!(error instanceof DiagnosticError)) throw error;
    const message = "the input must be valid, with ops of other dialects in the generic form (--mlir-print-op-generic)";
    throw new DiagnosticError({ ...error.diagnostic, notes: [...error.diagnostic.notes, { message }] });
  }
}

/** Whether `output` is a file that can be written again and again. Refuses one that is the input. */
function isRewritable(output: string, input: string): boolean {
  const [to, from] = [output, input].map((path) =>
    path === "-" ? undefined : accessing("open", path, () => statSync(path, { bigint: true, throwIfNoEntry: false })),
  );
  if (to?.isFile() && to.dev === from?.dev && to.ino === from.ino)
    throw new UsageError(`'${output}' is the input file, which is never changed: name another with -o`);
  if (to?.isDirectory()) throw new UsageError(`cannot write '${output}': it is a folder`);
  return output !== "-" && (to?.isFile() ?? true);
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

async function reduceInput(
  trial: Trial,
  input: Input,
  output: string,
  keepsBest: boolean,
  wanted?: string,
): Promise<number> {
  const fault = await withProgress(() => {
    showProgress("Running the command on the original", true);
    return Fault.of(trial, input.copy, wanted);
  });
  const after = fault.isHang ? ` after ${trial.limitSeconds} s (see --timeout)` : "";
  const kept = wanted === undefined ? fault.failure : { ...fault.failure, message: wanted };
  writeError(`Keeping this failure: ${describeOutcome(kept)}${after}\n`);

  const session = await Session.begin(trial, fault, input.module);
  const save = (): void => writeOutput(output, session.output, "mlir");
  const status = (): string => `${opCount(input.module)} ops to ${opCount(session.best)}, ${session.tried} candidates`;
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
    if (!keepsBest) save();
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
    const [path, output] = [positionals[0], given.o ?? "-"];
    const keepsBest = isRewritable(output, path);
    const input = await readInput(path);

    const interruption = new AbortController();
    const interrupt = (signal: NodeJS.Signals): void => interruption.abort(128 + system.signals[signal]);
    for (const signal of INTERRUPTS) process.on(signal, interrupt);
    const trial: Trial = {
      command: new TestCommand(rest, extname(path) || ".mlir", given.match),
      limitSeconds: given.timeout ?? DEFAULT_LIMIT.seconds + Math.floor(input.size / DEFAULT_LIMIT.bytesPerMoreSecond),
      jobs: given.jobs ?? availableParallelism(),
      interrupted: interruption.signal,
    };
    try {
      return await reduceInput(trial, input, output, keepsBest, given.match);
    } catch (error) {
      if (!trial.interrupted.aborted || error !== trial.interrupted.reason) throw error;
      writeError("Interrupted\n");
      return Number(error);
    } finally {
      trial.command.dispose();
    }
  },
});
