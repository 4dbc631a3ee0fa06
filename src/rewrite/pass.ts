import { DiagnosticError } from "../ir/diagnostics.ts";
import type { Operation } from "../ir/operation.ts";
import type { Rewriter } from "./rewriter.ts";

/** An option of a pass. `parse` gives nothing for text that is no value of it. */
export interface PassOption<T = unknown> {
  readonly summary: string;
  readonly defaultValue: T;
  parse(text: string): T | undefined;
}

const BOOLEANS = new Map([
  ["", true],
  ["true", true],
  ["1", true],
  ["false", false],
  ["0", false],
]);

export function booleanOption(defaultValue: boolean, summary: string): PassOption<boolean> {
  return { summary, defaultValue, parse: (text) => BOOLEANS.get(text.toLowerCase()) };
}

export function integerOption(defaultValue: number, summary: string): PassOption<number> {
  return { summary, defaultValue, parse: (text) => (/^-?\d+$/.test(text) ? Number(text) : undefined) };
}

export function stringOption(defaultValue: string, summary: string): PassOption<string> {
  return { summary, defaultValue, parse: (text) => text };
}

export function choiceOption<const Choice extends string>(
  choices: readonly Choice[],
  summary: string,
): PassOption<Choice> {
  return { summary, defaultValue: choices[0], parse: (text) => choices.find((choice) => choice === text) };
}

export function listOption(summary: string): PassOption<readonly string[]> {
  return { summary, defaultValue: [], parse: (text) => text.split(",").filter(Boolean) };
}

type OptionValues<Options> = {
  readonly [Name in keyof Options]: Options[Name] extends PassOption<infer T> ? T : never;
};

export interface Pass<Options extends Record<string, PassOption> = Record<string, PassOption>> {
  readonly name: string;
  readonly summary: string;
  /** The only kind of op that it runs on. */
  readonly anchor?: string;
  readonly options?: Options;
  /** The dialects whose ops it creates. */
  readonly requires?: readonly string[];
  /** Set on a stage of the compiler, which needs all its rewrites. Only its decisions are numbered and can be refused. */
  readonly isStage?: boolean;
  /** Changes what is inside `op`. Every change goes through `rewriter`, so that it is named and checked. */
  run(op: Operation, rewriter: Rewriter, options: OptionValues<Options>): void;
}

export function definePass<Options extends Record<string, PassOption> = Record<never, never>>(
  pass: Pass<Options>,
): Pass<Options> {
  return pass;
}

/** A mistake in how Tessera was called, such as an unknown pass. It has no place in a source file. */
export class UsageError extends Error {
  override readonly name: string = "UsageError";
}

/** A pass does not handle this input. Neither the input nor the pass is at fault. */
export class Refusal extends DiagnosticError {}
