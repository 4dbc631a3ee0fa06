import { FLOAT32, INT32, limitsOf, UINT8 } from "../../../builder/element-types.ts";
import { choose } from "../../../builder/loops.ts";
import type { Indices } from "../../../builder/nest.ts";
import { Reducer } from "../../../builder/ops/reduction.ts";
import type { TensorProgram } from "../../../builder/program.ts";
import { refuse } from "../../../builder/refusal.ts";
import type { ScalarExpr } from "../../../builder/scalar.ts";
import type { TensorExpr } from "../../../builder/tensor.ts";
import { requireShape, reshape } from "../../../builder/views.ts";
import * as arith from "../../../dialects/arith/ops.ts";
import { range } from "../../../dialects/kit.ts";
import type { Node, Operators } from "../node.ts";
import { convolution, withBias } from "./convolution.ts";
import { matmul } from "./matmul.ts";

/** Gives a scale or a zero point for an element's indices. */
type Parameter = (i: Indices) => ScalarExpr;

/** One value for all of `x`, one for each index along `axis`, or one for each block of indices along it. */
function parameterOf(values: TensorExpr, x: TensorExpr, axis: number, blockSize = 0): Parameter {
  if (values.count.is(1)) return (): ScalarExpr => values.item();
  const dim = x.axis(axis);
  if (blockSize > 0) requireShape(values, x.shape.with(dim, x.shape[dim].ceilDiv(blockSize)));
  else x.program.broadcasts.requireInto(values.shape, [x.shape[dim]]);
  return (i): ScalarExpr =>
    blockSize > 0 ? values.at(i.with(dim, i[dim].div(blockSize))) : values.atBroadcast([i[dim]]);
}

/** A parameter of a matrix product: one value, one for each row or column, or any shape that broadcasts. */
function matrixParameter(values: TensorExpr, x: TensorExpr, axis: -2 | -1): Parameter {
  return values.rank > 1 ? (i): ScalarExpr => values.atBroadcast(i) : parameterOf(values, x, axis);
}

/** A narrow integer as an int32. The compiler keeps weights packed only if they are read through a zero extension. */
function widened(x: ScalarExpr): ScalarExpr {
  const { kind, mlir } = x.type;
  if (kind !== "signed" || mlir.width >= 8) return x.to(INT32);
  const sign = 1 << (mlir.width - 1);
  return x.applyAs(INT32, arith.ExtUI).xor(sign).sub(sign);
}

function centered(x: TensorExpr, zeroPoint: Parameter | undefined): TensorExpr {
  if (x.type.kind === "float") refuse(`it needs integers, not ${x.type.name}`);
  return x.map((element, i) => widened(element).sub(zeroPoint ? widened(zeroPoint(i)) : 0));
}

