import assert from "node:assert/strict";
import { test } from "node:test";
import { parse } from "../../api/ir.ts";
import { poison, ShapedData, symbolIn } from "../../dialects/kit.ts";
import { mainOf } from "../../testing/compiled.ts";
import { Observer } from "../values/observe.ts";
import { subnormalsUnknown } from "./subnormals.ts";

const T = "tensor<3xf32>";

test("only the subnormal results of arithmetic and of a softmax are unknown", () => {
  for (const op of [`math.exp %x : ${T}`, `linalg.softmax dimension(0) ins(%x : ${T}) outs(%x : ${T}) -> ${T}`]) {
    const main = symbolIn(parse(mainOf(`%x: ${T}`, T, `%r = ${op}`)), "main");
    const { values } = new Observer(main, [subnormalsUnknown]).observe([new ShapedData([3], [0, -95, -200])], 0, 1000);
    assert.deepEqual(values[0].value.elements, [1, poison, 0]);
  }
});
