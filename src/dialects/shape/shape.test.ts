import assert from "node:assert/strict";
import { test } from "node:test";
import { assertRoundTrips, errorOf, interpretMain } from "../../testing/ir.ts";
import { tensorMain, testCanonicalText, testRewrites } from "../../testing/tensors.ts";
import { poison, ShapedData } from "../kit.ts";

const S = "!shape.shape";
const E = "tensor<?xindex>";

test("a shape that is printed as a size has no meaning", () => {
  const printedAs = (type) => `func.func @main() -> ${type} {
    %0 = shape.const_shape [2, 5] : ${S}
    %1 = "shape.debug_print"(%0) : (${S}) -> ${type}
    return %1 : ${type} }`;
  assert.deepEqual(interpretMain(printedAs(S))[0].elements, [2n, 5n]);
  assert.throws(() => interpretMain(printedAs("!shape.size")), /a shape is no size/);
});

test("every op round-trips", () => {
  assertRoundTrips(`shape.function_library @library {
    func @same(%arg0: !shape.value_shape) -> ${S} {
      %0 = shape_of %arg0 : !shape.value_shape -> ${S}
      return %0 : ${S}
    }
  } mapping {my.op = @same}
  func.func @all(%arg0: ${S}, %arg1: ${E}, %arg2: index) {
    %c7 = shape.const_size 7
    %0 = shape.const_shape [2, 5] : ${S}
    %1 = shape.add %c7, %arg2 : !shape.size, index -> !shape.size
    %2 = shape.mul %arg2, %arg2 : index, index -> index
    %3 = shape.div %arg2, %arg2 : index, index -> index
    %4 = shape.max %0, %arg0 : ${S}, ${S} -> ${S}
    %5 = shape.min %1, %c7 : !shape.size, !shape.size -> !shape.size
    %6 = shape.meet %0, %arg0, error = "differ" : ${S}, ${S} -> ${S}
    %7 = shape.broadcast %0, %arg1 : ${S}, ${E} -> ${S}
    %8 = shape.is_broadcastable %0, %arg1 : ${S}, ${E}
    %9 = shape.shape_eq %0, %arg1 : ${S}, ${E}
    %10 = shape.concat %0, %arg1 : ${S}, ${E} -> ${S}
    %11 = shape.any %0, %arg1 : ${S}, ${E} -> ${S}
    %12 = shape.rank %arg1 : ${E} -> index
    %13 = shape.num_elements %arg1 : ${E} -> index
    %14 = shape.get_extent %arg1, %arg2 : ${E}, index -> index
    %15 = shape.dim %arg1, %arg2 : ${E}, index -> index
    %16 = shape.index_to_size %arg2
    %17 = shape.size_to_index %c7 : !shape.size
    %18 = shape.from_extents %c7, %arg2 : !shape.size, index
    %19 = shape.from_extent_tensor %arg1 : ${E}
    %20 = shape.to_extent_tensor %0 : ${S} -> ${E}
    %21 = shape.with_shape %arg1, %0 : ${E}, ${S}
    %22 = shape.value_of %21 : ${E}
    %23 = shape.value_as_shape %arg1 : ${E} -> ${S}
    %24 = shape.cstr_eq %0, %arg1 : ${S}, ${E}
    %25 = shape.cstr_broadcastable %0, %arg1 : ${S}, ${E}
    %26 = shape.cstr_require %8, "must"
    %27 = shape.const_witness false
    %28 = shape.assuming_all %24, %25
    %29 = shape.assuming %28 -> (index) {
      shape.assuming_yield %arg2 : index
    }
    %30 = shape.reduce(%arg1, %arg2) : ${E} -> index {
    ^bb0(%arg3: index, %arg4: index, %arg5: index):
      shape.yield %arg4 : index
    }
    %head, %tail = "shape.split_at"(%0, %arg2) : (${S}, index) -> (${S}, ${S})
    return
  }`);
});

for (const [text, message] of [
  [tensorMain(`%s: ${S}`, `%r = shape.rank %s : ${S} -> index`), /must be of type `size`/],
  [tensorMain("", "%r = shape.const_shape [1] : T<2xindex>"), /inferred type\(s\) 'tensor<1xindex>'/],
  [tensorMain("", `%r = shape.const_shape ["a"] : ${S}`), /list of integers/],
  [tensorMain(`%s: ${S}`, `%r = shape.meet %s, %c1 : ${S}, index -> ${S}`), /all sizes or shapes/],
  ["module attributes {shape.lib = @absent} {}", /library @absent not found/],
] as const)
  test(`refuses with ${message}`, () => assert.match(errorOf(text), message));

