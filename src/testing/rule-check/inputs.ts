import { readdirSync, readFileSync } from "node:fs";
import { parse } from "../../api/ir.ts";
import { allDialects } from "../../dialects/all.ts";
import { DiagnosticError } from "../../ir/diagnostics.ts";
import { mainOf } from "../expressions.ts";
import { COMPILED, type Sample } from "./samples.ts";

/** Each paragraph of a file here is a program, and the file's name begins with the pass to run on it, or with `compile`. */
const FOLDER = "src/testing/rule-check/inputs";
const CONSTANTS = { f32: "0.75", f64: "0.3", i8: "5", i32: "3", index: "3" };

function isValid(text: string): boolean {
  try {
    parse(text);
    return true;
  } catch (error) {
    if (error instanceof DiagnosticError) return false;
    throw error;
  }
}

/** An elementwise op on constants or on arguments, in the first of the usual forms that it has. */
function applied(name: string, to: "constants" | "arguments"): string[] {
  const types = Object.entries(CONSTANTS);
  const programs = types.flatMap(([type, value]) => {
    const [a, b, c] = to === "constants" ? ["%c", "%c", "%c"] : ["%a", "%b", "%c"];
    const parameters = to === "constants" ? "" : `%a: ${type}, %b: ${type}, %c: ${type}`;
    const define = `${to === "constants" ? `%c = arith.constant ${value} : ${type}; ` : ""}%r = ${name}`;
    return [
      ...[a, `${a}, ${b}`, `${a}, ${b}, ${c}`].flatMap((operands) => [
        mainOf(parameters, `${define} ${operands} : ${type}`),
        mainOf(parameters, `${define} ${operands}`, type),
      ]),
      ...types.map(([other]) => mainOf(parameters, `${define} ${a} : ${type} to ${other}`)),
    ];
  });
  const valid = programs.find(isValid);
  return valid ? [valid] : [];
}

const mergedConstants = ["add", "mul", "maxs", "maxu", "mins", "minu", "and", "or", "xor"].map((name) =>
  mainOf(
    "%x: index",
    `%c = index.constant -6; %d = index.constant 11; %a = index.${name} %x, %c; %r = index.${name} %a, %d`,
    "index",
  ),
);

const extended = ["extsi", "extui"].flatMap((extend) =>
  [
    ...["andi", "ori", "xori"].map((name) => [`${name} %a, %b : i16`, "i16"]),
    ...["eq", "ne"].map((predicate) => [`cmpi ${predicate}, %a, %b : i16`, "i1"]),
    ...["extsi", "extui"].map((name) => [`${name} %a : i16 to i32`, "i32"]),
    ...["index_cast", "index_castui"].map((name) => [`${name} %a : i16 to index`, "index"]),
    ...["i4", "i8", "i12"].map((type) => [`trunci %a : i16 to ${type}`, type]),
  ].map(([last, type]) =>
    mainOf(
      "%x: i8, %y: i8",
      `%a = arith.${extend} %x : i8 to i16; %b = arith.${extend} %y : i8 to i16; %r = arith.${last}`,
      type,
    ),
  ),
);

/** Programs for the rules that no other test gives values to. */
export function ownSamples(): Sample[] {
  const elementwise = allDialects.flatMap(({ ops }) => ops).filter(({ spec }) => spec.evaluateElement);
  const families = [...elementwise.flatMap(({ name }) => applied(name, "constants")), ...mergedConstants, ...extended];
  const files = readdirSync(FOLDER)
    .toSorted()
    .flatMap((name) =>
      readFileSync(`${FOLDER}/${name}`, "utf8")
        .split("\n\n")
        .map((text): Sample => [text, name.split(".")[0]]),
    );
  const compiled = elementwise.flatMap(({ name }) => applied(name, "arguments"));
  return [
    ...families.map((text): Sample => [text, "canonicalize"]),
    ...compiled.map((text): Sample => [text, COMPILED]),
    ...files,
  ];
}
