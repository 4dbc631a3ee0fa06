import { FLOAT32 } from "../../../builder/element-types.ts";
import type { TensorExpr, TensorProgram } from "../../../builder/tensor.ts";
import { narrow, take } from "../../../builder/views.ts";
import { range } from "../../../dialects/kit.ts";
import { applied, type Node, type Operator, type Operators } from "../node.ts";
import { ELEMENTWISE } from "./elementwise.ts";
import { added, channelsLast, embedLayerNorm } from "./fused.ts";
import { projectedAttention } from "./fused-attention.ts";
import { transposedProduct } from "./matmul.ts";
import { NORMALIZATIONS } from "./normalization.ts";
import { POOLINGS } from "./pooling.ts";
import {
  centered,
  dynamicallyQuantized,
  integerMatmul,
  matrixParameter,
  parameterOf,
  QUANTIZATION,
  type Quantized,
  quantized,
} from "./quantization.ts";
import { LSTM_CELL, recurrent, type Weights } from "./recurrent.ts";
import { REDUCTIONS } from "./reduction.ts";
import { SLICES } from "./slice.ts";

// The operators that ONNX Runtime's quantizers write.

const quantizedAt = (node: Node, integers: number, scale = integers + 1, zeroPoint = scale + 1): Quantized => [
  node.input(integers),
  node.input(scale),
  node.optional(zeroPoint),
];

function dequantized([x, scale, zeroPoint]: Quantized): TensorExpr {
  const factor = scale.item();
  return centered(x, zeroPoint && parameterOf(zeroPoint, x, 0)).map((level) =>
    level.to(FLOAT32).mul(factor.to(FLOAT32)).to(scale.type),
  );
}

/** `y` in the type of `like`, with the scale at input `position` and the zero point after it. */
function requantized(y: TensorExpr, node: Node, position: number, like: TensorExpr): TensorExpr {
  const scale = node.input(position).item();
  const zeroPoint = node.optional(position + 1)?.item() ?? y.program.number(0, like.type);
  return y.map((element) => quantized(element.div(scale), zeroPoint));
}

/** A plain operator between a dequantization of each of its `count` inputs and a quantization. */
const qLinear =
  (operator: Operator, count = 1): Operator =>
  (node): TensorExpr => {
    const inputs = range(count).map((i) => dequantized(quantizedAt(node, 3 * i)));
    return requantized(applied(operator, node, inputs, node.int("opset", 17)), node, 3 * count, node.input());
  };

const inEitherLayout =
  (operator: Operator): Operator =>
  (node, g): ReturnType<Operator> =>
    (node.flag("channels_last") ? channelsLast(operator) : operator)(node, g);

/** The product is summed exactly, in integers. */
function floatProduct([a, aScale, aZero]: Quantized, [b, bScale, bZero]: Quantized): TensorExpr {
  const sums = integerMatmul(a, aZero, b, bZero);
  const rowScale = matrixParameter(aScale, sums, -2);
  const columnScale = matrixParameter(bScale, sums, -1);
  return sums.map((sum, i) =>
    sum
      .to(FLOAT32)
      .mul(rowScale(i).to(FLOAT32).mul(columnScale(i).to(FLOAT32)))
      .to(bScale.type),
  );
}

function qGemm(node: Node, g: TensorProgram): TensorExpr {
  const [a, aScale, aZero] = quantizedAt(node, 0);
  const [b, bScale, bZero] = quantizedAt(node, 3);
  const product = transposedProduct(
    node,
    centered(a, aZero && parameterOf(aZero, a, 0)),
    centered(b, bZero && parameterOf(bZero, b, node.flag("transB") ? 0 : 1)),
  );
  const sums = added(g, [product, node.optional(6)]);
  const columnScale = parameterOf(bScale, sums, -1);
  const factor = aScale.item().mul(node.float("alpha", 1));
  const y = sums.map((sum, i) => sum.to(FLOAT32).mul(factor.mul(columnScale(i))));
  return node.optional(7) ? requantized(y, node, 7, a) : y;
}

