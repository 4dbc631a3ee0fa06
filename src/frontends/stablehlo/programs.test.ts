import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { compileAndLoad, DiagnosticError, dialectsFor, parse, print } from "../../index.ts";
import { modelOf, textAfter } from "../../testing/compiled.ts";
import { assertGives, assertTensor, tensorFrom } from "../../testing/examples.ts";
import { applying, programOf } from "../../testing/stablehlo.ts";

const dialects = await dialectsFor("chlo.erf");
const run = async (text, ...inputs) => (await modelOf(text)).run(inputs.map(tensorFrom));

test("loops, branches, tuples and composites", () =>
  assertGives(
    `func.func @main(%x: tensor<?xf32>, %n: tensor<i32>) -> tensor<?xf32> {
      %one = stablehlo.constant dense<1> : tensor<i32>
      %pair = stablehlo.tuple %x, %n : tuple<tensor<?xf32>, tensor<i32>>
      %r:2 = stablehlo.while(%state = %pair, %step = %x) : tuple<tensor<?xf32>, tensor<i32>>, tensor<?xf32> cond {
        %left = stablehlo.get_tuple_element %state[1] : (tuple<tensor<?xf32>, tensor<i32>>) -> tensor<i32>
        %more = stablehlo.compare GE, %left, %one : (tensor<i32>, tensor<i32>) -> tensor<i1>
        stablehlo.return %more : tensor<i1>
      } do {
        %sum = stablehlo.get_tuple_element %state[0] : (tuple<tensor<?xf32>, tensor<i32>>) -> tensor<?xf32>
        %left = stablehlo.get_tuple_element %state[1] : (tuple<tensor<?xf32>, tensor<i32>>) -> tensor<i32>
        %less = stablehlo.subtract %left, %one : tensor<i32>
        %next = "stablehlo.case"(%less) ({
          stablehlo.return %sum : tensor<?xf32>
        }, {
          %added = stablehlo.composite "my.add" %sum, %step {decomposition = @add} : (tensor<?xf32>, tensor<?xf32>) -> tensor<?xf32>
          stablehlo.return %added : tensor<?xf32>
        }) : (tensor<i32>) -> tensor<?xf32>
        %both = stablehlo.tuple %next, %less : tuple<tensor<?xf32>, tensor<i32>>
        stablehlo.return %both, %step : tuple<tensor<?xf32>, tensor<i32>>, tensor<?xf32>
      }
      %y = stablehlo.get_tuple_element %r#0[0] : (tuple<tensor<?xf32>, tensor<i32>>) -> tensor<?xf32>
      return %y : tensor<?xf32>
    }
    func.func private @add(%a: tensor<?xf32>, %b: tensor<?xf32>) -> tensor<?xf32> {
      %negated = arith.negf %b : tensor<?xf32>
      %sum = stablehlo.subtract %a, %negated : tensor<?xf32>
      return %sum : tensor<?xf32>
    }`,
    ["2xf32=1 2", "i32=4"],
    ["2xf32=4 8"],
  ));

test("a region may branch, call, and use values from outside", () =>
  assertGives(
    `func.func @main(%x: tensor<3xi8>, %limit: tensor<i8>) -> tensor<3xi8> {
      %r = "stablehlo.map"(%x) ({ ^bb0(%a: tensor<i8>):
        %big = stablehlo.compare GT, %a, %limit : (tensor<i8>, tensor<i8>) -> tensor<i1>
        %b = "stablehlo.if"(%big) ({ stablehlo.return %limit : tensor<i8> }, {
          %c = func.call @negated(%a) : (tensor<i8>) -> tensor<i8>
          stablehlo.return %c : tensor<i8>
        }) : (tensor<i1>) -> tensor<i8>
        stablehlo.return %b : tensor<i8>
      }) {dimensions = array<i64: 0>} : (tensor<3xi8>) -> tensor<3xi8>
      return %r : tensor<3xi8>
    }
    func.func @negated(%a: tensor<i8>) -> tensor<i8> {
      %r = stablehlo.negate %a : tensor<i8>
      return %r : tensor<i8>
    }`,
    ["3xi8=1 9 2", "i8=5"],
    ["3xi8=-1 5 -2"],
  ));

test("callers pass the tensors of a tuple one by one, and no tokens", async () => {
  const type = "tuple<tensor<i8>, tuple<tensor<f32>, !stablehlo.token>>";
  const results = await run(
    `func.func @main(%t: ${type}) -> ${type} {
      %same = stablehlo.optimization_barrier %t : ${type}
      return %same : ${type}
    }`,
    "i8=1",
    "f32=2",
  );
  assert.deepEqual(await Promise.all(results.map(async (each) => (await each.read())[0])), [1, 2]);
});

test("quantized values round after each op", () => {
  const type = "tensor<3x!quant.uniform<i8:f32, 0.5:-2>>";
  return assertGives(
    `func.func @main(%x: tensor<3xf32>) -> tensor<3xf32> {
      %q = stablehlo.uniform_quantize %x : (tensor<3xf32>) -> ${type}
      %c = stablehlo.constant() <{value = dense<1> : tensor<3xi8>}> : () -> ${type}
      %p = stablehlo.multiply %q, %c : ${type}
      %y = stablehlo.uniform_dequantize %p : (${type}) -> tensor<3xf32>
      return %y : tensor<3xf32>
    }`,
    ["3xf32=0.9 -3.1 60"],
    ["3xf32=1.5 -4.5 64.5"],
  );
});

