import { attend } from "../../../builder/ops/attention.ts";
import type { TensorProgram } from "../../../builder/program.ts";
import type { ScalarExpr } from "../../../builder/scalar.ts";
import type { TensorExpr } from "../../../builder/tensor.ts";
import { grouped, moveAxis, narrow, reshape } from "../../../builder/views.ts";
import type { Node, Operator, Operators } from "../node.ts";
import { cached, mergeHeads, rotated, scaleOf, splitHeads } from "./attention.ts";
import { gelu, sigmoid } from "./elementwise.ts";
import { groupQueryAttention } from "./grouped-attention.ts";
import { matmul } from "./matmul.ts";
import { layerNorm, NORMALIZATIONS, rmsNorm } from "./normalization.ts";

// The operators that ONNX Runtime's optimizers put into the models that they save.

const added = (g: TensorProgram, terms: readonly (TensorExpr | undefined)[]): TensorExpr =>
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
    const [y] = isCentered ? layerNorm(sum, -1, epsilon, scale, node.optional(3)) : rmsNorm(sum, -1, epsilon, scale);
    return [y, undefined, undefined, sum];
  };

function rotaryEmbedding(node: Node): TensorExpr {
  const [x, positions, ...tables] = node.inputs(4);
  const half = x.program.int(node.int("rotary_embedding_dim", 0) / 2 || tables[0].sizes(2)[1]);
  const width = half.mul(2);
  // Each position's angles follow the last one's, even if the tables are wider than the rotation.
  const [cosines, sines] = tables.map((table) => {
    if (table.sizes(2)[1].is(half)) return table;
    const rows = table.shape[0];
    return reshape(narrow(grouped(table), 0, 0, rows.mul(half)), [rows, half]);
  });
  const heads = x.rank === 3 ? splitHeads(x, node.int("num_heads", 0) || x.shape[2].div(width)) : x;
  const result = rotated(heads, width, {
    cosines,
    sines,
    isInterleaved: node.flag("interleaved"),
    // A single position is that of the first token.
    rowOf: (b, s) => [positions.rank < 2 ? positions.item().add(s) : positions.atBroadcast([b, s])],
  });
  return x.rank === 3 ? mergeHeads(result) : result;
}

function multiHeadAttention(node: Node, g: TensorProgram): TensorExpr[] {
  const [inputs, bias, mask, scoreBias] = [node.inputs(3), node.optional(3), node.optional(4), node.optional(5)];
  const [q, ...fresh] = inputs.map((x, i) => {
    if (x.rank === 4) return x;
    const part = bias && narrow(bias, 0, inputs[0].shape[2].mul(i), x.sizes(3)[2]);
    return splitHeads(added(g, [x, part]), node.int("num_heads"));
  });
  const [k, v] = fresh.map((x, i) => cached(node.optional(6 + i), x));
  if (mask?.rank === 1) g.requireEqual(mask.count, q.shape[0], "a mask with start positions is not supported");
  const { result } = attend(q, k, v, {
    scale: scaleOf(node),
    adjust(score, [b, h, i, j]): ScalarExpr {
      const biased = scoreBias ? score.add(scoreBias.atBroadcast([b, h, i, j]).widened()) : score;
      const isKept =
        mask && (mask.rank === 1 ? j.lt(g.int(mask.at([b]))) : mask.at(mask.rank === 2 ? [b, j] : [b, i, j]).gt(0));
      const masked = isKept?.select(biased, biased.add(node.float("mask_filter_value", -10000))) ?? biased;
      return node.flag("unidirectional")
        ? j.le(i.add(node.optional(6)?.shape[2] ?? 0)).select(masked, -Infinity)
        : masked;
    },
  });
  return [mergeHeads(result), k, v];
}

export const FUSED: Operators = {
  SimplifiedLayerNormalization: NORMALIZATIONS.RMSNormalization,
  "com.microsoft.SkipLayerNormalization": skipNorm(true),
  "com.microsoft.SkipSimplifiedLayerNormalization": skipNorm(false),
  "com.microsoft.Gelu": biasedGelu(false),
  "com.microsoft.BiasGelu": biasedGelu(false),
  "com.microsoft.FastGelu": biasedGelu(true),
  "com.microsoft.QuickGelu": (node) => node.input().map((x) => x.mul(sigmoid(x.mul(node.float("alpha", 1.702))))),
  "com.microsoft.FusedMatMul": (node) => {
    const [a, b] = node
      .inputs(2)
      .map((x, i) => (node.flag(i ? "transB" : "transA") && x.rank > 1 ? moveAxis(x, x.rank - 1, x.rank - 2) : x));
    return matmul(a, b).map((sum) => sum.mul(node.float("alpha", 1)).to(a.type));
  },
  "com.microsoft.RotaryEmbedding": rotaryEmbedding,
  "com.microsoft.MultiHeadAttention": multiHeadAttention,
  "com.microsoft.GroupQueryAttention": groupQueryAttention,
};