/** Weights as [directions, depth, rows]. What they multiply is quantized first, afresh at each step. */
function quantizedWeights(node: Node, input: 1 | 2): Weights {
  const parts = quantizedAt(node, input, 6 + 2 * input);
  const [directions, depth, rows] = parts[0].sizes(3);
  return {
    shape: [directions, rows, depth],
    times(x, direction, first, count): TensorExpr {
      const [weights, scale, zeroPoint] = parts.flatMap((part) => {
        const own = part && take(part, 0, direction);
        return own && own.rank > 0 ? narrow(own, own.rank - 1, first, count) : (own ?? []);
      });
      return floatProduct(dynamicallyQuantized(x), [weights, scale, zeroPoint]);
    },
  };
}

export const FUSED_QUANTIZED: Operators = {
  "com.microsoft.MatMulInteger16": (node) => integerMatmul(node.input(0), undefined, node.input(1), undefined),
  "com.microsoft.MatMulIntegerToFloat": (node, g) =>
    added(g, [floatProduct(quantizedAt(node, 0, 2, 4), quantizedAt(node, 1, 3, 5)), node.optional(6)]),
  "com.microsoft.DynamicQuantizeMatMul": (node, g) =>
    added(g, [floatProduct(dynamicallyQuantized(node.input()), quantizedAt(node, 1)), node.optional(4)]),
  "com.microsoft.DynamicQuantizeLSTM": recurrent(LSTM_CELL, quantizedWeights),
  "com.microsoft.QGemm": qGemm,
  "com.microsoft.QAttention": (node, g) => {
    const projected = added(g, [
      floatProduct(quantizedAt(node, 0, 3, 6), quantizedAt(node, 1, 4, 7)),
      node.optional(2),
    ]);
    return projectedAttention(node, projected, { mask: node.optional(5), past: node.optional(8) });
  },
  "com.microsoft.QEmbedLayerNormalization": (node, g) => {
    const parameters = range(5).map(
      (i) => node.optional(2 + i) && dequantized(quantizedAt(node, 2 + i, 8 + i, 13 + i)),
    );
    return embedLayerNorm(node.withInputs([node.input(0), node.optional(1), ...parameters, node.optional(7)], 1), g);
  },
  "com.microsoft.QLinearAdd": qLinear(ELEMENTWISE.Add, 2),
  "com.microsoft.QLinearMul": qLinear(ELEMENTWISE.Mul, 2),
  "com.microsoft.QLinearLeakyRelu": qLinear(ELEMENTWISE.LeakyRelu),
  "com.microsoft.QLinearSigmoid": qLinear(ELEMENTWISE.Sigmoid),
  "com.microsoft.QLinearSoftmax": qLinear(NORMALIZATIONS.Softmax),
  "com.microsoft.QLinearReduceMean": qLinear(REDUCTIONS.ReduceMean),
  "com.microsoft.QLinearAveragePool": qLinear(inEitherLayout(POOLINGS.AveragePool)),
  "com.microsoft.QLinearGlobalAveragePool": qLinear(inEitherLayout(POOLINGS.GlobalAveragePool)),
  "com.microsoft.QLinearConv": inEitherLayout(QUANTIZATION.QLinearConv),
  "com.microsoft.QLinearWhere": (node) => {
    const choices = [1, 4].map((position) => dequantized(quantizedAt(node, position)));
    return requantized(applied(ELEMENTWISE.Where, node, [node.input(), ...choices]), node, 7, node.input(1));
  },
  "com.microsoft.QLinearConcat": (node) => {
    const parts = range(Math.ceil((node.inputCount - 2) / 3)).map((i) => dequantized(quantizedAt(node, 2 + 3 * i)));
    return requantized(applied(SLICES.Concat, node, parts), node, 0, node.input(2));
  },
};
