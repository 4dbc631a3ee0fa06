import assert from "node:assert/strict";
import { test } from "node:test";
import { assertCompiles, assertFails, mainOf, modelOf, textAfter } from "../../testing/compiled.ts";

async function outcomeOf(body) {
  const model = await modelOf(`util.func public @main() {\n${body}\nutil.return }`, { fileName: "t.mlir" });
  return model.run().then(
    () => "passed",
    (error) => error.message,
  );
}

const expecting = (kind, type, actual, expected, tolerances = "") =>
  outcomeOf(`%a = arith.constant dense<${actual}> : tensor<${type}>
    check.expect_${kind}_const(%a, dense<${expected}> : tensor<${type}>${tolerances}) : tensor<${type}>`);

test("a failure names its place and the first values that differ", async () => {
  assert.match(
    await expecting("eq", "2x2xi8", "[[1, -2], [3, 4]]", "[[1, 5], [6, 4]]"),
    /^t.mlir:3:5: expectation failed.* \(-2 must equal 5\)/,
  );
  assert.match(await expecting("almost_eq", "3xf16", "[1.0, 2.5, 7.0]", "1.0"), /not close .* \(2.5 must equal 1\)/);
  assert.match(await expecting("eq", "i1", "true", "false"), /\(1 must equal 0\)/);
});

test("floats agree within the tolerances, and NaN equals NaN", async () => {
  const special = "[0x7FC00000, 0x7F800000, 100.0]";
  for (const kind of ["eq", "almost_eq"]) assert.equal(await expecting(kind, "3xf32", special, special), "passed");
  for (const [actual, expected, tolerances, passes] of [
    ["100.5", "100.0", "", false],
    ["100.5", "100.0", ", atol 0.5", true],
    ["100.5", "100.0", ", atol 0.0, rtol 0.01", true],
    ["1.0", "0x7F800000", ", rtol 0.01", false],
    ["0x7FC00000", "1.0", ", atol 9.0", false],
  ])
    assert.equal(
      (await expecting("almost_eq", "2xf32", actual, expected, tolerances)) === "passed",
      passes,
      `${actual} ${expected}${tolerances}`,
    );
});

test("expectations of truth", async () => {
  const values = "%x = util.unfoldable_constant 2 : i32\n%t = util.unfoldable_constant dense<[1, 0]> : tensor<2xi32>\n";
  assert.equal(await outcomeOf(`${values}check.expect_true(%x) : i32`), "passed");
  assert.match(await outcomeOf(`${values}check.expect_false(%x) : i32`), /is not false/);
  assert.match(await outcomeOf(`${values}check.expect_all_true(%t) : tensor<2xi32>`), /is not true/);
});

test("tensors of different shapes do not agree", async () =>
  assert.match(
    await outcomeOf(`%a = flow.tensor.dynamic_constant dense<1> : tensor<2x3xui8> -> tensor<?x?xui8>
      %b = flow.tensor.dynamic_constant dense<1> : tensor<3x2xui8> -> tensor<?x?xui8>
      check.expect_eq(%a, %b) : tensor<?x?xui8>`),
    /shapes disagree at dimension 0/,
  ));

test("nothing is computed through a barrier while compiling", async () => {
  const text = mainOf(
    "",
    "tensor<2xi32>",
    `%c = flow.tensor.constant dense<[3, 4]> : tensor<2xi32>
    %a = util.optimization_barrier %c : tensor<2xi32>
    %r = arith.muli %a, %a : tensor<2xi32>`,
  );
  assert.match(textAfter(text, "constants"), /arith.muli .* : i32/);
  await assertCompiles(text);
});

test("a tied shape is checked", async () => {
  const text = mainOf(
    "%a: tensor<?xf32>",
    "tensor<?xf32>",
    "%n = index.constant 3\n%r = flow.tensor.tie_shape %a : tensor<?xf32>{%n}",
  );
  await assertCompiles(text, [[3]]);
  await assertFails(text, [4], /tied to it disagree/);
});

test("a short lone sum is rounded as the program says", async () =>
  assert.equal(
    await outcomeOf(`%a = util.unfoldable_constant dense<[16777216.0${", 1.0".repeat(63)}]> : tensor<64xf32>
      %zero = arith.constant dense<0.0> : tensor<f32>
      %sum = linalg.reduce { arith.addf } ins(%a : tensor<64xf32>) outs(%zero : tensor<f32>) dimensions = [0]
      check.expect_eq_const(%sum, dense<16777216.0> : tensor<f32>) : tensor<f32>`),
    "passed",
  ));
