// Small files under the names that the manual's commands give to a reader's own.
import { compile, encodeNpy } from "../../index.ts";
import { onnxModel } from "../onnx.ts";

type Files = Record<string, string | Uint8Array>;

const DOUBLE = `func.func @main(%x: tensor<?x?xf32>) -> tensor<?x?xf32> {
  %y = arith.addf %x, %x : tensor<?x?xf32>
  return %y : tensor<?x?xf32>
}`;

const MASK = `func.func @main(%x: tensor<2x2xf32>, %mask: tensor<2x2xf32>) -> tensor<2x2xf32> {
  %y = arith.mulf %x, %mask : tensor<2x2xf32>
  return %y : tensor<2x2xf32>
}`;

const SCALARS = `func.func @main(%x: i32) -> i32 {
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %a = arith.addi %x, %zero : i32
  %b = arith.addi %a, %one : i32
  %c = arith.addi %b, %one : i32
  return %c : i32
}`;

const TESTS = `func.func @adds() {
  %x = util.unfoldable_constant dense<1.0> : tensor<f32>
  %y = arith.addf %x, %x : tensor<f32>
  check.expect_almost_eq_const(%y, dense<2.0> : tensor<f32>) : tensor<f32>
  return
}

func.func @scales() {
  %x = util.unfoldable_constant dense<1.0> : tensor<f32>
  %by = arith.constant dense<2.5> : tensor<f32>
  %y = arith.mulf %x, %by : tensor<f32>
  check.expect_almost_eq_const(%y, dense<2.0> : tensor<f32>) : tensor<f32>
  return
}`;

const POISON = `func.func @main(%x: i32) -> i32 {
  %poison = ub.poison : i32
  %y = arith.addi %x, %poison : i32
  return %y : i32
}`;

const SQUARE = `func.func @f(%x: i8) -> i8 {
  %0 = arith.muli %x, %x : i8
  %1 = arith.muli %x, %x : i8
  %2 = arith.subi %0, %1 : i8
  return %2 : i8
}`;

const MATRIX = Buffer.concat(encodeNpy({ type: "f32", shape: [2, 2], data: new Float32Array([1, 0, 0, 1]) }));

const relu = (type: string): Uint8Array => onnxModel({ inputs: { x: type }, nodes: ["y = Relu(x)"] });

const EVERY_PAGE: Files = {
  "input.mlir": SCALARS,
  "model.mlir": DOUBLE,
  "model.onnx": relu("float32[2,2]"),
  "resnet-18.onnx": relu("float32[1,3,224,224]"),
  "x.npy": MATRIX,
};

const BY_PAGE: Record<string, () => Promise<Files>> = {
  "docs/compile.md": async () => ({ "tests.vmfb": await compile(TESTS, { fileName: "tests.mlir" }) }),
  "docs/debugging.md": async () => ({ "square.mlir": SQUARE }),
  "docs/reduce.md": async () => ({ "big.mlir": POISON }),
  "docs/run.md": async () => ({ "model.vmfb": await compile(MASK), "mask.npy": MATRIX }),
};

export async function standIns(page: string): Promise<Files> {
  return { ...EVERY_PAGE, ...(await BY_PAGE[page]?.()) };
}
