import assert from "node:assert/strict";
import { parse, type RunPassesOptions, runPasses } from "../api/ir.ts";
import { interpret } from "../interpreter/interpreter.ts";
import type { Data } from "../ir/data.ts";
import { DiagnosticError } from "../ir/diagnostics.ts";
import { required } from "../ir/lists.ts";
import { symbolIn } from "../ir/symbols.ts";
import { print } from "../syntax/print.ts";
import { leaveSample } from "./rule-check/samples.ts";

const LENIENT = { allowUnregistered: true };

/** `text` as it prints after `pipeline`. */
export function optimized(text: string, pipeline: string, options: RunPassesOptions = {}): string {
  const module = parse(text, { ...LENIENT, ...options });
  runPasses(module, pipeline, { ...LENIENT, ...options });
  if (pipeline && !options.passes && !options.dialects) leaveSample([text, pipeline]);
  return print(module);
}

/** Asserts that `pipeline` turns `before` into `after`, whatever the names and spacing. */
export function assertRewrites(before: string, after: string, pipeline = "canonicalize"): void {
  assert.equal(optimized(before, pipeline), optimized(after, ""));
}

/** Asserts that `text` prints with each of its own lines, and reads back from the generic form. */
export function assertRoundTrips(text: string): void {
  const printed = optimized(text, "");
  for (const line of text.split("\n"))
    assert.ok(printed.includes(line.trim()), `missing '${line.trim()}' in\n${printed}`);
  assert.equal(optimized(print(parse(text, LENIENT), { generic: true }), ""), printed);
}

/** The message of the error that reading `text` gives. */
export function errorOf(text: string): string {
  try {
    parse(text, LENIENT);
  } catch (error) {
    if (error instanceof DiagnosticError) return error.diagnostic.message;
    throw error;
  }
  return assert.fail("the input was accepted");
}

/** Interprets the function `@main` of `text`. */
export function interpretMain(text: string, ...args: Data[]): Data[] {
  return interpret(required(symbolIn(parse(text, LENIENT), "main"), "@main"), args);
}
