import { createReadStream, openSync, statSync } from "node:fs";
import { UsageError } from "../../rewrite/pass.ts";
import { print } from "../../syntax/print.ts";
import { readModule } from "../../syntax/read.ts";
import { type History, historyOf } from "../../tools/bisect/history.ts";
import { type Dump, LogReader } from "../../tools/bisect/log.ts";
import { describeOutcome, type Outcome } from "../../tools/reduce/failure.ts";
import type { InputWriter, Launcher, Words } from "../external/launcher.ts";
import { copierOf, foreignContext, type Reader } from "../external/reader.ts";
import { spellCommand } from "../external/words.ts";
import { accessing, protectInput, readSource } from "../files.ts";

/** Without threads the dumps come in order, and the last that begins is of the pass that crashes. */
const LOG_FLAGS = ["--mlir-print-ir-before-all", "--mlir-print-ir-after-all", "--mlir-disable-threading"];
/** Those of the user's flags that would leave something out of the log, or send it elsewhere. */
export const DUMP_FLAG = /^--?mlir-(print-ir-|elide-|disable-threading)/;

function openFile(path: string): number {
  if (statSync(path).isDirectory()) throw new UsageError(`cannot read '${path}': it is a directory`);
  return accessing("read", path, () => openSync(path, "r"));
}

/** The dumps in the file at `path`, of which a program has none. */
export async function dumpsIn(path: string): Promise<Dump[]> {
  protectInput(path);
  const stream = path === "-" ? process.stdin : createReadStream(path, { fd: openFile(path) });
  const reader = new LogReader();
  for await (const text of stream.setEncoding("utf8")) reader.add(text);
  return reader.finish();
}

/** What happened to a module. */
export interface Evidence {
  readonly history: History;
  /** How the command failed, if it was run and did. */
  readonly failure?: Outcome;
}

/** The program at `path`, laid out as dumps are. */
export async function printedSource(path: string, reader: Reader | undefined): Promise<string> {
  const printed = await reader?.customForm(copierOf(path));
  if (printed !== undefined) return printed;
  const source = readSource(path);
  return print(readModule(await foreignContext(source), source));
}

/** Runs `command` on the program at `path`: once as it is, to see how it ends, and once for its log. */
export async function evidenceOfCommand(
  launcher: Launcher,
  command: Words,
  path: string,
  reader: Reader,
  limitSeconds: number,
): Promise<Evidence> {
  const copy: InputWriter = copierOf(path);
  const outcome = await launcher.run(command, copy, { limitSeconds });
  const log = new LogReader();
  const logged = await launcher.run([...command, ...LOG_FLAGS], copy, {
    limitSeconds,
    stderr: (text) => log.add(text),
  });
  const dumps = log.finish();
  if (dumps.length === 0)
    throw new UsageError(
      `'${spellCommand(command)}' ran no pass, or does not take ${LOG_FLAGS[1]}: ${describeOutcome(logged)}`,
    );
  if (logged.ending !== outcome.ending)
    throw new UsageError(
      `the command ends differently when it prints its log (${describeOutcome(logged)}) than without (${describeOutcome(outcome)}); if it needs more time, raise --timeout`,
    );
  const history = historyOf(dumps, await reader.customForm(copy));
  return { history, failure: outcome.ending === 0 ? undefined : outcome };
}
