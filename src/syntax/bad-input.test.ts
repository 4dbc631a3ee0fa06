import assert from "node:assert/strict";
import { test } from "node:test";
import fc from "fast-check";
import { createContext } from "../api/ir.ts";
import { DiagnosticError } from "../ir/diagnostics.ts";
import type { Operation } from "../ir/operation.ts";
import { Source } from "../ir/source.ts";
import { fuzzing, garbledText } from "../testing/garbling.ts";
import { errorOf } from "../testing/ir.ts";
import { CATALOGUE, PROGRAM } from "../testing/samples.ts";
import { bytecodeChunks } from "./bytecode/write.ts";
import { formatDiagnostic } from "./format-diagnostic.ts";
import { print } from "./print.ts";
import { readModule } from "./read.ts";

const context = createContext({ allowUnregistered: true });
const read = (input) => readModule(context, new Source("input", input));
const bytecodeOf = (module) => Buffer.concat(bytecodeChunks(module));

/** Anything either gets an error that can be shown, or is IR that can be written in both forms. */
function survives(input) {
  let module: Operation;
  try {
    module = read(input);
  } catch (error) {
    if (!(error instanceof DiagnosticError)) throw error;
    return assert.match(formatDiagnostic(error.diagnostic), /error: /);
  }
  assert.equal(print(read(bytecodeOf(module))), print(module));
}

for (const [name, text] of Object.entries({ PROGRAM, CATALOGUE, GENERIC: print(read(PROGRAM), { generic: true }) }))
  test(`garbled text: ${name}`, () => {
    fc.assert(fc.property(garbledText(text, ["0", "-1", "99999999999999999999", "\0", "é"]), survives), fuzzing);
  });

for (const [name, text] of Object.entries({ PROGRAM, CATALOGUE }))
  test(`garbled bytecode: ${name}`, () => {
    const bytes = bytecodeOf(read(text));
    const change = fc.tuple(fc.noBias(fc.nat(bytes.length - 1)), fc.nat(255));
    const check = (changes) =>
      survives(changes.reduce((result, [at, byte]) => result.with(at, byte), new Uint8Array(bytes)));
    fc.assert(fc.property(fc.array(change, { minLength: 1, maxLength: 2 }), check), fuzzing);
  });

test("truncated text and bytecode", () => {
  const bytes = bytecodeOf(read(PROGRAM));
  for (let length = 0; length < PROGRAM.length; length++) survives(PROGRAM.slice(0, length));
  for (let length = 1; length < bytes.length; length++)
    assert.throws(() => read(bytes.subarray(0, length)), DiagnosticError);
});

test("deep nesting is refused", () => {
  const deep = (opening) => opening.repeat(100_000);
  const attributes = [
    deep("["),
    deep("{a = "),
    deep("tuple<"),
    deep("("),
    `dense<${deep("[")}`,
    `loc(${deep('"n"(')}`,
    `affine_map<(i) -> (${deep("(")}`,
  ];
  for (const text of [deep("module {"), deep('"t.op"() ({'), ...attributes.map((each) => `#a = ${each}`)])
    assert.match(errorOf(text), /nested more than 256 levels/);
});

test("aliases cannot get around the limits", () => {
  const chain = (count, value) => Array.from({ length: count }, (_, i) => `#a${i + 1} = ${value(`#a${i}`)}\n`).join("");
  assert.match(errorOf(`#a0 = 1\n${chain(1000, (last) => `[${last}]`)}`), /nested more than 512 levels/);
  assert.match(errorOf(`#a0 = 1\n${chain(60, (last) => `[${last}, ${last}]`)}`), /more than \d+ parts/);
});

test("a splat of 10^12 elements is never expanded", () => {
  const text = "%0 = arith.constant dense<7> : tensor<1000000x1000000xi32>";
  assert.ok(print(read(bytecodeOf(read(text)))).includes(text.slice(2)));
});

test("long chains of ops and blocks need no stack", () => {
  const lines = (line) => Array.from({ length: 20_000 }, (_, i) => line(i)).join("\n");
  const ops = lines((i) => `%v${i + 1} = arith.addi %v${i}, %v${i} : i8`);
  const blocks = lines((i) => `cf.br ^b${i}\n^b${i}:`);
  const module = read(`func.func @f(%v0: i8) -> i8 {\n${ops}\n${blocks}\nreturn %v20000 : i8\n}`);
  assert.match(print(read(bytecodeOf(module))), /\^bb20000:.*\n +return %19999/);
});