test("rng draws other numbers in each call", async () => {
  const inputs = ["f32=2", "f32=3", "1xi32=2000"];
  const model = await modelOf(programOf("rng %0, %1, %2, distribution = UNIFORM", inputs, ["2000xf32"]));
  const draw = async () => (await model.run(inputs.map(tensorFrom)))[0].read();
  const first = Array.from(await draw(), Number);
  assert.notDeepEqual(Array.from(await draw(), Number), first);
  assert.ok(first.every((x) => x >= 2 && x < 3));
  assert.ok(Math.abs(first.reduce((a, b) => a + b) / first.length - 2.5) < 0.03);
});

test("a running total is one pass, not a window at each element", () => {
  const text = `func.func @main(%line: tensor<1000xf32>) -> tensor<1000xf32> {
    %zero = stablehlo.constant dense<0.0> : tensor<f32>
    %r = "stablehlo.reduce_window"(%line, %zero) (${applying("add", "f32")})
      {window_dimensions = array<i64: 1000>, padding = dense<[[999, 0]]> : tensor<1x2xi64>}
      : (tensor<1000xf32>, tensor<f32>) -> tensor<1000xf32>
    return %r : tensor<1000xf32>
  }`;
  assert.doesNotMatch(textAfter(text, "input", { dialects }), /reduction/);
});

test("checks fail when they should, with their own words", async () => {
  const checking = (call) => `func.func @main(%a: tensor<2xf32>, %b: tensor<2xf32>, %c: tensor<i1>) {
    stablehlo.custom_call ${call} -> ()
    return
  }`;
  const close = checking("@check.expect_close(%a, %b) : (tensor<2xf32>, tensor<2xf32>)");
  await run(close, "2xf32=1 nan", "2xf32=1.0000002 nan", "i1=0");
  await assert.rejects(run(close, "2xf32=1 2", "2xf32=1 2.00001", "i1=0"), /not close to the expected/);
  const assertion = checking('@shape_assertion(%c) {error_message = "b must be even"} : (tensor<i1>)');
  await assert.rejects(run(assertion, "2xf32=0", "2xf32=0", "i1=0"), /b must be even/);
});

test("what cannot be compiled is refused at its op, by name", async () => {
  for (const [op, message] of [
    ["custom_call @lapack_sgesdd_ffi(%0)", /the custom call 'lapack_sgesdd_ffi' is not one/],
    ["custom_call @constructor(%0)", /the custom call 'constructor' is not one/],
    ["all_reduce {replica_groups = dense<[[0, 1]]> : tensor<1x2xi64>}", /needs other processes/],
  ] as const)
    await assert.rejects(modelOf(programOf(op, ["2xf32"], ["2xf32"])), (error) => {
      assert.ok(error instanceof DiagnosticError);
      assert.match(error.message, message);
      assert.match(String(error.diagnostic.op?.name), /^stablehlo/);
      return true;
    });
});

test("the verifier refuses what the specification does", () => {
  // biome-ignore format: a table
  for (const [op, inputs, result, message] of [
    ["add", ["2xf32", "3xf32"], "2xf32", /same shape/],
    ["abs", ["2xcomplex<f32>"], "2xcomplex<f32>", /'tensor<2xf32>' are incompatible/],
    ["broadcast_in_dim %0, dims = [2]", ["2xf32"], "2x2xf32", /in the range \[0, 2\)/],
    ["slice %0 [1:4]", ["3xf32"], "3xf32", /outside the shape/],
    ["transpose %0, dims = [0, 0]", ["2x2xf32"], "2x2xf32", /permutation/],
    ["dot", ["2x3xf32", "2xf32"], "2xf32", /same sizes/],
    ["gather {slice_sizes = array<i64: 1>, dimension_numbers = #stablehlo.gather<start_index_map = [0]>}", ["2xf32", "1xi32"], "f32", /window/],
    [`sort (${applying("add", "f32")})`, ["2xf32"], "2xf32", /results of the comparator/],
    ["fft %0, type = RFFT, length = [4]", ["4xf32"], "4xcomplex<f32>", /incompatible/],
  ] as const)
    assert.throws(() => parse(programOf(op, inputs, [result]), { dialects }), message);
});

const saved = new Uint8Array(readFileSync("examples/jax/spectrum.jax"));

test("a function that JAX saved runs at any size that it allows", async () => {
  const model = await compileAndLoad(saved, { threads: 1 });
  const [power, peak] = await model.run([tensorFrom("2x4xf32=1 2 3 4 1 0 1 0")]);
  assertTensor(await power.toData(), "2x3xf32=10 2.828427 2 2 0 2");
  assertTensor(await peak.toData(), "2x1xi32=0 0");
  await assert.rejects(model.run([tensorFrom("0x4xf32")]), /Expected value >= 1 for dimension variable 'b'/);
});

test("portable bytecode reads as StableHLO, and a damaged file gets a message", async () => {
  const options = { dialects: await dialectsFor(saved) };
  assert.match(print(parse(saved, options)), /stablehlo\.fft %\w+, type = +RFFT, length = \[4\]/);
  for (let at = 0; at < saved.length; at += 11)
    try {
      parse(saved.with(at, saved[at] ^ 0x15), options);
    } catch (error) {
      assert.ok(error instanceof DiagnosticError, `byte ${at}: ${error}`);
    }
});
