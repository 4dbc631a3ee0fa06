// What every target must do alike, beyond what the interpreter defines.
import assert from "node:assert/strict";
import { test } from "node:test";
import { modelOf } from "../../testing/compiled.ts";

/** Long enough to fill vectors of every width, and leave a tail. */
const repeated = (values) => Array.from({ length: 83 }, (_, i) => values[i % values.length]);

async function assertMaps(op, [from, to], operands, expected) {
  const names = operands.map((_, i) => `%x${i}`);
  const model =
    await modelOf(`func.func @main(${names.map((name) => `${name}: tensor<?x${from}>`)}) -> tensor<?x${to}> {
    %y = ${op} ${names} : tensor<?x${from}> ${from === to ? "" : `to tensor<?x${to}>`}
    return %y : tensor<?x${to}> }`);
  const [result] = await model.run(operands.map((values) => ({ shape: [83], data: repeated(values) })));
  assert.deepEqual([...(await result.read())], repeated(expected));
}

test("a float that does not fit an integer saturates", async () => {
  const floats = [Number.NaN, 1e20, -1e20, 2 ** 31, -2.5];
  await assertMaps("arith.fptosi", ["f32", "i32"], [floats], [0, 2 ** 31 - 1, -(2 ** 31), 2 ** 31 - 1, -2]);
  await assertMaps("arith.fptoui", ["f32", "i32"], [floats], [0, -1, 0, -(2 ** 31), 0]);
});

test("a shift's amount wraps around", () =>
  assertMaps("arith.shli", ["i32", "i32"], [[1], [33, 32, -2]], [2, 1, 2 ** 30]));

test("extrema order the zeros and keep NaNs", async () => {
  const operands = [
    [0, -0, Number.NaN, 1, -3],
    [-0, 0, 1, Number.NaN, 2],
  ];
  for (const type of ["f32", "f64"]) {
    await assertMaps("arith.maximumf", [type, type], operands, [0, 0, Number.NaN, Number.NaN, 2]);
    await assertMaps("arith.minimumf", [type, type], operands, [-0, -0, Number.NaN, Number.NaN, -3]);
  }
});

test("recursion that is too deep is an error, and leaves the model usable", async () => {
  const model = await modelOf(`func.func @main(%n: i64, %total: i64) -> i64 {
    %c0 = arith.constant 0 : i64
    %c1 = arith.constant 1 : i64
    %done = arith.cmpi eq, %n, %c0 : i64
    %result = scf.if %done -> i64 { scf.yield %total : i64 } else {
      %rest = arith.subi %n, %c1 : i64
      %more = arith.addi %total, %n : i64
      %sum = func.call @main(%rest, %more) : (i64, i64) -> i64
      scf.yield %sum : i64
    }
    return %result : i64 }`);
  await assert.rejects(model.run([-1, 0]), { name: "RuntimeError", message: "calls are nested too deeply" });
  assert.equal((await (await model.run([1000, 0]))[0].read())[0], 500500n);
});

test("a result outlives its model, even if it is one of the constants", async () => {
  const bytes = Buffer.from(Int32Array.from({ length: 1 << 20 }, (_, i) => i).buffer);
  const model = await modelOf(`func.func @main() -> tensor<1048576xi32> {
    %all = arith.constant dense<"0x${bytes.toString("hex")}"> : tensor<1048576xi32>
    return %all : tensor<1048576xi32> }`);
  const [result] = await model.run();
  model.dispose();
  assert.ok(bytes.equals(Buffer.from((await result.read()).buffer)));
});

test("a long sum keeps its accuracy, whatever the width of a vector", async () => {
  const length = 100_003;
  const model = await modelOf(`func.func @main(%x: tensor<${length}xf32>, %init: tensor<f32>) -> tensor<f32> {
    %sum = linalg.reduce { arith.addf } ins(%x : tensor<${length}xf32>) outs(%init : tensor<f32>) dimensions = [0]
    return %sum : tensor<f32> }`);
  const [result] = await model.run([{ shape: [length], data: new Float32Array(length).fill(0.1) }, 0]);
  const [sum] = await result.read();
  assert.ok(Math.abs(sum / (0.1 * length) - 1) < 2e-6, `the sum is ${sum}`);
});

test("functions and kernels take and give more values than Wasm allows", async () => {
  const all = Array.from({ length: 1010 }, (_, i) => i);
  const types = all.map(() => "i32").join();
  const names = (prefix) => all.map((i) => `%${prefix}${i}`);
  const parameters = names("x").map((name) => `${name}: i32`);
  const sums = all.map((i) => `%s${i + 1} = arith.addi %s${i}, %y${i} : i32`);
  const model = await modelOf(`func.func private @reverse(${parameters}) -> (${types}) attributes {no_inline} {
    return ${names("x").reverse()} : ${types} }
  func.func @main(${parameters}, %t: tensor<?xi32>) -> (${types}, tensor<?xi32>) {
    ${names("y")} = func.call @reverse(${names("x")}) : (${types}) -> (${types})
    %r = linalg.map ins(%t : tensor<?xi32>) outs(%t : tensor<?xi32>) (%s0: i32, %unused: i32) {
      ${sums.join("\n")}
      linalg.yield %s${all.length} : i32
    }
    return ${names("y")}, %r : ${types}, tensor<?xi32> }`);
  const results = await model.run([...all, { shape: [1], data: [7] }]);
  const firsts = await Promise.all(results.map(async (result) => (await result.read())[0]));
  assert.deepEqual(firsts, [...all.toReversed(), 7 + all.reduce((a, b) => a + b)]);
});