const shapes = `%a = shape.const_shape [4, 1] : ${S}; %b = shape.const_shape [3] : ${S};`;
const extents = (...sizes: number[]) => new ShapedData([sizes.length], sizes.map(BigInt));

for (const [body, expected] of [
  [`%r = shape.broadcast %a, %b : ${S}, ${S} -> ${S}`, extents(4, 3)],
  [
    `%x = shape.concat %b, %a : ${S}, ${S} -> ${S}; %h, %r = "shape.split_at"(%x, %cm1) : (${S}, index) -> (${S}, ${S}) => ${S}`,
    extents(1),
  ],
  [`%x = shape.from_extents %c2, %c6 : index, index; %r = shape.max %a, %x : ${S}, ${S} -> ${S}`, extents(4, 6)],
  [`%x = shape.meet %a, %b : ${S}, ${S} -> ${S}; %r = shape.rank %x : ${S} -> !shape.size`, poison],
  ["%r = shape.div %cm1, %c2 : index, index -> index", -1n],
  ["%r = shape.div %c1, %c0 : index, index -> index", poison],
  [
    `%z = shape.const_size 0; %r = shape.reduce(%a, %z) : ${S} -> !shape.size { ^b(%i: index, %e: !shape.size, %sum: !shape.size): %n = shape.add %e, %sum : !shape.size, !shape.size -> !shape.size; shape.yield %n : !shape.size } => !shape.size`,
    5n,
  ],
] as const)
  test(`evaluates ${body}`, () => assert.deepEqual(interpretMain(tensorMain("", shapes + body)), [expected]));

test("relying on a constraint that fails is undefined", () => {
  const body = `%w = shape.cstr_eq %a, %b : ${S}, ${S}; %r = shape.assuming %w -> (index) { shape.assuming_yield %c1 : index } => index`;
  assert.throws(() => interpretMain(tensorMain("", shapes + body)), /constraint/);
});

const extentOf = (type: string) =>
  `%s = shape.shape_of %t : ${type} -> T<2xindex>; %r = tensor.extract %s[%c1] : T<2xindex> => index`;
const three = [
  "%t: T<?xi8>, %u: T<?x?xi8>, %v: T<1x?xi8>",
  `%a = shape.shape_of %t : T<?xi8> -> ${E}; %b = shape.shape_of %u : T<?x?xi8> -> ${E}; %d = shape.shape_of %v : T<1x?xi8> -> ${E};`,
];
const withShapes = (name: string, body: string, ops: string) => [name, three[0], three[1] + body, ops] as const;
const witness = " => !shape.witness";

testRewrites("canonicalize", [
  ["an extent of a tensor's shape is tensor.dim", "%t: T<2x?xi8>", extentOf("T<2x?xi8>"), ""],
  ["an extent of a memref's shape stays", "%t: memref<2x?xi8>", extentOf("memref<2x?xi8>"), "shape_of extract"],
  [
    "a static shape is a constant of the type asked for",
    "%t: T<2x3xi8>",
    `%r = shape.shape_of %t : T<2x3xi8> -> ${S}`,
    "",
  ],
  [
    "a reshape's shape is its operand",
    "%t: T<2xi8>, %s: T<1xi32>",
    `%a = tensor.reshape %t(%s) : (T<2xi8>, T<1xi32>) -> T<*xi8>; %r = shape.shape_of %a : T<*xi8> -> ${E}`,
    "index_cast cast",
  ],
  [
    "adding zero keeps the result's type",
    "%i: index",
    "%z = shape.const_size 0; %r = shape.add %i, %z : index, !shape.size -> !shape.size",
    "add",
  ],
  [
    "an index passes through a size",
    "%i: index",
    "%s = shape.index_to_size %i; %r = shape.size_to_index %s : !shape.size => index",
    "",
  ],
  [
    "an index does not become a size",
    "%i: index",
    "%j = shape.size_to_index %i : index; %r = shape.index_to_size %j => !shape.size",
    "index_to_size",
  ],
  withShapes("a rank is constant", `%r = shape.rank %b : ${E} -> !shape.size`, ""),
  withShapes("a shape absorbs its cast", `%r = tensor.cast %b : ${E} to T<2xindex>`, "shape_of"),
  withShapes(
    "a broadcast of one shape is that shape",
    `%e = shape.const_shape [] : T<0xindex>; %r = shape.broadcast %a, %e, %a : ${E}, T<0xindex>, ${E} -> ${S}`,
    "shape_of from_extent_tensor",
  ),
  withShapes(
    "a wider constraint implies a narrower",
    `%x = shape.cstr_broadcastable %a, %b : ${E}, ${E}; %y = shape.cstr_broadcastable %a, %b, %d : ${E}, ${E}, ${E}; %r = shape.assuming_all %x, %y${witness}`,
    "shape_of shape_of shape_of cstr_broadcastable",
  ),
  withShapes(
    "a constraint on one shape holds",
    `%w = shape.cstr_eq %a, %a : ${E}, ${E}; %r = shape.assuming %w -> (${E}) { shape.assuming_yield %a : ${E} } => ${E}`,
    "shape_of",
  ),
  withShapes(
    "unknown sizes may not broadcast",
    `%r = shape.cstr_broadcastable %a, %d : ${E}, ${E}${witness}`,
    "shape_of shape_of cstr_broadcastable",
  ),
]);