/** Rounds to even, adds the zero point and saturates. */
function quantized(scaled: ScalarExpr, zeroPoint: ScalarExpr): ScalarExpr {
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

function dynamicQuantizeLinear(node: Node, g: TensorProgram): TensorExpr[] {
  const x = node.input();
  const over = new Reducer(x, range(x.rank));
  const [low, high] = [over.fold(0, "min").item(), over.fold(0, "max").item()];
  const scale = high.eq(low).select(1, high.sub(low).div(255));
  const zeroPoint = quantized(low.neg().div(scale), g.number(0, UINT8));
  return [x.map((element) => quantized(element.div(scale), zeroPoint)), g.single(scale), g.single(zeroPoint)];
}

function integerMatmul(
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

/** Field `position` of `bits` bits along the last dimension of `bytes`, counted from the lowest bits. */
function fieldOf(bytes: TensorExpr, outer: Indices, position: ScalarExpr, bits: number): ScalarExpr {
  const perByte = 8 / bits;
  const byte = bytes.at([...outer, position.div(perByte)]).to(INT32);
  return byte.apply(arith.ShRUI, position.rem(perByte).mul(bits).to(INT32)).and((1 << bits) - 1);
}

const bitsOf = (node: Node): number => node.intChoice("bits", [4, 2, 8]);

/** The weights are read from their packed bytes, inside the product. */
function packedProduct(node: Node, a: TensorExpr): TensorExpr {
  const { program: g } = a;
  const [depth, columns, blockSize] = ["K", "N", "block_size"].map((name) => node.int(name));
  const bits = bitsOf(node);
  const byColumn = (x: TensorExpr): TensorExpr => reshape(x, [columns, x.count.div(columns)]);
  const bytes = byColumn(node.input(1));
  const scales = reshape(node.stored(2) ?? node.input(2), [columns, Math.ceil(depth / blockSize)]);
  const zeroPoints = node.optional(3) && byColumn(node.input(3));
  const groupIndices = node.optional(4);
  const zeroAt = (n: ScalarExpr, block: ScalarExpr): ScalarExpr => {
    if (!zeroPoints) return g.number(1 << (bits - 1), INT32);
    return zeroPoints.type === UINT8 ? fieldOf(zeroPoints, [n], block, bits) : zeroPoints.at([n, block]).widened();
  };
  const outer = a.shape.slice(0, -1);
  const isWhole = depth % blockSize === 0 && !groupIndices;
  return g.sum([...outer, columns], isWhole ? [depth / blockSize, blockSize] : [1, depth], (i, [part, offset]) => {
    const n = i[outer.length];
    const k = part.mul(blockSize).add(offset);
    const block = groupIndices ? g.int(groupIndices.at([k])) : k.div(blockSize);
    const zero = zeroAt(n, block);
    const scale = scales.at([n, block]).widened();
    const weight = fieldOf(bytes, [n], k, bits).to(zero.type).sub(zero).to(scale.type).mul(scale);
    return a.at(i.with(-1, k)).widened().mul(weight);
  });
}

function matMulNBits(node: Node, g: TensorProgram): TensorExpr {
  const [a, packed] = node.inputs(2);
  const outer = a.shape.slice(0, -1);
  requireShape(a, [...outer, node.int("K")]);
  // Empty weights stand for a projection that is left out.
  const omitted = (): TensorExpr[] => [g.filled([...outer, node.int("N")], g.number(0, a.type).widened())];
  const [sums] = choose(g, packed.count.eq(0), omitted, () => [packedProduct(node, a)]);
  const bias = node.optional(5);
  return (bias ? g.map([sums, bias], (sum, term) => sum.add(term.widened())) : sums).to(a.type);
}

function gatherBlockQuantized(node: Node, g: TensorProgram): TensorExpr {
  const [[data, indices, scales], zeroPoints] = [node.inputs(3), node.optional(3)];
  const [axis, blocked] = [data.axis(node.int("gather_axis", 0)), data.axis(node.int("quantize_axis", 1))];
  const [bits, isPacked, last] = [bitsOf(node), data.type === UINT8, data.rank - 1];
  const read = (x: TensorExpr, at: Indices): ScalarExpr =>
    isPacked ? fieldOf(x, at.slice(0, -1), at[last], bits) : widened(x.at(at));
  const shape = isPacked ? data.shape.with(last, data.shape[last].mul(8 / bits)) : data.shape;
  return g.compute(shape.toSpliced(axis, 1, ...indices.shape), (i) => {
    const at = i.toSpliced(axis, indices.rank, indices.at(i.slice(axis, axis + indices.rank)).wrapped(shape[axis]));
    const block = at.with(blocked, at[blocked].div(node.int("block_size", 128)));
    const level = read(data, at).sub(zeroPoints ? read(zeroPoints, block) : isPacked ? 1 << (bits - 1) : 0);
    return level.to(FLOAT32).mul(scales.at(block).to(FLOAT32)).to(scales.type);
  });
}

export const QUANTIZATION: Operators = {
  QuantizeLinear: quantizeLinear,
  DequantizeLinear: dequantizeLinear,
  DynamicQuantizeLinear: dynamicQuantizeLinear,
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
  "com.microsoft.MatMulNBits": matMulNBits,
  "com.microsoft.GatherBlockQuantized": gatherBlockQuantized,
};
