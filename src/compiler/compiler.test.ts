import assert from "node:assert/strict";
import { test } from "node:test";
import { compile } from "../api/compile.ts";
import { parse } from "../api/ir.ts";
import { MemRefData, ShapedData, symbolIn } from "../dialects/kit.ts";
import { interpret } from "../interpreter/interpreter.ts";
import { assertCompiles, assertRefines, launchesOf, modelOf, textAfter } from "../testing/compiled.ts";
import { interpretMain } from "../testing/ir.ts";
import { STAGES } from "./pipeline.ts";

const [SCALAR, LINE] = ["affine_map<() -> ()>", "affine_map<(i) -> (i)>"];
const map = (result, input, init, type, body, loops = LINE) =>
  `${result} = linalg.generic {indexing_maps = [${loops}, ${loops}], iterator_types = [${loops === LINE ? '"parallel"' : ""}]}
    ins(${input} : ${type}) outs(${init} : ${type}) { ^bb0(%v: i64, %o: i64): ${body}\n linalg.yield %w : i64 } -> ${type}`;

const SIZED_BY_DATA = `func.func @main(%n: tensor<i64>, %data: tensor<?xi64>) -> (tensor<?xi64>, tensor<i64>) {
  %two = arith.constant 2 : i64
  ${map("%twice", "%n", "%n", "tensor<i64>", "%w = arith.muli %v, %two : i64", SCALAR)}
  %count = tensor.extract %twice[] : tensor<i64>
  %size = arith.index_cast %count : i64 to index
  %part = tensor.extract_slice %data[1] [%size] [1] : tensor<?xi64> to tensor<?xi64>
  ${map("%later", "%twice", "%n", "tensor<i64>", "%w = arith.addi %v, %two : i64", SCALAR)}
  ${map("%squares", "%part", "%part", "tensor<?xi64>", "%w = arith.muli %v, %v : i64")}
  return %squares, %later : tensor<?xi64>, tensor<i64>
}`;
const data = { shape: [5], data: [9, 70_000, -3, 4, 5] };

for (const demoteI64 of [false, true])
  test(`a 0-d producer stays above the extract that sizes a slice, ${demoteI64 ? "with" : "without"} demotion`, async () => {
    const model = await modelOf(SIZED_BY_DATA, { demoteI64 });
    const [squares, later] = await model.run([1, data]);
    assert.deepEqual([...(await squares.read()), ...(await later.read())], [4_900_000_000n, 9n, 4n]);
    await assert.rejects(model.run([3, data]), /8:11: the slice is out of range/);
  });

test("demotion keeps the signature, refuses inputs that do not fit, and keeps wide constants wide", async () => {
  const wide = [...Array(20).keys()].with(3, 2 ** 40);
  const text = `func.func @main(%x: tensor<20xi64>) -> tensor<20xi64> {
    %c = arith.constant dense<[${wide}]> : tensor<20xi64>
    ${map("%r", "%x", "%c", "tensor<20xi64>", "%w = arith.addi %v, %o : i64")}
    return %r : tensor<20xi64> }`;
  await assertCompiles(text, [[]], { demoteI64: true });
  const model = await modelOf(text, { demoteI64: true });
  assert.equal(model.signature().inputs[0].type, "i64");
  await assert.rejects(model.run([{ shape: [20], data: wide }]), /input 0 holds a value that does not fit in i32/);
  assert.match(
    textAfter(text.replace(2 ** 40, 3), "input", { demoteI64: true }),
    /constant dense<.*> : tensor<20xi32>/,
  );
});

for (const stage of STAGES)
  test(`the output of the stage '${stage}' parses and runs in the interpreter`, () => {
    const main = symbolIn(parse(textAfter(SIZED_BY_DATA, stage)), "main");
    const inputs = [new ShapedData([], [2n]), new ShapedData([5], data.data.map(BigInt))];
    const isPlanned = STAGES.indexOf(stage) >= STAGES.indexOf("plan");
    const buffers = inputs.map(({ elements }) => MemRefData.holding(new ShapedData([elements.length], elements)));
    assertRefines(
      interpret(main, isPlanned ? [...buffers, 5n] : inputs)[0],
      interpretMain(SIZED_BY_DATA, ...inputs)[0],
    );
  });

