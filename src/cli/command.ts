import type { CommandLine, Flags } from "./flags.ts";

export interface Command<F extends Flags = Flags> {
  /** What follows the command's name in the usage line. */
  readonly usage: string;
  readonly flags: F;
  /** Whether flags that are not in the table reach `run`. */
  readonly takesOtherFlags?: boolean;
  /** Whether the words after `--` are a command to run, instead of more files. */
  readonly takesCommand?: boolean;
  /** The exit status for bad input, where 1 is an answer. */
  readonly errorStatus?: number;
  /** Text for the end of `--help`. */
  moreHelp?(): string | Promise<string>;
  /** Gives the exit status. */
  run(line: CommandLine<F>): Promise<number>;
}

export function defineCommand<F extends Flags>(command: Command<F>): Command<F> {
  return command;
}
