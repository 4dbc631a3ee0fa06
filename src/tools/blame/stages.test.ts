import assert from "node:assert/strict";
import { test } from "node:test";
import { wasmTarget } from "../../compiler/targets/wasm/wasm.ts";
import { arith, Builder, createContext, type Operation, parse } from "../../index.ts";
import { firstCounterexample } from "../values/compare.ts";
import { formatStageFault } from "./format-stages.ts";
import { type VerifyOptions, verifyCompilation } from "./stages.ts";

const PROGRAM = `func.func @main(%a: tensor<?x4xf32>, %w: tensor<4x3xf32>, %n: i64, %h: tensor<?xf16>)
    -> (tensor<?x3xf32>, i1, tensor<?xf16>) {
  %c0 = arith.constant 0 : index
  %zero = arith.constant 0.0 : f32
  %five = arith.constant 5 : i64
  %rows = tensor.dim %a, %c0 : tensor<?x4xf32>
  %empty = tensor.empty(%rows) : tensor<?x3xf32>
  %init = linalg.fill ins(%zero : f32) outs(%empty : tensor<?x3xf32>) -> tensor<?x3xf32>
  %product = linalg.matmul ins(%a, %w : tensor<?x4xf32>, tensor<4x3xf32>) outs(%init : tensor<?x3xf32>) -> tensor<?x3xf32>
  %square = arith.mulf %product, %product : tensor<?x3xf32>
  %less = arith.subf %square, %product : tensor<?x3xf32>
  %small = arith.cmpi slt, %n, %five : i64
  %double = arith.addf %h, %h : tensor<?xf16>
  return %less, %small, %double : tensor<?x3xf32>, i1, tensor<?xf16>
}`;

const verified = (options: VerifyOptions = {}) =>
  verifyCompilation(createContext(), parse(PROGRAM), { values: { samples: 6 }, ...options });

function swapSubtractions(root: Operation) {
  root.walk((op) => {
    const { lhs, rhs } = arith.SubF.match(op) ?? {};
    if (lhs) op.replaceWith([Builder.before(op).create(arith.SubF, { lhs: rhs, rhs: lhs })]);
  });
}

function faultIn(result) {
  const { headline, details } = formatStageFault(result, firstCounterexample(result.reports.at(-1).comparisons));
  return `${headline}\n\n${details}`;
}

test("every stage and the code agree with the source, also on the inputs that demotion accepts", async () => {
  for (const demoteI64 of [false, true]) {
    const { reports, image } = await verified({ demoteI64 });
    assert.equal(reports.at(-1).stage, "code");
    assert.deepEqual(
      [...new Set(reports.flatMap(({ comparisons }) => comparisons.map(({ outcome }) => outcome)))],
      ["agree"],
    );
    assert.ok(image);
  }
});

test("the first wrong stage is named, before and after planning", async () => {
  for (const stage of ["fuse", "legalize"]) {
    const afterPass = ({ name }, module) => name === stage && swapSubtractions(module);
    const result = await verified({ instrumentations: [{ afterPass }] });
    assert.match(
      faultIn(result),
      new RegExp(`^the stage '${stage}' changed what @main does\n\n@main: result #0 differs`),
    );
    assert.match(faultIn(result), /decision: none/);
    assert.equal(result.image, undefined);
  }
});

test("the first kernel whose code is wrong is named", async () => {
  const emit = (linker) => {
    linker.kernels.forEach(swapSubtractions);
    return wasmTarget.emit(linker);
  };
  const result = await verified({ target: { ...wasmTarget, emit } });
  assert.match(
    faultIn(result),
    /^the compiled code of the kernel @\w+ disagrees.*from <input>:\d+:\d+\): its buffer %arg\d+ differs/s,
  );
});
