import { INT32 } from "../../../builder/element-types.ts";
import type { TensorExpr, TensorProgram } from "../../../builder/tensor.ts";
import { moveAxis, narrow, reshape } from "../../../builder/views.ts";
import { range } from "../../../dialects/kit.ts";
import { applied, type Node, type Operator, type Operators } from "../node.ts";
import { CONVOLUTIONS } from "./convolution.ts";
import { ACTIVATIONS, type Activation, gelu, sigmoid, silu } from "./elementwise.ts";
import { matmul, PRODUCTS } from "./matmul.ts";
import { groupNormalized, layerNorm, NORMALIZATIONS, rmsNorm } from "./normalization.ts";
import { POOLINGS } from "./pooling.ts";
import { SAMPLINGS } from "./sampling.ts";
import { SLICES } from "./slice.ts";

// The operators that ONNX Runtime's optimizers put into the models that they save.

export const added = (g: TensorProgram, terms: readonly (TensorExpr | undefined)[]): TensorExpr =>
  terms.flatMap((term) => term ?? []).reduce((a, b) => g.map([a, b], (x, y) => x.add(y)));

const biasedGelu =
  (isApproximate: boolean): Operator =>
  (node, g): TensorExpr =>
    added(g, [node.input(), node.optional(1)]).map((x) => gelu(x.widened(), isApproximate).to(x.type));

const skipNorm =
  (isCentered: boolean): Operator =>
  (node, g): (TensorExpr | undefined)[] => {
    const [[x, skip, scale], epsilon] = [node.inputs(3), node.float("epsilon", 1e-12)];
    const sum = added(g, [x, skip, node.optional(isCentered ? 4 : 3)]);
    if (isCentered) return [...layerNorm(sum, -1, epsilon, scale, node.optional(3)), sum];
    const [y, factors] = rmsNorm(sum, -1, epsilon, scale);
    return [y, undefined, factors, sum];
  };

/** The sum of the embeddings of words, positions and segments, normalized. */
export function embedLayerNorm(node: Node, g: TensorProgram): TensorExpr[] {
  const ids = node.input();
  const [words, positions] = [2, 3].map((position) => node.input(position));
  const [segmentIds, segments, mask, positionIds] = [1, 4, 7, 8].map((position) => node.optional(position));
  const [batch, length] = ids.sizes(2);
  const sum = g.compute([batch, length, words.sizes(2)[1]], ([b, s, k]) => {
    const placed = words.at([ids.at([b, s]), k]).add(positions.at([positionIds?.atBroadcast([b, s]) ?? s, k]));
    return segments && segmentIds ? placed.add(segments.at([segmentIds.at([b, s]), k])) : placed;
  });
  const [y] = layerNorm(sum, -1, node.float("epsilon", 1e-12), node.input(5), node.input(6));
  const lengths = g.sum([batch], [length], ([b], [s]) => mask?.at([b, s]).eq(1).to(INT32) ?? g.number(0, INT32));
  return [y, lengths, sum];
}

/** An operator on [batch, channels, ...space], for a first input and a result that have their channels last. */
export const channelsLast =
  (operator: Operator): Operator =>
  (node): TensorExpr => {
    const x = node.input();
    const others = range(node.inputCount - 1).map((i) => node.optional(i + 1));
    return moveAxis(applied(operator, node, [moveAxis(x, x.rank - 1, 1), ...others]), 1, x.rank - 1);
  };

/** `x` through the activation that the node names. */
function activated(node: Node, x: TensorExpr, [alpha, beta]: readonly (number | undefined)[]): TensorExpr {
  const activation = node.entry<Activation>("activation", {
    none: (element) => element,
    ...ACTIVATIONS,
    Clip: (element) => element.clamp(alpha ?? -Infinity, beta ?? Infinity),
  });
  return x.map((element) => activation(element, (name, fallback) => (name === "alpha" ? alpha : beta) ?? fallback));
}

function fusedMatMul(node: Node): TensorExpr {
  const [a, b] = ["A", "B"].map((side, i) => {
    const given = node.input(i);
    const last = given.rank - 1;
    const x = node.flag(`transBatch${side}`) ? moveAxis(given, 0, last - 1) : given;
    return node.flag(`trans${side}`) && last > 0 ? moveAxis(x, last, last - 1) : x;
  });
  return matmul(a, b).map((sum) => sum.mul(node.float("alpha", 1)).to(a.type));
}

