import { UsageError } from "../rewrite/pass.ts";
import { readSource } from "./files.ts";

const MAX_DEPTH = 16;

/** A file has a flag on each line, whose value may be in quotes. Lines that start with `#` or `//` are comments. */
function flagsIn(path: string): string[] {
  return new TextDecoder()
    .decode(readSource(path).bytes)
    .split(/\r\n?|\n/)
    .map((line) => line.trim().replace(/^([^=]+=)(["'])(.*)\2$/, "$1$3"))
    .filter((line) => line !== "" && !/^(#|\/\/)/.test(line));
}

/** `args`, with the lines of each `--flagfile=FILE` in its place. */
export function withFlagFiles(args: readonly string[], depth = 0): string[] {
  const isName = (at: number): boolean => /^--?flagfile$/.test(args[at - 1] ?? "");
  return args.flatMap((arg, at) => {
    if (isName(at + 1) && at + 1 < args.length) return [];
    const path = isName(at) ? arg : /^--?flagfile=(.*)$/s.exec(arg)?.[1];
    if (path === undefined) return arg;
    if (depth >= MAX_DEPTH) throw new UsageError(`the flag file '${path}' includes itself`);
    return withFlagFiles(flagsIn(path), depth + 1);
  });
}
