import { repeat } from "../../../builder/loops.ts";
import type { TensorProgram } from "../../../builder/program.ts";
import { refuse } from "../../../builder/refusal.ts";
import type { ScalarExpr } from "../../../builder/scalar.ts";
import type { TensorExpr } from "../../../builder/tensor.ts";
import { grouped, moveAxis, narrow, overwrite, pad } from "../../../builder/views.ts";
import type { Node, Operator, Operators } from "../node.ts";
import { attend, cached, mergeHeads, rotated, splitHeads } from "./attention.ts";
import { gelu, sigmoid } from "./elementwise.ts";
import { matmul } from "./matmul.ts";
import { layerNorm, NORMALIZATIONS, rmsNorm } from "./normalization.ts";

// The operators that ONNX Runtime's optimizers put into the models that they save.

/** Refuses what would change the result, and is not implemented. */
function refuseExtras(node: Node, inputCount: number, flags: readonly string[]): void {
  for (let position = inputCount; position < node.inputCount; position++)
    if (node.optional(position)) refuse(`its input ${position} is not supported`);
  for (const name of flags) if (node.int(name, 0) > 0) refuse(`its attribute '${name}' is not supported`);
}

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
  refuseExtras(node, 4, ["is_packed_batching"]);
  const [x, positions, cosines, sines] = node.inputs(4);
  const width = cosines.sizes(2)[1].mul(2);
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
  refuseExtras(node, 8, []);
  const [inputs, bias, mask, scoreBias] = [node.inputs(3), node.optional(3), node.optional(4), node.optional(5)];
  const [q, ...fresh] = inputs.map((x, i) => {
    if (x.rank === 4) return x;
    const part = bias && narrow(bias, 0, inputs[0].shape[2].mul(i), x.sizes(3)[2]);
    return splitHeads(added(g, [x, part]), node.int("num_heads"));
  });
  const [k, v] = fresh.map((x, i) => cached(node.optional(6 + i), x));
  if (mask?.rank === 1) g.requireEqual(mask.count, q.shape[0], "a mask with start positions is not supported");
  const { result } = attend(q, k, v, {
    scale: node.float("scale", 0),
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

/** Causal attention with a cache, in which each item of the batch has its own length. */
function groupQueryAttention(node: Node, g: TensorProgram): TensorExpr[] {
  refuseExtras(node, 11, ["smooth_softmax", "qk_output"]);
  const [heads, shared, window] = [node.int("num_heads"), node.int("kv_num_heads"), node.int("local_window_size", -1)];
  const counts = [heads, shared, shared];
  const packed = node.optional(1) ? undefined : splitHeads(node.input(), heads + 2 * shared);
  const parts = counts.map((count, i) =>
    packed ? narrow(packed, 1, g.total(counts.slice(0, i)), count) : splitHeads(node.input(i), count),
  );
  const [[batch, , tokens], lasts, total] = [parts[0].shape, grouped(node.input(5)), g.int(node.input(6).item())];
  const lengthOf = (b: ScalarExpr): ScalarExpr => g.int(lasts.at([b])).add(1);
  const startOf = (b: ScalarExpr): ScalarExpr => tokens.eq(total).select(0, lengthOf(b).sub(tokens));
  const [q, ...fresh] = parts.map((x, i) => {
    if (i === 2 || !node.flag("do_rotary")) return x;
    const [cosines, sines] = [node.input(7), node.input(8)];
    const rowOf = (b: ScalarExpr, s: ScalarExpr): ScalarExpr[] => [
      node.optional(9)?.atBroadcast([b, s]) ?? startOf(b).add(s),
    ];
    return rotated(x, cosines.sizes(2)[1].mul(2), {
      cosines,
      sines,
      isInterleaved: node.flag("rotary_interleaved"),
      rowOf,
    });
  });
  const [k, v] = fresh.map((x, i) => {
    const past = node.optional(3 + i) ?? narrow(x, 2, 0, 0);
    const room = pad(past, [0, 0, 0, 0], [0, 0, total.sub(past.sizes(4)[2]).max(0), 0], g.number(0, x.type));
    return repeat(g, batch, [room], (b, [cache]): [TensorExpr] => [
      overwrite(cache, narrow(x, 0, b, 1), [b, 0, startOf(b), 0]),
    ])[0];
  });
  const { result } = attend(q, k, v, {
    scale: node.float("scale", 0),
    softcap: node.float("softcap", 0),
    adjust(score, [b, h, i, j]): ScalarExpr {
      const [position, bias] = [startOf(b).add(i), node.optional(10)];
      const biased = bias ? score.add(bias.atBroadcast([b, h, i, j.min(bias.shape[3].sub(1))]).widened()) : score;
      const isSeen = j
        .le(position)
        .and(j.lt(lengthOf(b)))
        .and(window < 0 ? 1 : j.gt(position.sub(window)));
      return isSeen.select(biased, -Infinity);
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
    refuseExtras(node, 2, ["transBatchA", "transBatchB"]);
    const [a, b] = node
      .inputs(2)
      .map((x, i) => (node.flag(i ? "transB" : "transA") && x.rank > 1 ? moveAxis(x, x.rank - 1, x.rank - 2) : x));
    return matmul(a, b).map((sum) => sum.mul(node.float("alpha", 1)).to(a.type));
  },
  "com.microsoft.RotaryEmbedding": rotaryEmbedding,
  "com.microsoft.MultiHeadAttention": multiHeadAttention,
  "com.microsoft.GroupQueryAttention": groupQueryAttention,
};
