import assert from "node:assert/strict";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { compile, load } from "../index.ts";
import { modelOf, testTarget } from "../testing/compiled.ts";

/** Each function takes as long as its argument says, and for -1 all but for ever. */
const SLOW = `func.func @counts(%n: i64) -> i64 {
  %c0 = arith.constant 0 : i64
  %c2 = arith.constant 2 : i64
  %r = scf.while (%i = %c0) : (i64) -> i64 {
    %more = arith.cmpi ne, %i, %n : i64
    scf.condition(%more) %i : i64
  } do { ^bb0(%i: i64):
    %next = arith.addi %i, %c2 : i64
    scf.yield %next : i64
  }
  return %r : i64
}
func.func @branches(%n: i64) -> i64 {
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %c63 = arith.constant 63 : i64
  %depth = arith.andi %n, %c63 : i64
  %done = arith.cmpi eq, %depth, %c0 : i64
  %r = scf.if %done -> i64 { scf.yield %c1 : i64 } else {
    %less = arith.subi %depth, %c1 : i64
    %a = func.call @branches(%less) : (i64) -> i64
    %b = func.call @branches(%less) : (i64) -> i64
    %sum = arith.addi %a, %b : i64
    scf.yield %sum : i64
  }
  return %r : i64
}
func.func @multiplies(%n: i64) -> i64 {
  %c0 = arith.constant 0 : index
  %mask = arith.constant 2047 : i64
  %low = arith.andi %n, %mask : i64
  %size = arith.index_cast %low : i64 to index
  %ones = tensor.splat %n[%size, %size] : tensor<?x?xi64>
  %stored = util.optimization_barrier %ones : tensor<?x?xi64>
  %product = linalg.matmul ins(%stored, %stored : tensor<?x?xi64>, tensor<?x?xi64>) outs(%ones : tensor<?x?xi64>) -> tensor<?x?xi64>
  %kept = util.optimization_barrier %product : tensor<?x?xi64>
  %r = tensor.extract %kept[%c0, %c0] : tensor<?x?xi64>
  return %r : i64
}
func.func @double(%x: tensor<?xf32>) -> tensor<?xf32> {
  %y = arith.addf %x, %x : tensor<?xf32>
  return %y : tensor<?xf32>
}`;
const double = { function: "double" };
const never = new AbortController().signal;

for (const threads of [1, 2])
  test(`a signal stops a loop, a recursion and a kernel on ${threads} threads, and the model stays usable`, async () => {
    const model = await modelOf(SLOW, { threads });
    const kept = await model.upload({ type: "f32", shape: [2], data: [1, 2] });
    const before = model.usedBytes;
    for (const [name, expected] of Object.entries({ counts: 4n, branches: 16n, multiplies: 68n })) {
      const [result] = await model.run([4], { function: name, signal: never });
      assert.equal((await result.read())[0], expected);
      result.dispose();
      await assert.rejects(model.run([-1], { function: name, signal: AbortSignal.timeout(20) }), {
        name: "TimeoutError",
      });
    }
    const [twice] = await model.run([kept], double);
    assert.deepEqual([...(await twice.read())], [2, 4]);
    twice.dispose();
    assert.equal(model.usedBytes, before);
    await assert.rejects(
      model.run([kept], { ...double, signal: AbortSignal.abort("no") }),
      (reason) => reason === "no",
    );
    model.dispose();
  });

test("calls with and without signals keep their order and their inputs, while the memory grows", async () => {
  const model = await modelOf(SLOW, { threads: 2 });
  const data = new Float32Array(5_000_000);
  const calls = [never, undefined, never].map((signal, i) =>
    model.run([{ shape: [data.length], data: data.fill(i) }], { ...double, signal }),
  );
  for (const [i, [result]] of (await Promise.all(calls)).entries())
    assert.deepEqual([...(await result.read(-1))], [2 * i]);
  const profile = await model.profile(() => model.run([{ shape: [1], data: [1] }], { ...double, signal: never }));
  assert.equal(profile[0].launches, 1);
  const endless = model.run([-1], { function: "counts", signal: never });
  setTimeout(() => model.dispose(), 10);
  await assert.rejects(endless, /disposed/);
});

test("a model may be disposed at any moment of its threads' start", async () => {
  const [size, type] = [700, "tensor<700x700xf32>"];
  const text = `func.func @main(%a: ${type}) -> ${type} {
    %r = linalg.matmul ins(%a, %a : ${type}, ${type}) outs(%a : ${type}) -> ${type}
    return %r : ${type}
  }`;
  const bytes = await compile(text, { target: testTarget });
  const ones = { shape: [size, size], data: new Float32Array(size * size).fill(1) };
  for (let wait = 0; wait < 40; wait += 2) {
    using model = await load(bytes, { threads: 2, allowNative: true });
    const [product] = await model.run([ones]);
    assert.equal((await product.read())[0], size + 1);
    await sleep(wait);
  }
});
