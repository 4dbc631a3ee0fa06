import assert from "node:assert/strict";
import { test } from "node:test";
import fc from "fast-check";
import { assertKeepsResults, canonicalBody, mainOf } from "../../testing/expressions.ts";
import { interpretMain } from "../../testing/ir.ts";

const arith = (body) => body.replaceAll("= ", "= arith.");
const PARAMETERS = "%x: i8, %y: i8, %w: i32, %i: index, %p: i1, %f: f32, %g: f32";
const UNCHANGED = undefined;

// biome-ignore format: a table
const CASES = [
  ["add-negated", "%m = constant -1 : i8; %a = muli %y, %m : i8; %r = addi %a, %x : i8", "subi %arg0, %arg1 : i8"],
  ["subtract-minuend", "%a = subi %x, %y : i8; %r = subi %a, %x : i8", "constant 0 : i8; subi %c0_i8, %arg1 : i8"],
  ["drop-unused-high-half", "%r, %h = mului_extended %x, %y : i8", "muli %arg0, %arg1 : i8"],
  ["drop-unused-carry", "%r, %h = addui_extended %x, %y : i8, i1", "addi %arg0, %arg1 : i8", "i8"],
  ["a product that cannot wrap divides", "%a = muli %x, %y overflow<nsw> : i8; %r = divsi %a, %y : i8", ""],
  ["a product that can wrap does not", "%a = muli %x, %y overflow<nuw> : i8; %r = divsi %a, %y : i8", UNCHANGED],
  ["cancel-negations", "%a = negf %f : f32; %b = negf %g : f32; %r = divf %a, %b : f32", "divf %arg5, %arg6 : f32"],
  ["adding +0 could flip -0", "%c = constant 0.0 : f32; %r = addf %f, %c : f32", UNCHANGED],
  ["extsi-of-extui", "%a = extui %x : i8 to i16; %r = extsi %a : i16 to i32", "extui %arg0 : i8 to i32"],
  ["extui of extsi differs", "%a = extsi %x : i8 to i16; %r = extui %a : i16 to i32", UNCHANGED],
  ["index-cast-round-trip", "%a = index_cast %w : i32 to index; %r = index_cast %a : index to i32", ""],
  ["a narrow round trip drops bits", "%a = index_cast %i : index to i32; %r = index_cast %a : i32 to index", UNCHANGED],
  ["narrow-ori", "%a = extsi %x : i8 to i32; %b = extsi %y : i8 to i32; %r = ori %a, %b : i32", "ori %arg0, %arg1 : i8; extsi %0 : i8 to i32"],
  ["trunci-of-trunci keeps shared flags", "%a = trunci %w : i32 to i16; %r = trunci %a overflow<nsw> : i16 to i8", "trunci %arg2 : i32 to i8"],
  ["truncf-of-integer", "%a = sitofp %w : i32 to f64; %r = truncf %a : f64 to f32", "sitofp %arg2 : i32 to f32"],
  ["rounding twice is kept", "%a = sitofp %w : i32 to f32; %r = truncf %a : f32 to bf16", UNCHANGED],
  ["invert-comparison", "%t = constant true; %a = cmpi ult, %x, %y : i8; %r = xori %a, %t : i1", "cmpi uge, %arg0, %arg1 : i8"],
  ["select-bit", "%a = constant 1 : i8; %b = constant 0 : i8; %r = select %p, %a, %b : i8", "extui %arg4 : i1 to i8"],
  ["skip-decided-select", "%a = select %p, %x, %y : i8; %r = select %p, %a, %y : i8", "select %arg4, %arg0, %arg1 : i8"],
  ["bitcast keeps a NaN's bits", "%c = constant 0xFFA00001 : f32; %r = bitcast %c : f32 to i32", "constant -6291455 : i32"],
  ["negf flips only a NaN's sign", "%c = constant 0x7FA00001 : f32; %r = negf %c : f32", "constant 0xFFA00001 : f32"],
  ["addf quiets a NaN and keeps its payload", "%c = constant 0xFFA00001 : f32; %r = addf %c, %c : f32", "constant 0xFFE00001 : f32"],
  ["an inexact truncf is kept", "%c = constant 0.1 : f32; %r = truncf %c : f32 to f16", UNCHANGED],
];