function groupNorm(node: Node, x: TensorExpr): TensorExpr {
  const channel = node.flag("channels_last", true) ? x.rank - 1 : 1;
  const y = groupNormalized(
    moveAxis(x, channel, 1),
    node.int("groups"),
    node.float("epsilon", 1e-5),
    node.inputs(3).slice(1),
  );
  return moveAxis(node.flag("activation") ? y.map(silu) : y, 1, channel);
}

function skipGroupNorm(node: Node, g: TensorProgram): TensorExpr[] {
  const x = node.input();
  const channel = node.flag("channels_last", true) ? x.rank - 1 : 1;
  const spread = (term: TensorExpr | undefined): TensorExpr | undefined => {
    if (!term || term.rank === x.rank) return term;
    const shape = x.shape.map((size, dim) => (dim === channel || (dim === 0 && term.rank === 2) ? size : 1));
    return reshape(term, shape);
  };
  const sum = added(g, [x, spread(node.input(3)), spread(node.optional(4))]);
  return [groupNorm(node, sum), sum];
}

function biasSplitGelu(node: Node, g: TensorProgram): TensorExpr {
  const x = added(g, node.inputs(2));
  const half = x.sizes(3)[2].div(2);
  return g.map([narrow(x, 2, 0, half), narrow(x, 2, half, half)], (value, gate) => value.mul(gelu(gate, false)));
}

export const FUSED: Operators = {
  SimplifiedLayerNormalization: NORMALIZATIONS.RMSNormalization,
  "com.microsoft.SkipLayerNormalization": skipNorm(true),
  "com.microsoft.SkipSimplifiedLayerNormalization": skipNorm(false),
  "com.microsoft.Gelu": biasedGelu(false),
  "com.microsoft.BiasGelu": biasedGelu(false),
  "com.microsoft.FastGelu": biasedGelu(true),
  "com.microsoft.QuickGelu": (node) => node.input().map((x) => x.mul(sigmoid(x.mul(node.float("alpha", 1.702))))),
  "com.microsoft.GemmFastGelu": (node, g) =>
    added(g, [matmul(node.input(0), node.input(1)).to(node.input().type), node.optional(2)]).map((x) => gelu(x, true)),
  "com.microsoft.BiasSplitGelu": biasSplitGelu,
  "com.microsoft.BiasAdd": (node, g) => added(g, node.inputs(3)),
  "com.microsoft.EmbedLayerNormalization": embedLayerNorm,
  "com.microsoft.GroupNorm": (node) => groupNorm(node, node.input()),
  "com.microsoft.SkipGroupNorm": skipGroupNorm,
  "com.microsoft.FusedMatMul": fusedMatMul,
  "com.microsoft.TransposeMatMul": fusedMatMul,
  "com.microsoft.FusedGemm": (node) => {
    const [alpha, beta, gamma] = ["alpha", "beta", "gamma"].map((name) =>
      node.has(`activation_${name}`) ? node.float(`activation_${name}`) : undefined,
    );
    return activated(node, applied(PRODUCTS.Gemm, node, [...node.inputs(2), node.optional(2)]), [alpha, beta ?? gamma]);
  },
  "com.microsoft.FusedConv": (node, g) => {
    const sums = applied(CONVOLUTIONS.Conv, node, [...node.inputs(2), node.optional(2)]);
    return activated(node, added(g, [sums, node.optional(3)]), node.floats("activation_params", []));
  },
  "com.microsoft.NhwcMaxPool": channelsLast(POOLINGS.MaxPool),
  "com.microsoft.NhwcConv": (node, g) => {
    const [x, weights] = node.inputs(2);
    const inputs = [x, moveAxis(weights, weights.rank - 1, 1), node.optional(2)];
    return channelsLast(CONVOLUTIONS.Conv)(node.withInputs(inputs, node.opset), g);
  },
  "com.microsoft.Trilu": SLICES.Trilu,
  "com.microsoft.GridSample": SAMPLINGS.GridSample,
};
