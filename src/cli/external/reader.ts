import { constants, copyFileSync, statSync } from "node:fs";
import { basename } from "node:path";
import { loadOnDemand } from "../../compiler/on-demand/loaders.ts";
import { onDemandNamesIn } from "../../compiler/on-demand/names.ts";
import { allDialects } from "../../dialects/all.ts";
import { Context, type Dialect } from "../../ir/context.ts";
import { DiagnosticError } from "../../ir/diagnostics.ts";
import type { Operation } from "../../ir/operation.ts";
import { Source } from "../../ir/source.ts";
import type { PrintOptions } from "../../syntax/op-printer.ts";
import { readModule } from "../../syntax/read.ts";
import { describeOutcome } from "../../tools/reduce/failure.ts";
import { accessing, readBytes, readSource, writeOutput } from "../files.ts";
import { textFlag } from "../flags.ts";
import { type InputWriter, type Launcher, PLACEHOLDER, type Run, takesPath, type Words } from "./launcher.ts";
import { besideProgram, isIreeCompile, spellCommand, wordsOf } from "./words.ts";

const LIMIT_SECONDS = 300;
/** The flags of a command that decide what it can read. */
const READING_FLAG = /^--?(allow-unregistered-dialect|load-dialect-plugin=|load-pass-plugin=|irdl-file=)/;

/** The file may come from a compiler whose dialects have ops that ours lack. */
function lenientContext(dialects: readonly Dialect[]): Context {
  return new Context(
    dialects.map((dialect) => ({ ...dialect, allowsUnknownOps: true })),
    true,
  );
}

/** Knows every dialect of Tessera's that `source` may use, and accepts any other. */
export async function foreignContext(source: Source): Promise<Context> {
  return lenientContext([...allDialects, ...(await loadOnDemand(onDemandNamesIn(source)))]);
}

/** For a file in which an op that Tessera knows has other rules, as it may in another version of MLIR. */
const bareContext = lenientContext(allDialects.filter(({ name }) => name === "builtin" || name === "func"));

export const readWithFlag = textFlag(
  "COMMAND",
  "The tool that reads syntax that Tessera lacks; by default the command's own",
);

/** Another tool, run with no pass, to read and print the syntax that only it knows. */
export class Reader {
  /** The tool that `--read-with` names, or else the one that goes with `command`. */
  static of(launcher: Launcher, command: Words, readWith?: string): Reader {
    if (readWith !== undefined) return new Reader(launcher, wordsOf(readWith, "--read-with", "mlir-opt"));
    // The tool may be more than one word, as `tessera opt` is.
    const end = command.findIndex((word) => word.startsWith("-") || word.includes(PLACEHOLDER));
    const tool = isIreeCompile(command)
      ? [besideProgram(command[0], "iree-opt")]
      : command.slice(0, end > 0 ? end : undefined);
    return new Reader(launcher, [...tool, ...command.filter((word) => READING_FLAG.test(word))]);
  }

  private constructor(
    private readonly launcher: Launcher,
    readonly words: Words,
  ) {}

  /** How to write a module so that the tool reads it. */
  get printOptions(): PrintOptions {
    return basename(this.words[0]).startsWith("iree-") ? { forIree: true } : {};
  }

  /** The command that runs the tool on `{}` with `flags`. */
  with(flags: Words): Words {
    return [...this.words, ...flags, ...(takesPath(this.words) ? [] : [PLACEHOLDER])];
  }

  run(input: InputWriter | string, flags: Words = [], limitSeconds = LIMIT_SECONDS): Promise<Run & { output: string }> {
    return this.launcher.capture(this.with(flags), input, { limitSeconds });
  }

  /** The input as the tool prints it, after any `pipeline`. Nothing, if the tool refuses it. */
  async customForm(input: InputWriter | string, pipeline?: string): Promise<string | undefined> {
    const { ending, output } = await this.run(input, pipeline === undefined ? [] : [`--pass-pipeline=${pipeline}`]);
    return ending === 0 && output.trim() !== "" ? `${output.trimEnd()}\n` : undefined;
  }

  /** The module in `source`, through the tool's generic form if need be. Throws a `DiagnosticError`. */
  async read(source: Source, copy: InputWriter | string): Promise<{ module: Operation; isConverted: boolean }> {
    const context = await foreignContext(source);
    const direct = attempt(context, source);
    if (!(direct instanceof DiagnosticError)) return { module: direct, isConverted: false };
    const flags = ["--mlir-print-op-generic"];
    const run = await this.run(copy, flags);
    const isPrinted = run.ending === 0 && run.output.trim() !== "";
    const generic = isPrinted ? new Source(`<generic form of ${source.name}>`, run.output) : source;
    const typed = isPrinted ? attempt(await foreignContext(generic), generic) : direct;
    const module = typed instanceof DiagnosticError ? attempt(bareContext, generic) : typed;
    if (!(module instanceof DiagnosticError)) return { module, isConverted: isPrinted };
    if (isPrinted) throw module;
    const message =
      `'${spellCommand([...this.words, ...flags])}' gave no generic form of it either (${describeOutcome(run)}); ` +
      "--read-with names another tool to ask";
    throw new DiagnosticError({ ...direct.diagnostic, notes: [{ message }] });
  }
}

function attempt(context: Context, source: Source): Operation | DiagnosticError {
  try {
    return readModule(context, source);
  } catch (error) {
    if (error instanceof DiagnosticError) return error;
    throw error;
  }
}

/** A module from a file of any tool's. */
export interface ForeignInput {
  readonly module: Operation;
  /** Whether it was read through the tool's generic form. */
  readonly isConverted: boolean;
  readonly size: number;
  /** A command gets a copy, since it may change its file. */
  readonly copy: InputWriter;
}

export function copierOf(path: string): InputWriter {
  return (to): void => accessing("copy", path, () => copyFileSync(path, to, constants.COPYFILE_FICLONE));
}

export async function readForeignInput(path: string, reader: Reader): Promise<ForeignInput> {
  const file = path === "-" ? undefined : accessing("read", path, () => statSync(path));
  const bytes = file?.isFile() ? undefined : readBytes(path);
  const copy: InputWriter = bytes ? (to): void => writeOutput(to, [bytes]) : copierOf(path);
  return { ...(await reader.read(readSource(path, bytes), copy)), size: bytes?.length ?? file?.size ?? 0, copy };
}
