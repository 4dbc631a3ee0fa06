// For tests of the vector dialect's lowerings. In a program, `V<2x3>` is `vector<2x3xi32>`, and `M<2x3>` its mask.
import assert from "node:assert/strict";
import { parse } from "../api/ir.ts";
import { checkModule, describeComparison, recordModule } from "../tools/values/index.ts";
import { ON_DEMAND, optimized } from "./on-demand.ts";
import { matching, transformed } from "./scripts.ts";

/** `@main` with the `;`-separated `body`. It returns `%r` if it has a `type`. */
export function vectorProgram(parameters: string, body: string, type = ""): string {
  const text = `func.func @main(${parameters}) -> (${type}) {\n${body.replaceAll(";", "\n")}\nreturn ${type && `%r : ${type}`} }`;
  return text.replace(/\bV<([^>]*)>/g, "vector<$1xi32>").replace(/\bM<([^>]*)>/g, "vector<$1xi1>");
}

/** The attributes of a contraction, from its loops as in `ik,kj->ij`. */
export function contraction(formula: string): string {
  const operands = formula.split(/,|->/);
  const loops = [...new Set(operands.join(""))].sort();
  const maps = operands.map((dims) => `affine_map<(${loops}) -> (${[...dims]})>`);
  const kinds = loops.map((loop) => (operands[2].includes(loop) ? '"parallel"' : '"reduction"'));
  return `vector.contract {indexing_maps = [${maps}], iterator_types = [${kinds}]}`;
}

function keepingValues(before: string, after: string): string {
  const baselines = recordModule(parse(before, ON_DEMAND), { samples: 8, maxSteps: 20_000, exhaustiveBits: 4 });
  const [comparison] = checkModule(baselines, parse(after, ON_DEMAND));
  assert.equal(comparison.outcome, "agree", `${describeComparison(comparison)}\n${after}`);
  return after;
}

/** `program` after `pipeline`, which must keep its values. */
export const afterPasses = (program: string, pipeline: string): string =>
  keepingValues(program, optimized(program, pipeline));

/** The same after the `;`-separated `transform.apply_patterns.vector` ops. */
export function afterPatterns(program: string, patterns: string): string {
  const sets = patterns.split(";").map((name) => `transform.apply_patterns.vector.${name.trim()}`);
  const steps = `${matching("f", "func.func")}\ntransform.apply_patterns to %f {\n${sets.join("\n")}\n} : OP`;
  return keepingValues(program, transformed(program, steps));
}

/** The names of the ops of `dialect` in `text`, each once, in the order in which they first come. */
export function opsOf(dialect: string, text: string): string {
  const names = text.matchAll(new RegExp(`(?<![#!])\\b${dialect}\\.([\\w.]+)`, "g"));
  return [...new Set(Array.from(names, ([, name]) => name))].join(" ");
}