for (const [name, body, expected, type] of CASES)
  test(name, () => {
    const result = canonicalBody(mainOf(PARAMETERS, arith(body), type));
    if (expected === UNCHANGED) assert.equal(result.split(";").length, body.split(";").length);
    else assert.equal(result, expected);
  });

const NIBBLES = Array.from({ length: 16 }, (_, i) => [BigInt(i - 8)]);

test("canonicalizing a chain of integer ops keeps every result", () => {
  const flagged = fc
    .tuple(fc.constantFrom("addi", "subi", "muli"), fc.constantFrom("none", "nsw", "nuw", "nsw, nuw"))
    .map(([name, flags]) => [name, `overflow<${flags}>`]);
  const plain = fc
    .constantFrom("andi", "ori", "xori", "divsi", "remui", "maxsi", "minui", "shrsi")
    .map((name) => [name, ""]);
  const step = fc.tuple(fc.oneof(flagged, flagged, plain), fc.integer({ min: -8, max: 7 }), fc.nat(4));
  const property = fc.property(fc.array(step, { minLength: 2, maxLength: 3 }), (steps) => {
    const lines = steps.map(([[name, flags], c, shape], i) => {
      const operands = shape === 0 ? `%v${i}, %v0` : shape === 1 ? `%c${i}, %v${i}` : `%v${i}, %c${i}`;
      const result = i === steps.length - 1 ? "%r" : `%v${i + 1}`;
      return `%c${i} = constant ${c} : i4; ${result} = ${name} ${operands} ${flags} : i4`;
    });
    assertKeepsResults(mainOf("%v0: i4", arith(lines.join(";"))), NIBBLES);
  });
  fc.assert(property, { seed: 1, numRuns: 500 });
});

test("compare-converted-integer keeps every result, also where the conversion rounds", () => {
  const inputs = Array.from({ length: 64 }, (_, i) => [BigInt(i - 32)]);
  const cases = fc.tuple(
    fc.constantFrom("sitofp", "uitofp"),
    fc.constantFrom("f32", "f8E5M2", "f8E3M4", "f8E4M3FN"),
    fc.constantFrom("oeq", "une", "olt", "ule", "ugt", "oge", "ord", "uno"),
    fc.constantFrom("0.0", "-0.5", "2.5", "-2.5", "7.0", "8.0", "12.0", "-32.0", "32.0", "64.0", "1.0e40"),
  );
  const property = fc.property(cases, ([convert, type, predicate, limit]) => {
    const body = `%a = ${convert} %x : i6 to ${type}; %c = constant ${limit} : ${type}; %r = cmpf ${predicate}, %a, %c : ${type}`;
    assertKeepsResults(mainOf("%x: i6", arith(body), "i1"), inputs);
  });
  fc.assert(property, { seed: 1, numRuns: 200 });
});

test("truncf rounds in each direction, at a tie and past the largest value", () => {
  const [tie, next] = [1 + 2 ** -11, 1 + 2 ** -10];
  const expected = {
    to_nearest_even: [1, -1, Infinity],
    to_nearest_away: [next, -next, Infinity],
    upward: [next, -1, Infinity],
    downward: [1, -next, 65504],
    toward_zero: [1, -1, 65504],
  };
  for (const [mode, results] of Object.entries(expected)) {
    const text = mainOf("%x: f32", `%r = arith.truncf %x ${mode} : f32 to f16`);
    assert.deepEqual(
      [tie, -tie, 1e6].flatMap((x) => interpretMain(text, x)),
      results,
    );
  }
});
