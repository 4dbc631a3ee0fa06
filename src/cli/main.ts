import { DiagnosticError } from "../ir/diagnostics.ts";
import { UsageError } from "../rewrite/pass.ts";
import { suggestion } from "../rewrite/suggestion.ts";
import { RuntimeError } from "../runtime/errors.ts";
import { formatDiagnostic } from "../syntax/format-diagnostic.ts";
import type { Command } from "./command.ts";
import { explanationOf } from "./explained-error.ts";
import { writeError, writeOutput } from "./files.ts";
import { withFlagFiles } from "./flag-files.ts";
import { describeFlags, helpRows, parseCommandLine } from "./flags.ts";

/** Set by the build, from package.json. */
declare const TESSERA_VERSION: string;

const COMMANDS: Record<string, { readonly summary: string; load(): Promise<{ command: Command }> }> = {
  opt: {
    summary: "Parse, verify, transform and print MLIR, as mlir-opt does",
    load: () => import("./commands/opt.ts"),
  },
  translate: {
    summary: "Write the llvm dialect as LLVM IR, as mlir-translate does",
    load: () => import("./commands/translate.ts"),
  },
  import: { summary: "Print an ONNX model as MLIR", load: () => import("./commands/import.ts") },
  compile: { summary: "Compile a model into a module", load: () => import("./commands/compile.ts") },
  run: { summary: "Run a function of a module or a source file", load: () => import("./commands/run.ts") },
  check: { summary: "Run the functions of a module that test themselves", load: () => import("./commands/check.ts") },
  bench: { summary: "Time a function, and each of its kernels", load: () => import("./commands/bench.ts") },
  fuzz: {
    summary: "Test passes, the compiler or another tool on generated programs",
    load: () => import("./commands/fuzz.ts"),
  },
  equiv: {
    summary: "Prove two files equivalent, or find an input on which they differ",
    load: () => import("./commands/equiv.ts"),
  },
  prove: {
    summary: "Prove the integer and float rules of a plugin, or the built-in ones",
    load: () => import("./commands/prove.ts"),
  },
  playground: {
    summary: "Serve a page on which to edit, trace, draw and run MLIR",
    load: () => import("./commands/playground.ts"),
  },
  reduce: {
    summary: "Shrink a file for as long as a command fails on it in the same way",
    load: () => import("./commands/reduce.ts"),
  },
  bisect: {
    summary: "Find the pass of another compiler that breaks the IR or changes a result",
    load: () => import("./commands/bisect.ts"),
  },
  lsp: { summary: "Serve an editor, over the Language Server Protocol", load: () => import("./commands/lsp.ts") },
};

function overview(): string {
  const rows = Object.entries(COMMANDS).map(([name, { summary }]) => [name, summary] as const);
  return `Usage: tessera COMMAND [FLAGS]\n\n${helpRows(rows)}\nRun 'tessera COMMAND --help' for a command's flags, and 'tessera --version' for the version.\n`;
}

async function dispatch([name, ...args]: readonly string[]): Promise<number> {
  const own = args.includes("--") ? args.slice(0, args.indexOf("--")) : args;
  const asksFor = (pattern: RegExp): boolean => [name, ...own].some((arg) => pattern.test(arg ?? ""));
  const show = (text: string): number => {
    writeOutput("-", [text]);
    return 0;
  };
  if (asksFor(/^--?version$/)) return show(`tessera ${TESSERA_VERSION}\n`);
  if (name === "help" && args.length > 0) return dispatch([args[0], "--help"]);
  if (name === undefined || /^(-h|-{0,2}help)$/.test(name)) return show(overview());
  if (!Object.hasOwn(COMMANDS, name))
    throw new UsageError(
      `unknown command '${name}'${suggestion(name, Object.keys(COMMANDS)) || "; 'tessera --help' lists the commands"}`,
    );
  const { command } = await COMMANDS[name].load();
  if (asksFor(/^(-h|--?help)$/)) {
    const more = (await command.moreHelp?.()) ?? "";
    return show(
      `Usage: tessera ${name} ${command.usage}\n\n${COMMANDS[name].summary}.\n\n${describeFlags(command.flags)}${more}`,
    );
  }
  process.exitCode = command.errorStatus;
  const line = parseCommandLine(
    "flagfile" in command.flags ? withFlagFiles(args) : args,
    command.flags,
    command.takesOtherFlags,
  );
  return command.run(command.takesCommand ? line : { ...line, positionals: [...line.positionals, ...line.rest] });
}

export async function main(args: readonly string[]): Promise<void> {
  try {
    process.exitCode = await dispatch(args);
  } catch (error) {
    process.exitCode ||= 1;
    if (error instanceof DiagnosticError) writeError(formatDiagnostic(error.diagnostic) + explanationOf(error).details);
    else if (error instanceof RuntimeError) writeError(`${error.location ?? "tessera"}: error: ${error.reason}\n`);
    else if (error instanceof UsageError) writeError(`tessera: error: ${error.message}\n`);
    else if (!(error instanceof Error && "code" in error && error.code === "EPIPE")) throw error;
  }
}
