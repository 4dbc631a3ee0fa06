import assert from "node:assert/strict";
import { parse } from "../api/ir.ts";
import { InterpreterError, interpret } from "../interpreter/interpreter.ts";
import { type Data, poison } from "../ir/data.ts";
import { required } from "../ir/lists.ts";
import type { Operation } from "../ir/operation.ts";
import { symbolIn } from "../ir/symbols.ts";
import { optimized } from "./ir.ts";

/** `@main` with the `;`-separated `body`, whose last line defines `%r` and ends in its type unless `type` is given. */
export function mainOf(parameters: string, body: string, type = body.split(/ : | to /).at(-1)): string {
  return `func.func @main(${parameters}) -> ${type} {\n${body.replaceAll(";", "\n")}\nreturn %r : ${type} }`;
}

/** The ops that canonicalizing leaves in `@main`, without its return, on one line. */
export function canonicalBody(text: string): string {
  const lines = optimized(text, "canonicalize").trim().split("\n").slice(2, -3);
  return lines.map((line) => line.replace(/^\s*%\S+ = (arith\.)?/, "")).join("; ");
}

function outcome(main: Operation, args: Data[]): Data {
  try {
    return interpret(main, args)[0];
  } catch (error) {
    if (error instanceof InterpreterError && error.reason === "undefined-behavior") return poison;
    throw error;
  }
}

/** Asserts that canonicalizing keeps the result of `@main` on each of `inputs` where it was well defined. */
export function assertKeepsResults(text: string, inputs: readonly Data[][]): void {
  const rewritten = optimized(text, "canonicalize");
  const [before, after] = [text, rewritten].map((each) => required(symbolIn(parse(each), "main"), "@main"));
  for (const args of inputs) {
    const expected = outcome(before, args);
    if (expected !== poison)
      assert.equal(outcome(after, args), expected, `on ${args.join(", ")}:\n${text}\n${rewritten}`);
  }
}
