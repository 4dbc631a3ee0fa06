import assert from "node:assert/strict";
import { test } from "node:test";
import { parse } from "../api/ir.ts";
import { poison } from "../ir/data.ts";
import { assertRoundTrips, errorOf, interpretMain, optimized } from "../testing/ir.ts";
import { print } from "./print.ts";

const inFunction = (
  line,
  op = "func",
) => `${op}.func @main(%arg0: memref<4xf32>, %arg1: index, %arg2: vector<4xf32>, %arg3: tensor<4xf32>, %arg4: i8) {
  ${line}
  ${op}.return
}`;

/** Each line as LLVM 24 writes it, and as MLIR 22 does. */
const LINES = [
  ["memref.alloc() alignment = 64 : memref<f32>", "memref.alloc() {alignment = 64 : i64} : memref<f32>"],
  [
    "memref.load %arg0[%arg1] alignment(8) nontemporal(true) : memref<4xf32>",
    "{alignment = 8 : i64, nontemporal = true}",
  ],
  [
    "vector.extract_strided_slice %arg2 offsets = [1], sizes = [2], strides = [1] : vector<4xf32> to vector<2xf32>",
    "{offsets = [1], sizes = [2], strides = [1]}",
  ],
  [
    "linalg.elementwise <exp> ins(%arg3 : tensor<4xf32>) outs(%arg3 : tensor<4xf32>) -> tensor<4xf32>",
    "kind=#linalg.elementwise_kind<exp>",
  ],
  ["bufferization.alloc_tensor() <{memory_space = 1 : i64}> : tensor<4xf32>", "() {memory_space = 1 : i64} :"],
  ["arith.extui %arg4 nneg : i8 to i32", "arith.extui %arg4 {arith.nneg} : i8 to i32"],
  [`arith.constant dense<"0x${"0100".repeat(52)}"> : tensor<104xi1>`, `"0x${"55".repeat(13)}"`],
];

test("24's text prints as 22's, unless the file is one for IREE", () => {
  for (const [newer, older] of LINES) {
    assert.ok(optimized(inFunction(newer), "").includes(older), older);
    assert.ok(optimized(inFunction(newer, "util"), "").includes(newer), newer);
  }
});

const SAMPLE = `#shifted = affine_map<(d0)[s0] -> (d0 floordiv 2 + s0 * 3 - 1)>
func.func @main(%arg0: memref<4xf8E4M3FN, strided<[2], offset: ?>>, %arg1: index, %arg2: i8, %arg3: f32) attributes {maps = [affine_map<(d0, d1) -> (d1, d0)>, affine_map<(d0, d1) -> (d1)>, affine_set<(d0) : (d0 - 2 >= 0, d0 == 0)>]} {
  %0 = affine.apply #shifted(%arg1)[%arg1]
  %1 = memref.load %arg0[%0] alignment(8) invariant(true) : memref<4xf8E4M3FN, strided<[2], offset: ?>>
  %2 = arith.extui %arg2 nneg : i8 to i32
  %3 = arith.addf %arg3, %arg3 to_nearest_even fastmath<fast> : f32
  %cst = arith.constant dense<[true, false, true, true, false, false, false, false, true]> : tensor<9xi1>
  return
}`;

/** `SAMPLE`, through `iree-opt --strip-debuginfo --emit-bytecode`. */
const SAMPLE_BYTECODE = `
TUzvUg1NTElSMjQuMC4wZ2l0AAE/CwMHAwMHBwMDCQ0REQEDFwMFBxsFAx8HAyMJBycrLwNHIxUBIQcTCxcTEzcLMwtLDw8HDxcJA1kBFQcHFw
cLCw8THw8CFgIfAwMFBwUZAQcJCw0vEwMBLxUDAzEDAQUHAQEFBwEBAAENETMA//////////8DCQUbLw8DAwcHDQEBBQkJAwEFDQUDERMhEQsB
DxENASUPBQ0BI2FyaXRoLmZhc3RtYXRoPGZhc3Q+AAMLFQMRBxExAUEBCQECAhsDJQsFCQUBCQMBAQIEBJEFAVABAQcEgQMBBQNRAQMDBwRrAx
MbCQkBEQUAB0YBBQMBBQMDCUYBBwMHBQEJC0YBCQMNAwUNRgELAwMFBwcPQgENAw8FAAEGAwEFAQDPHQsLEwsNCw0PDw0PDwsRYnVpbHRpbgBm
dW5jAGFmZmluZQBtZW1yZWYAYXJpdGgAbW9kdWxlAHJldHVybgBhcHBseQBsb2FkAGV4dHVpAGFkZGYAY29uc3RhbnQAbWFwcwBtYWluAAg1Dw
cBAQEPAQ8BARMBAQMVBy8zAQM3BUM7Ax8=`;

test("24's bytecode reads as its text does", () => {
  assert.equal(print(parse(Buffer.from(SAMPLE_BYTECODE, "base64"))), optimized(SAMPLE, ""));
});

const applying = (line, from, to) => `func.func @main(%arg0: ${from}) -> ${to} {
  %0 = ${line}
  return %0 : ${to}
}`;

test("the newer ops and flags have their meaning", () => {
  const cases = [
    ["arith.convertf %arg0 : f16 to bf16", "f16", "bf16", 1 + 2 ** -10, 1],
    ["arith.convertf %arg0 upward : f16 to bf16", "f16", "bf16", 1 + 2 ** -10, 1 + 2 ** -7],
    ["arith.flush_denormals %arg0 : f16", "f16", "f16", -(2 ** -15), -0],
    ["arith.flush_denormals %arg0 : f16", "f16", "f16", 2 ** -14, 2 ** -14],
    ["arith.extui %arg0 {arith.nneg} : i8 to i32", "i8", "i32", -1n, poison],
  ];
  for (const [line, from, to, input, expected] of cases) {
    assertRoundTrips(applying(line, from, to));
    assert.deepEqual(interpretMain(applying(line, from, to), input), [expected]);
  }
});

test("what would change an op's meaning is refused", () => {
  assert.match(errorOf(applying("arith.addf %arg0, %arg0 upward : f32", "f32", "f32")), /rounding mode/);
  const generic = `"arith.addf"(%arg0, %arg0) <{roundingmode = 2 : i32}> : (f32, f32) -> f32`;
  assert.match(errorOf(applying(generic, "f32", "f32")), /rounding mode/);
});
