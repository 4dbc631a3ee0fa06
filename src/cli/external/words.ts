import { existsSync } from "node:fs";
import { basename, delimiter, dirname, join } from "node:path";
import { UsageError } from "../../rewrite/pass.ts";
import type { Words } from "./launcher.ts";

/** Splits the value of `flag` at spaces outside quotes. Nothing else of a shell's syntax has any meaning. */
export function wordsOf(command: string, flag: string, example: string): string[] {
  const words = command.match(/(?:'[^']*'|"[^"]*"|\S)+/g);
  if (!words) throw new UsageError(`'${flag}' needs a command, such as '${example}'`);
  return words.map((word) => word.replace(/'([^']*)'|"([^"]*)"/g, "$1$2"));
}

/** As one would type it into a shell. */
export function spellCommand(words: Words): string {
  return words
    .map((word) => (/^([\w@%+=:,./-]+|\{\})$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`))
    .join(" ");
}

export const isIreeCompile = ([program]: Words): boolean => basename(program).startsWith("iree-compile");

/** The program `name` of the same installation as `program`. */
export function besideProgram(program: string, name: string): string {
  const sibling = join(dirname(program), name);
  return program !== basename(program) && existsSync(sibling) ? `${dirname(program)}/${name}` : name;
}

export function isOnPath(name: string): boolean {
  return (process.env.PATH ?? "").split(delimiter).some((folder) => existsSync(join(folder, name)));
}

/** Leaves out `-o FILE`, so that a command that the user has pasted overwrites nothing of theirs. */
export function withoutOutput(words: Words): string[] {
  return words.filter((word, i) => !/^--?o(=|$)/.test(word) && !/^--?o$/.test(words[i - 1] ?? ""));
}

/** LLVM's tools spend seconds on the stack trace of each crash. */
export function skipStackTraces(): void {
  process.env.LLVM_DISABLE_SYMBOLIZATION ??= "1";
}
