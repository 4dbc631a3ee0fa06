import assert from "node:assert/strict";
import { test } from "node:test";
import { createContext, parse } from "../api/ir.ts";
import { Source } from "../ir/source.ts";
import { assertRoundTrips, errorOf } from "../testing/ir.ts";
import { ATTRIBUTES, TYPES } from "../testing/samples.ts";
import { sourceWithoutLongStrings } from "./long-strings.ts";
import { parseAttributeText, parseSource, parseTypeText } from "./parse.ts";
import { print } from "./print.ts";

const lenient = { allowUnregistered: true };
const context = createContext(lenient);
const printed = (text, options) => print(parse(text, lenient), options);
const holding = (attribute) => `"t.op"() {a = ${attribute}} : () -> ()`;
const inFunction = (args, body) => `func.func @f(${args}) {\n${body}\nreturn\n}`;

test("types and attributes print as they were written", () => {
  for (const text of TYPES) assert.equal(String(parseTypeText(context, text)), text);
  for (const text of ATTRIBUTES) assert.ok(printed(holding(text), { localScope: true }).includes(holding(text)), text);
});

test("other spellings are normalized", () => {
  for (const [written, normal] of [
    ["255 : i8", "-1 : i8"],
    ["0x3F800000 : f32", "1.000000e+00 : f32"],
    ['dense<"0x01000200"> : tensor<2xi16>', "dense<[1, 2]> : tensor<2xi16>"],
    ['dense<"0x05"> : tensor<3xi1>', "dense<[true, false, true]> : tensor<3xi1>"],
    ['dense<["a", "a"]> : tensor<2x!t.s>', 'dense<"a"> : tensor<2x!t.s>'],
    ['"x" : none', '"x"'],
    ["memref<2xf32, affine_map<(i) -> (i)>, 0>", "memref<2xf32>"],
    ['loc(fused["a", unknown, fused["b", "a"]])', 'loc(fused["a", "b"])'],
  ])
    assert.equal(String(parseAttributeText(context, written)), normal);
});

test("a number that has been seen alone is not mistaken for the start of a typed one", () => {
  const text = `"t.op"() {a = 7, b = 7: i8, c = 7 : i16, d = 7 // why\n : i32, e = 7} : () -> ()`;
  assert.match(printed(text), /a = 7 : i64, b = 7 : i8, c = 7 : i16, d = 7 : i32, e = 7 : i64/);
});

