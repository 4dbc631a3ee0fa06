import { UsageError } from "../rewrite/pass.ts";
import { suggestion } from "../rewrite/suggestion.ts";

// node:util's parseArgs cannot take LLVM's conventions: long flags with one dash, `--switch=false`, and passes as flags.

export interface Flag<T = unknown> {
  readonly help: string;
  /** What the help calls its value. A flag without one is a switch. */
  readonly valueName?: string;
  readonly initial: T;
  /** Gives nothing for text that is no value of the flag. */
  take(text: string, previous: T): T | undefined;
}

const TRUTH = new Map([
  ["", true],
  ["true", true],
  ["1", true],
  ["false", false],
  ["0", false],
]);

export function switchFlag(help: string, initial = false): Flag<boolean> {
  return { help, initial, take: (text) => TRUTH.get(text.toLowerCase()) };
}

export function textFlag(valueName: string, help: string): Flag<string | undefined> {
  return { help, valueName, initial: undefined, take: (text) => text };
}

export function countFlag(help: string, least = 0): Flag<number | undefined> {
  return {
    help,
    valueName: "N",
    initial: undefined,
    take: (text) => (/^\d+$/.test(text) && Number(text) >= least ? Number(text) : undefined),
  };
}

export function choiceFlag<const Choice extends string>(
  choices: readonly Choice[],
  help: string,
): Flag<Choice | undefined> {
  return {
    help,
    valueName: choices.join("|"),
    initial: undefined,
    take: (text) => choices.find((choice) => choice === text),
  };
}

/** A flag that may be given many times. */
export function listFlag(valueName: string, help: string): Flag<readonly string[]> {
  return { help, valueName, initial: [], take: (text, previous) => [...previous, text] };
}

export type Flags = Readonly<Record<string, Flag>>;
export type FlagValues<F extends Flags> = { readonly [Name in keyof F]: F[Name]["initial"] };

export interface CommandLine<F extends Flags> {
  readonly flags: FlagValues<F>;
  readonly positionals: readonly string[];
  /** The flags that are not in the table, in order, for a command that takes passes as flags. */
  readonly others: readonly { readonly name: string; readonly value: string | undefined }[];
  /** What follows `--`. */
  readonly rest: readonly string[];
}

export function unknownFlag(name: string, known: readonly string[]): UsageError {
  return new UsageError(`unknown flag '--${name}'${suggestion(name, known, "--")}`);
}

export function parseCommandLine<F extends Flags>(
  args: readonly string[],
  table: F,
  takesOthers = false,
): CommandLine<F> {
  const flags = Object.fromEntries(Object.entries(table).map(([name, flag]) => [name, flag.initial]));
  const [positionals, others]: [string[], { name: string; value: string | undefined }[]] = [[], []];
  const pending = [...args];
  for (let arg = pending.shift(); arg !== undefined && arg !== "--"; arg = pending.shift()) {
    const [, name, value] = /^--?([^=]+)(?:=(.*))?$/s.exec(arg) ?? [];
    if (name === undefined) positionals.push(arg);
    else if (Object.hasOwn(table, name)) {
      const flag = table[name];
      const text = value ?? (flag.valueName ? pending.shift() : "");
      if (text === undefined) throw new UsageError(`'--${name}' needs a value: ${flag.valueName}`);
      flags[name] = flag.take(text, flags[name]);
      if (flags[name] === undefined)
        throw new UsageError(`'--${name}' takes ${flag.valueName ?? "true or false"}, not '${text}'`);
    } else if (takesOthers) others.push({ name, value });
    else throw unknownFlag(name, Object.keys(table));
  }
  return { flags: flags as FlagValues<F>, positionals, others, rest: pending };
}

/** Two aligned columns. */
export function helpRows(rows: readonly (readonly [string, string])[]): string {
  const width = Math.min(44, Math.max(...rows.map(([left]) => left.length)));
  return rows
    .map(
      ([left, right]) =>
        `  ${left.length > width ? `${left}\n  ${" ".repeat(width)}` : left.padEnd(width)}  ${right}\n`,
    )
    .join("");
}

export function describeFlags(table: Flags): string {
  const spell = (name: string, { valueName }: Flag): string =>
    name.length === 1 ? `-${name}${valueName ? ` ${valueName}` : ""}` : `--${name}${valueName ? `=${valueName}` : ""}`;
  return helpRows(Object.entries(table).map(([name, flag]) => [spell(name, flag), flag.help]));
}

/** A switch that may also be given a value, which is `implied` if it is not. */
export function optionalValueFlag(help: string, implied: string, allowed?: RegExp): Flag<string | undefined> {
  return {
    help,
    initial: undefined,
    take: (text) => (text === "" ? implied : !allowed || allowed.test(text) ? text : undefined),
  };
}
