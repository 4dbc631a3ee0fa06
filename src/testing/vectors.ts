// For tests of the vector dialect's lowerings. In a program, `V<2x3>` is `vector<2x3xi32>`, and `M<2x3>` its mask.
import { keepingValues } from "./lowering.ts";
import { matching, transformed } from "./scripts.ts";

export { afterPasses } from "./lowering.ts";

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

/** `program` after the `;`-separated `transform.apply_patterns.vector` ops, which must keep its values. */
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