test("shape arithmetic in tiny tensors launches no kernel", () => {
  const text = `func.func @main(%x: tensor<?x6xf32>) -> index {
    %c0 = arith.constant 0 : index
    %d = tensor.dim %x, %c0 : tensor<?x6xf32>
    %rows = arith.index_cast %d : index to i64
    %head = tensor.from_elements %rows : tensor<1xi64>
    %tail = arith.constant dense<[2, 3]> : tensor<2xi64>
    %shape = tensor.concat dim(0) %head, %tail : (tensor<1xi64>, tensor<2xi64>) -> tensor<3xi64>
    %y = tensor.reshape %x(%shape) : (tensor<?x6xf32>, tensor<3xi64>) -> tensor<?x?x?xf32>
    %c2 = arith.constant 2 : index
    %last = tensor.dim %y, %c2 : tensor<?x?x?xf32>
    return %last : index }`;
  assert.deepEqual(launchesOf(text), []);
  assert.doesNotMatch(textAfter(text, "fuse"), /another number of elements/);
  return assertCompiles(text, [[4]]);
});

test("a tensor is updated in place only where nothing reads the old one", () =>
  assertCompiles(
    `func.func @main(%x: tensor<?xf32>) -> (tensor<?xf32>, tensor<?xf32>, tensor<?xf32>) {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %n = tensor.dim %x, %c0 : tensor<?xf32>
    %copy = tensor.generate %n { ^bb0(%i: index):
      %v = tensor.extract %x[%i] : tensor<?xf32>
      %w = arith.negf %v : f32
      tensor.yield %w : f32 } : tensor<?xf32>
    %r:2 = scf.for %i = %c1 to %n step %c1 iter_args(%a = %copy, %b = %copy) -> (tensor<?xf32>, tensor<?xf32>) {
      %before = arith.subi %i, %c1 : index
      %v = tensor.extract %copy[%before] : tensor<?xf32>
      %next = tensor.insert %v into %a[%i] : tensor<?xf32>
      scf.yield %b, %next : tensor<?xf32>, tensor<?xf32> }
    %low = tensor.extract_slice %r#0[0] [3] [1] : tensor<?xf32> to tensor<3xf32>
    %shifted = tensor.insert_slice %low into %r#0[1] [3] [1] : tensor<3xf32> into tensor<?xf32>
    return %shifted, %r#1, %x : tensor<?xf32>, tensor<?xf32>, tensor<?xf32> }`,
    [[4], [9]],
  ));

test("each kind of run-time fault is an error at its op", async () => {
  const faults = [
    ["%r = arith.divsi %a, %b : index", [1, 0], /division by zero/],
    ["%r = arith.divsi %a, %b : index", [-(2n ** 63n), -1], /signed division overflows/],
    ["%r = tensor.extract %t[%b] : tensor<?xindex>", [3, 3], /index is out of range/],
    [
      "%s = tensor.cast %t : tensor<?xindex> to tensor<2xindex> %r = tensor.extract %s[%b] : tensor<2xindex>",
      [3, 0],
      /does not have the size/,
    ],
    [
      "%u = tensor.empty(%b) : tensor<?xindex> %s = linalg.copy ins(%t : tensor<?xindex>) outs(%u : tensor<?xindex>) -> tensor<?xindex> %r = tensor.extract %s[%a] : tensor<?xindex>",
      [1, 2],
      /sizes disagree/,
    ],
    [
      '%r = arith.addi %a, %b : index %same = arith.cmpi eq, %a, %b : index cf.assert %same, "{0} differ"',
      [1, 2],
      /\{0\} differ \(1 must equal 2\)/,
    ],
  ];
  for (const [ops, inputs, message] of faults) {
    const splat = ops.includes("%t") ? "%t = tensor.splat %a[%a] : tensor<?xindex>" : "";
    const model = await modelOf(
      `func.func @main(%a: index, %b: index) -> index { ${splat}\n${ops}\n return %r : index }`,
    );
    await assert.rejects(model.run(inputs), { message, location: /^<input>:2:/ });
  }
});

test("an op that cannot be compiled is named, at its place", () =>
  assert.rejects(
    compile('func.func @main() {\n  "other.op"() : () -> ()\n  return }'),
    /<input>:2:3: 'other.op' op cannot be compiled/,
  ));
