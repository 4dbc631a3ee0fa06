import { FLOAT32, INT32, limitsOf, UINT8 } from "../../../builder/element-types.ts";
import type { Indices } from "../../../builder/nest.ts";
import { Reducer } from "../../../builder/ops/reduction.ts";
import { refuse } from "../../../builder/refusal.ts";
import type { ScalarExpr } from "../../../builder/scalar.ts";
import type { TensorExpr, TensorProgram } from "../../../builder/tensor.ts";
import { requireShape } from "../../../builder/views.ts";
import * as arith from "../../../dialects/arith/ops.ts";
import { range } from "../../../dialects/kit.ts";
import type { Node, Operators } from "../node.ts";
import { convolution, withBias } from "./convolution.ts";
import { matmul } from "./matmul.ts";

/** Gives a scale or a zero point for an element's indices. */
export type Parameter = (i: Indices) => ScalarExpr;

export type Quantized = readonly [integers: TensorExpr, scale: TensorExpr, zeroPoint?: TensorExpr];

/** One value for all of `x`, one for each index along `axis`, or one for each block of indices along it. */
export function parameterOf(values: TensorExpr, x: TensorExpr, axis: number, blockSize = 0): Parameter {
  if (values.count.is(1)) return (): ScalarExpr => values.item();
  const dim = x.axis(axis);
  if (blockSize > 0) requireShape(values, x.shape.with(dim, x.shape[dim].ceilDiv(blockSize)));
  else x.program.broadcasts.requireInto(values.shape, [x.shape[dim]]);
  return (i): ScalarExpr =>
    blockSize > 0 ? values.at(i.with(dim, i[dim].div(blockSize))) : values.atBroadcast([i[dim]]);
}

/** A parameter of a matrix product: one value, one for each row or column, or any shape that broadcasts. */
export function matrixParameter(values: TensorExpr, x: TensorExpr, axis: -2 | -1): Parameter {
  return values.rank > 1 ? (i): ScalarExpr => values.atBroadcast(i) : parameterOf(values, x, axis);
}

/** A narrow integer as an int32. The compiler keeps weights packed only if they are read through a zero extension. */
export function widened(x: ScalarExpr): ScalarExpr {
  const { kind, mlir } = x.type;
  if (kind !== "signed" || mlir.width >= 8) return x.to(INT32);
  const sign = 1 << (mlir.width - 1);
  return x.applyAs(INT32, arith.ExtUI).xor(sign).sub(sign);
}

export function centered(x: TensorExpr, zeroPoint: Parameter | undefined): TensorExpr {
  if (x.type.kind === "float") refuse(`it needs integers, not ${x.type.name}`);
  return x.map((element, i) => widened(element).sub(zeroPoint ? widened(zeroPoint(i)) : 0));
}

/** Rounds to even, adds the zero point and saturates. */
export function quantized(scaled: ScalarExpr, zeroPoint: ScalarExpr): ScalarExpr {
  const [low, high] = limitsOf(zeroPoint.type).map(Number);
  return scaled.round().add(zeroPoint.to(scaled.type)).clamp(low, high).to(zeroPoint.type);
}

function linearParameters(node: Node, x: TensorExpr): [scale: Parameter, zeroPoint: Parameter | undefined] {
  const read = (values: TensorExpr): Parameter =>
    parameterOf(values, x, node.int("axis", 1), node.int("block_size", 0));
  const zeroPoints = node.optional(2);
  return [read(node.input(1)), zeroPoints && read(zeroPoints)];
}

function quantizeLinear(node: Node, g: TensorProgram): TensorExpr {
  const [x, { type: scaleType }] = node.inputs(2);
  const [scale, zeroPoint] = linearParameters(node, x);
  const precision = node.elementType("precision", scaleType.kind === "float" ? scaleType : FLOAT32);
  const zero = g.number(0, node.elementType("output_dtype", UINT8));
  return x.map((element, i) =>
    quantized(element.to(precision).div(scale(i).to(precision)).widened(), zeroPoint?.(i) ?? zero),
  );
}

function dequantizeLinear(node: Node): TensorExpr {
  const x = node.input();
  const [scale, zeroPoint] = linearParameters(node, x);
  const type = node.elementType("output_dtype", node.input(1).type);
  return centered(x, zeroPoint).map((element, i) => element.to(FLOAT32).mul(scale(i).to(FLOAT32)).to(type));
}

/** `x` as bytes that span its range and 0, and then their scale and their zero point. */
export function dynamicallyQuantized(x: TensorExpr): Quantized {
  const { program: g } = x;
  const over = new Reducer(x, range(x.rank));
  const [low, high] = [over.fold(0, "min").item(), over.fold(0, "max").item()];
  const scale = high.eq(low).select(1, high.sub(low).div(255));
  const zeroPoint = quantized(low.neg().div(scale), g.number(0, UINT8));
  return [x.map((element) => quantized(element.div(scale), zeroPoint)), g.single(scale), g.single(zeroPoint)];
}

export function integerMatmul(
  a: TensorExpr,
  aZero: TensorExpr | undefined,
  b: TensorExpr,
  bZero: TensorExpr | undefined,
): TensorExpr {
  return matmul(
    centered(a, aZero && matrixParameter(aZero, a, -2)),
    centered(b, bZero && matrixParameter(bZero, b, -1)),
  );
}

function integerConv(
  node: Node,
  x: TensorExpr,
  xZero: TensorExpr | undefined,
  w: TensorExpr,
  wZero: TensorExpr | undefined,
): TensorExpr {
  return convolution(
    node,
    centered(x, xZero && parameterOf(xZero, x, 1)),
    centered(w, wZero && parameterOf(wZero, w, 0)),
  );
}

function requantized(sums: TensorExpr, [a, b, result]: readonly Parameter[], zeroPoint: Parameter): TensorExpr {
  return sums.map((sum, i) => {
    const factor = a(i).to(FLOAT32).mul(b(i).to(FLOAT32)).div(result(i).to(FLOAT32));
    return quantized(sum.to(FLOAT32).mul(factor), zeroPoint(i));
  });
}

export const QUANTIZATION: Operators = {
  QuantizeLinear: quantizeLinear,
  DequantizeLinear: dequantizeLinear,
  DynamicQuantizeLinear: (node) => dynamicallyQuantized(node.input()),
  MatMulInteger: (node) => integerMatmul(node.input(0), node.optional(2), node.input(1), node.optional(3)),
  ConvInteger: (node) => integerConv(node, node.input(0), node.optional(2), node.input(1), node.optional(3)),
  QLinearMatMul: (node) => {
    const [a, aScale, aZero, b, bScale, bZero, scale, zero] = node.inputs(8);
    const sums = integerMatmul(a, aZero, b, bZero);
    const scales = [
      matrixParameter(aScale, sums, -2),
      matrixParameter(bScale, sums, -1),
      matrixParameter(scale, sums, -2),
    ];
    return requantized(sums, scales, matrixParameter(zero, sums, -2));
  },
  QLinearConv: (node) => {
    const [x, xScale, xZero, w, wScale, wZero, scale, zero] = node.inputs(8);
    const sums = withBias(integerConv(node, x, xZero, w, wZero), node.optional(8));
    const perFilter = (values: TensorExpr): Parameter => parameterOf(values, sums, 1);
    return requantized(sums, [xScale, wScale, scale].map(perFilter), perFilter(zero));
  },
  "com.microsoft.QuantizeLinear": quantizeLinear,
  "com.microsoft.DequantizeLinear": dequantizeLinear,
};