for (const [attribute, message] of [
  ["dense<[1, 2, 3]> : tensor<2xi8>", /inferred shape of elements literal \(\[3\]\) does not match type \(\[2\]\)/],
  ["dense<[[1], 2]> : tensor<2x1xi8>", /ranks are not consistent/],
  ["dense<256> : tensor<2xi8>", /out of range for type/],
  ["dense<1> : tensor<?xi8>", /must have static shape/],
  ['dense<"0x010203"> : tensor<2xi8>', /hex data size is invalid/],
  ["sparse<[[0, 2]], [1]> : tensor<2x2xi8>", /sparse index #0 is not contained/],
  ["[distinct[0]<1>, distinct[0]<2>]", /does not match previous definition/],
  ["array<i8: 1.0>", /expected integer literal/],
  ["vector<0xf32>", /positive constant sizes/],
])
  test(`refuses ${attribute}`, () => assert.match(errorOf(holding(attribute)), message));

for (const [args, op, message] of [
  ["%t: tensor<f32>", "%0 = memref.load %t[] : tensor<f32>", /expected builtin.memref, but found 'tensor<f32>'$/],
  ["%m: memref<f32>", "%0 = tensor.rank %m : memref<f32>", /invalid kind of type specified$/],
  ["%x: f32", "%0 = arith.cmpi eq, %x, %x : f32", /'lhs' must be signless-integer-like, but got 'f32'/],
  ["%x: f32", "%0 = tensor.from_elements %x, %x : tensor<1xf32>", /got 2 operands and 1 types/],
  ["%x: i8", "%0 = arith.addi %x, %x {overflowFlags = 1} : i8", /^custom op .* failed to satisfy constraint/],
  ["%x: i8", '%0 = "arith.cmpi"(%x, %x) <{predicate = "eq"}> : (i8, i8) -> i1', /in property conversion: "eq"/],
  ["", "%0 = other.op : i8", /Dialect `other' not found/],
  ["%x: i8", "%0 = arith.addi %x, %x : i8\n%1 = arith.addi %x, %x : i16", /expects different type/],
  ["%x: i8", '%0 = arith.addi %x, %x : i8\n%1 = "arith.addi"(%x, %x) : (i8, i8) -> i16', /requires the same type/],
])
  test(`refuses ${op}`, () => assert.match(errorOf(inFunction(args, op)), message));

test("a flag property is shown in the generic form even if it is not set", () => {
  const text = inFunction("%arg0: index", "%0 = affine.linearize_index [%arg0] by (4) : index");
  assert.match(printed(text, { generic: true }), /disjoint = false/);
  assertRoundTrips(text);
});

test("aliases are defined after their parts, and an op's own location after the ops", () => {
  const text = `"t.op"() {a = distinct[9]<affine_map<(i) -> (i + 1)>>} : () -> () loc(callsite("f" at "g":1:2))`;
  assert.equal(
    printed(text, { debugInfo: true }),
    `#map = affine_map<(d0) -> (d0 + 1)>
#distinct = distinct[0]<#map>
module {
  "t.op"() {a = #distinct} : () -> () loc(#loc3)
} loc(#loc)
#loc = loc("<input>":0:0)
#loc1 = loc("f")
#loc2 = loc("g":1:2)
#loc3 = loc(callsite(#loc1 at #loc2))
`,
  );
});

test("a generic op numbers the aliases of its types before those of its attributes", () => {
  const text = `%0 = "t.op"() {a = affine_map<(i) -> (i + 1)>} : () -> memref<2xi8, affine_map<(i) -> (i + 2)>>`;
  assert.match(printed(text), /\{a = #map1\} : \(\) -> memref<2xi8, #map>/);
});

test("only resources in use are kept, and long ones can be left out", () => {
  const text = `${holding("dense_resource<used> : tensor<1xi8>")}
    {-# dialect_resources: {builtin: {used: "0x010000002A", spare: "0x0100000000"}}, external_resources: {tool: {on: true}} #-}`;
  assert.match(printed(text), /used: "0x010000002A"\n.*on: true/s);
  assert.doesNotMatch(printed(text), /spare/);
  assert.doesNotMatch(printed(text, { elideResourcesAbove: 8 }), /0x01/);
});

test("long strings that stay in their file read as if they had not", () => {
  const [first, second] = ["0a1B", "2c3D"].map((digits) => `"0x${digits.repeat(20_000)}"`);
  const attributes = [
    first,
    second,
    `#t.raw<${first}>`,
    ...[first, second].map((hex) => `dense<${hex}> : tensor<40000xi8>`),
  ];
  const bytes = new TextEncoder().encode(`// "0x\n${attributes.map(holding).join("\n")}`);
  const source = sourceWithoutLongStrings("big", { size: bytes.length, read: (from, to) => bytes.subarray(from, to) });
  assert.equal(source.omitted.size, attributes.length);
  assert.equal(print(parseSource(context, source)), print(parseSource(context, new Source("big", bytes))));
});

test("a byte order mark, CRLF, CR and tabs change nothing", () => {
  const text = inFunction("%x: i8", "%0 = arith.addi %x, %x : i8 // sum");
  assert.equal(printed(`\ufeff${text.replaceAll("\n", "\r\n").replaceAll(" ", "\t")}`), printed(text));
  assert.equal(printed(`// first\n${text}`.replaceAll("\n", "\r")), printed(text));
});
