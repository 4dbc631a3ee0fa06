// For tests of the passes that lower ops.
import assert from "node:assert/strict";
import { parse } from "../api/ir.ts";
import { checkModule, describeComparison, recordModule, type ValueOptions } from "../tools/values/index.ts";
import { ON_DEMAND, optimized } from "./on-demand.ts";

/**
 * `@main` with the `;`-separated `body`. It returns each value whose name begins with `%r`, whose type ends its line
 * or else follows a `=>` there.
 */
export function programOf(parameters: string, body: string): string {
  const lines = body.split(/\s*[;\n]\s*/);
  const returning = lines.filter((line) => /^%r\w* =/.test(line));
  const names = returning.map((line) => line.split(" ")[0]);
  const types = returning.map((line) => line.split(/ : | to | => | -> /).at(-1));
  const ops = lines.map((line) => line.split(" => ")[0]).join("\n");
  return `func.func @main(${parameters}) -> (${types}) {\n${ops}\nreturn ${names.length > 0 ? `${names} : ${types}` : ""} }`;
}

/** `after`, once it is seen to give the values of `before`. */
export function keepingValues(before: string, after: string, options: ValueOptions = {}): string {
  const sampling = { samples: 8, maxSteps: 20_000, exhaustiveBits: 4, ...options };
  const [comparison] = checkModule(recordModule(parse(before, ON_DEMAND), sampling), parse(after, ON_DEMAND));
  assert.equal(comparison.outcome, "agree", `${describeComparison(comparison)}\n${after}`);
  return after;
}

/** `program` after `pipeline`, which must keep its values. */
export const afterPasses = (program: string, pipeline: string, options?: ValueOptions): string =>
  keepingValues(program, optimized(program, pipeline), options);