const W = "!shape.witness";

testCanonicalText([
  [
    "a constant of a dynamic type is cast",
    "",
    `%a = shape.const_shape [3] : T<1xindex>; %r = shape.concat %a, %a : T<1xindex>, T<1xindex> -> ${E}`,
    /\[3, 3\] : tensor<2xindex>\s+%cast/,
  ],
  [
    "poison has no extents",
    "",
    `%a = shape.const_shape [3] : T<1xindex>; %p = ub.poison : ${E}; %r = shape.broadcast %a, %p : T<1xindex>, ${E} -> ${E}`,
    /shape.broadcast/,
  ],
  [
    "a negative position is no extent",
    "",
    `%a = shape.const_shape [3] : T<1xindex>; %r = shape.get_extent %a, %cm1 : T<1xindex>, index -> index`,
    /get_extent/,
  ],
  [
    "a constant must fit its type",
    "",
    `%a = shape.const_shape [3] : T<1xindex>; %r = shape.concat %a, %a : T<1xindex>, T<1xindex> -> T<5xindex>`,
    /shape.concat/,
  ],
  [
    "a scalable vector has no constant shape",
    "%v: vector<[4]xi8>",
    `%r = shape.shape_of %v : vector<[4]xi8> -> ${S}`,
    /shape_of/,
  ],
  ["nor a constant size", "%v: vector<[4]xi8>", "%r = shape.dim %v, %c0 : vector<[4]xi8>, index -> index", /shape.dim/],
  [
    "constant operands of a broadcast merge",
    `%s: ${S}`,
    `${shapes} %r = shape.broadcast %a, %s, %b : ${S}, ${S}, ${S} -> ${S}`,
    /const_shape \[4, 3\]/,
  ],
  [
    "a broadcast has the greatest rank",
    "%s: T<2xindex>, %t: T<3xindex>",
    `%a = tensor.cast %s : T<2xindex> to ${E}; %r = shape.broadcast %a, %t : ${E}, T<3xindex> -> ${E}`,
    /-> tensor<3xindex>/,
  ],
  [
    "anything broadcasts with an empty shape",
    `%s: ${E}, %e: T<0xindex>`,
    `%r = shape.cstr_broadcastable %s, %e : ${E}, T<0xindex>${witness}`,
    /const_witness true/,
  ],
  [
    "witnesses flatten",
    `%x: ${W}, %y: ${W}`,
    `%t = shape.const_witness true; %a = shape.assuming_all %x, %y; %r = shape.assuming_all %a, %t, %x${witness}`,
    /assuming_all %arg0, %arg1\n/,
  ],
  [
    "equalities chain",
    `%a: ${S}, %b: ${S}, %d: ${S}`,
    `%x = shape.cstr_eq %a, %b : ${S}, ${S}; %y = shape.cstr_eq %b, %d : ${S}, ${S}; %r = shape.assuming_all %x, %y${witness}`,
    /cstr_eq %arg0, %arg1, %arg1, %arg2/,
  ],
  [
    "unused results of an assumption go",
    `%w: ${W}`,
    "%u, %r = shape.assuming %w -> (index, index) { shape.assuming_yield %c1, %c2 : index, index } => index",
    /assuming_yield %c2 :/,
  ],
]);
