import assert from "node:assert/strict";
import { test } from "node:test";
import { assertRoundTrips, errorOf, interpretMain } from "../../testing/ir.ts";
import { ShapedData } from "../kit.ts";

const combining = (first, line, type) => `{
  ^bb0(%arg${first}: f32, %arg${first + 1}: f32):
    %1 = ${line} %arg${first}, %arg${first + 1} : f32
    tm_tensor.yield %1 : ${type}
  }`;

/** A function that applies one op to its arguments. */
function program(head, ins, outs, region) {
  const names = [...ins, ...outs].map((_, i) => `%arg${i}`);
  const group = (word, types, start) =>
    types.length > 0 ? ` ${word}(${names.slice(start, start + types.length).join(", ")} : ${types.join(", ")})` : "";
  const results = outs.length > 1 ? outs.map((_, i) => `%0#${i}`).join(", ") : "%0";
  const body = region ? ` ${combining(names.length, ...region)}` : "";
  return `func.func @main(${[...ins, ...outs].map((type, i) => `${names[i]}: ${type}`).join(", ")}) -> ${outs.length > 1 ? `(${outs.join(", ")})` : outs[0]} {
    %0${outs.length > 1 ? `:${outs.length}` : ""} = tm_tensor.${head}${group("ins", ins, 0)}${group("outs", outs, ins.length)}${body} -> ${outs.join(", ")}
    return ${results} : ${outs.join(", ")}
  }`;
}

function run(text, ...args) {
  assertRoundTrips(text);
  return interpretMain(text, ...args.map(([shape, elements]) => new ShapedData(shape, elements))).map(
    ({ elements }) => elements,
  );
}

const SUBTRACT = ["arith.subf", "f32"];
const GREATER = ["arith.cmpf ogt,", "i1"];
const scan = (dimension, inclusive) =>
  program(
    `scan dimension(${dimension}) inclusive(${inclusive})`,
    ["tensor<3xf32>"],
    ["tensor<3xf32>", "tensor<f32>"],
    SUBTRACT,
  );

test("scan includes or leaves out each element", () => {
  const args = [
    [[3], [1, 2, 4]],
    [[3], [0, 0, 0]],
    [[], [10]],
  ];
  assert.deepEqual(run(scan(0, true), ...args), [[1, -1, -5], [-5]]);
  assert.deepEqual(run(scan(0, false), ...args), [[10, 9, 7], [7]]);
  assert.match(errorOf(scan(1, true)), /dimension must be within \[0, 1\)/);
});

test("scatter combines rows at their indices, which must be in range", () => {
  const head = "scatter {dimension_map = array<i64: 0>} unique_indices(false)";
  const text = program(head, ["tensor<2x2xf32>", "tensor<2x1xi32>"], ["tensor<2x2xf32>"], SUBTRACT);
  const scatter = (indices) =>
    run(
      text,
      [
        [2, 2],
        [1, 2, 30, 40],
      ],
      [[2, 1], indices],
      [
        [2, 2],
        [5, 5, 5, 5],
      ],
    );
  assert.deepEqual(scatter([1n, 1n]), [[5, 5, 34, 43]]);
  assert.throws(() => scatter([0n, 2n]), /out of bounds/);
});

test("sort orders each line", () => {
  const text = program("sort dimension(0)", [], ["tensor<3x2xf32>"], GREATER);
  assert.deepEqual(
    run(text, [
      [3, 2],
      [1, 6, 3, 4, 2, 5],
    ]),
    [[3, 6, 2, 5, 1, 4]],
  );
});

test("topk prefers the earlier of equal values", () => {
  const text = program("topk dimension(0)", ["tensor<4xf32>"], ["tensor<2xf32>", "tensor<2xi32>"], GREATER);
  assert.deepEqual(run(text, [[4], [3, 7, 3, 1]], [[2], [-99, -99]], [[2], [0n, 0n]]), [
    [7, 3],
    [1n, 0n],
  ]);
});

test("attention averages the values that its mask shows", () => {
  const [query, key, mask] = ["tensor<1x2x1xf32>", "tensor<1x3x1xf32>", "tensor<1x2x3xi1>"];
  const zeros = [
    [1, 2, 1],
    [0, 0],
  ];
  const values = [
    [1, 3, 1],
    [2, 4, 100],
  ];
  const shown = [
    [1, 2, 3],
    [-1n, -1n, 0n, 0n, 0n, 0n],
  ];
  assert.deepEqual(run(program("attention", [query, key, key, mask], [query]), zeros, values, values, shown, zeros), [
    [3, 0],
  ]);
});
