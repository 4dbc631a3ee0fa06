// For tests of transform scripts. In a script, `OP` stands for `!transform.any_op`.
import assert from "node:assert/strict";
import { parse, runPasses } from "../api/ir.ts";
import { type Diagnostic, DiagnosticError } from "../ir/diagnostics.ts";
import { opsOfEquivalent } from "./linalg.ts";
import { ON_DEMAND, optimized } from "./on-demand.ts";

/** A step that binds `%name` to the ops called `op`. */
export function matching(name: string, op: string): string {
  return `%${name} = transform.structured.match ops{["${op}"]} in %root : (OP) -> OP`;
}

/** `program`, and a script whose entry point takes `%root` and has these steps. */
export function withScript(program: string, steps: string, sequences = ""): string {
  const script = `module attributes {transform.with_named_sequence} {
${sequences}
transform.named_sequence @__transform_main(%root: OP {transform.readonly}) {
${steps}
transform.yield
}
}`;
  return `${program}\n${script.replace(/\bOP\b/g, "!transform.any_op")}`;
}

/** `program` as it prints after `steps`, and then after the passes `then`. The rule check compares its values. */
export function transformed(program: string, steps: string, then = ""): string {
  const printed = optimized(withScript(program, steps), `transform-interpreter${then && `,${then}`}`);
  return printed.replace(/^ {2}module attributes \{transform.with_named_sequence\} \{.*?^ {2}\}\n/ms, "");
}

/** Asserts that `steps` turn `before` into `after`, whatever the names and spacing. */
export function assertTransforms(before: string, steps: string, after: string, then = ""): void {
  assert.equal(transformed(before, steps, then), optimized(after, ""));
}

/** The remarks that a script gives, and then its error, each as "line: message". */
export function diagnosticsOf(text: string, options = ""): string[] {
  const all: Diagnostic[] = [];
  try {
    const instrumentations = [{ onDiagnostic: (diagnostic: Diagnostic): number => all.push(diagnostic) }];
    runPasses(parse(text, ON_DEMAND), `transform-interpreter{${options}}`, { ...ON_DEMAND, instrumentations });
  } catch (error) {
    if (!(error instanceof DiagnosticError)) throw error;
    all.push(error.diagnostic);
  }
  return all.map(({ location, message }) => `${location.position?.line}: ${message}`);
}

/** Applies `step` to the ops called `op`, which are `%op`, and asserts that `@main` keeps its values. Gives the ops left in it. */
export function opsAfterStep(program: string, op: string, step: string, dynamicSize?: number): string {
  return opsOfEquivalent(program, transformed(program, `${matching("op", op)}\n${step}`), dynamicSize);
}

/** The message with which `step` fails on the ops called `op`. */
export function failureOfStep(program: string, op: string, step: string): string {
  return diagnosticsOf(withScript(program, `${matching("op", op)}\n${step}`)).join("\n");
}

/** A `transform.structured` step on `%op`, with `count` results. */
export function structuredStep(name: string, options = "", count = 1): string {
  return `transform.structured.${name} %op ${options} : (OP) -> (${new Array(count).fill("OP")})`;
}
