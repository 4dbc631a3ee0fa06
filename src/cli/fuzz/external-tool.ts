import { writeFileSync } from "node:fs";
import { UsageError } from "../../rewrite/pass.ts";
import type { Tool, ToolRun } from "../../tools/fuzz/tool-subject.ts";
import { TestCommand } from "../reduce/test-command.ts";

type Mode = Parameters<Tool["run"]>[1];

/** Splits at spaces outside quotes. Nothing else of a shell's syntax has any meaning. */
function wordsOf(command: string): string[] {
  const words = command.match(/(?:'[^']*'|"[^"]*"|\S)+/g) ?? [];
  return words.map((word) => word.replace(/'([^']*)'|"([^"]*)"/g, "$1$2"));
}

/** The command of `--against`. It gets each input on standard input, or in a file in place of `{}`. */
export class ExternalTool implements Tool {
  private readonly commands: Record<Mode, TestCommand>;

  constructor(readonly command: string) {
    const words = wordsOf(command);
    if (words.length === 0) throw new UsageError("'--against' needs a command, such as 'mlir-opt --canonicalize'");
    // LLVM's tools spend seconds on the stack trace of each crash.
    process.env.LLVM_DISABLE_SYMBOLIZATION ??= "1";
    const of = (given: readonly string[]): TestCommand => new TestCommand(given, ".mlir", undefined);
    this.commands = {
      whole: of(words),
      split: of([...words, "--split-input-file"]),
      bare: of(words.filter((word) => !word.startsWith("-"))),
    };
  }

  async run(input: string, mode: Mode, limitSeconds: number): Promise<ToolRun> {
    const pieces: string[] = [];
    const write = (path: string): void => writeFileSync(path, input);
    const run = await this.commands[mode].run(write, limitSeconds, new AbortController().signal, (text) =>
      pieces.push(text),
    );
    return { ...run, output: pieces.join("") };
  }

  dispose(): void {
    for (const command of Object.values(this.commands)) command.dispose();
  }
}
