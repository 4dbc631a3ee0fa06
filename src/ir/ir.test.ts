import assert from "node:assert/strict";
import { test } from "node:test";
import fc from "fast-check";
import { createContext, parse } from "../api/ir.ts";
import { parseAttributeText } from "../syntax/parse.ts";
import { errorOf } from "../testing/ir.ts";
import { DictionaryAttr, FloatAttr, IntegerAttr } from "./attributes.ts";
import { DenseElementsAttr } from "./elements.ts";
import { FLOAT_FORMATS } from "./float-formats.ts";
import { Source } from "./source.ts";
import { bytesToString, stringToBytes } from "./spelling.ts";
import { FloatType, f32, i1, i8, TensorType } from "./types.ts";

const context = createContext();
const attribute = (text) => parseAttributeText(context, text);

test("equal types and attributes are one object", () => {
  assert.equal(TensorType.get([2], f32), TensorType.get([2], f32));
  assert.equal(IntegerAttr.get(i8, 255), IntegerAttr.get(i8, -1));
  assert.equal(attribute("{b, a = 1}"), DictionaryAttr.get(attribute("{a = 1, b}").entries));
  assert.notEqual(FloatAttr.get(f32, 0), FloatAttr.get(f32, -0));
  assert.notEqual(attribute("distinct[0]<>"), attribute("distinct[0]<>"));
});

test("an op that differs in one part from those that were just verified is still refused", () => {
  const slice = (offset, from, to) => `tensor.extract_slice %${from}[${offset}] [2] [1] : tensor<${from}xf32> to ${to}`;
  const after = (last) => `func.func @f(%4: tensor<4xf32>, %3: tensor<3xf32>) {
    ${slice(2, 4, "tensor<2xf32>")}
    ${slice(0, 3, "tensor<2xf32>")}
    ${last}
    return
  }`;
  parse(after(slice(2, 4, "tensor<2xf32>")));
  assert.match(errorOf(after(slice(3, 4, "tensor<2xf32>"))), /out-of-bounds/);
  assert.match(errorOf(after(slice(2, 3, "tensor<2xf32>"))), /out-of-bounds/);
  assert.match(errorOf(after(slice(2, 4, "tensor<1xf32>"))), /size mismatch/);
});

test("every float of up to 64 bits reads back from its text", () => {
  for (const { name, width } of FLOAT_FORMATS.filter((format) => format.width <= 64)) {
    const readsBack = (bits) => {
      const float = FloatAttr.fromBits(FloatType.named(name), bits);
      assert.equal(attribute(String(float)).bits, bits, String(float));
    };
    fc.assert(fc.property(fc.bigInt(0n, (1n << BigInt(width)) - 1n), readsBack), { seed: 1 });
  }
});

test("a string keeps any bytes", () => {
  const keeps = (bytes) => assert.deepEqual([...stringToBytes(bytesToString(bytes))], [...bytes]);
  fc.assert(fc.property(fc.uint8Array(), keeps), { seed: 1 });
});

test("equal elements are stored once", () => {
  const splat = DenseElementsAttr.get(TensorType.get([3], f32), [2, 2, 2]);
  assert.equal(splat.splatValue, FloatAttr.get(f32, 2));
  assert.equal(splat.bytes.length, 4);
});

test("serialized booleans take one bit each", () => {
  const type = TensorType.get([9], i1);
  const elements = DenseElementsAttr.get(type, [1, 0, 0, 0, 0, 0, 0, 1, 1]);
  assert.deepEqual([...elements.serialized], [0x81, 0x01]);
  assert.equal(DenseElementsAttr.fromSerialized(type, elements.serialized), elements);
});

test("sparse elements are zero where they are not given", () => {
  const sparse = attribute("sparse<[[1, 0], [0, 1]], [5, 6]> : tensor<2x2xi16>");
  assert.equal(sparse.toDense(), attribute("dense<[[0, 6], [5, 0]]> : tensor<2x2xi16>"));
});

test("positions count from after a byte order mark", () => {
  const source = new Source("text", "\ufeffab\r\ncd");
  assert.deepEqual(
    [source.position(4), source.position(8)],
    [
      { line: 1, column: 2 },
      { line: 2, column: 2 },
    ],
  );
});

test("use lists follow replacements", () => {
  const module = parse("func.func @f(%a: i8, %b: i8) -> i8 { %0 = arith.addi %a, %a : i8\nreturn %0 : i8 }");
  const [a, b] = module.regions[0].body.first.regions[0].body.arguments;
  a.replaceUsesWith(b);
  assert.deepEqual([a.uses.length, b.uses.length], [0, 2]);
});

for (const [body, message] of [
  ["%0 = arith.addi %1, %1 : i8\n%1 = arith.constant 1 : i8\nreturn", /operand #0 does not dominate this use/],
  ["%0 = arith.constant 1 : i8", /block with no terminator/],
  ["return\nreturn", /must be the last operation/],
  ["cf.br ^next\n^next(%x: i8): return", /branch has 0 operands for successor #0/],
  ['%0 = arith.constant 1 : i8\nbuiltin.module { "t.use"(%0) : (i8) -> () }\nreturn', /defined outside the region/],
  ['%0 = "arith.constant"() : () -> i8\nreturn', /requires attribute 'value'/],
  ["func.call @missing() : () -> ()\nreturn", /does not reference a valid function/],
])
  test(`the verifier says ${message.source}`, () => assert.match(errorOf(`func.func @f() {\n${body}\n}`), message));
