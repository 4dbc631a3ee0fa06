import { FLOAT32, FLOAT64 } from "../../../builder/element-types.ts";
import { attend } from "../../../builder/ops/attention.ts";
import type { ScalarExpr } from "../../../builder/scalar.ts";
import type { TensorExpr, TensorProgram } from "../../../builder/tensor.ts";
import { concat, grouped, narrow, reshape, take } from "../../../builder/views.ts";
import { range } from "../../../dialects/kit.ts";
import type { Node, Operators } from "../node.ts";
import { cached, mergeHeads, rotated, scaleOf, splitHeads } from "./attention.ts";
import { added } from "./fused.ts";
import { groupQueryAttention } from "./grouped-attention.ts";
import { matmul } from "./matmul.ts";

// The forms of attention that ONNX Runtime's optimizers write.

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

interface Masks {
  /** Which keys count: see `isKept`. */
  readonly mask?: TensorExpr;
  /** Added to the scores. */
  readonly bias?: TensorExpr;
}

/** A mask has a flag for each key, or for each query and key. A list has where each item ends, and perhaps then starts. */
function isKept(mask: TensorExpr, batch: ScalarExpr, [b, , i, j]: readonly ScalarExpr[]): ScalarExpr {
  if (mask.rank > 1) return mask.atBroadcast(mask.rank === 2 ? [b, j] : [b, i, j]).gt(0);
  const { program: g, count } = mask;
  const hasStarts = count.ne(batch);
  const start = hasStarts.select(g.int(mask.at([hasStarts.select(batch.add(b), b)])), 0);
  return j.lt(g.int(mask.at([b]))).and(j.ge(start));
}

/** Attention over [batch, heads, sequence, size], where the first `pastLength` keys come before every query. */
function maskedAttention(
  node: Node,
  [q, k, v]: readonly TensorExpr[],
  pastLength: ScalarExpr | 0,
  { mask, bias }: Masks,
): TensorExpr {
  const batch = q.shape[0];
  if (mask?.rank === 1)
    q.program.require(
      mask.count.eq(batch).or(mask.count.eq(batch.mul(2))),
      "a list as its mask must have one or two numbers for each item of the batch",
    );
  const penalty = node.float("mask_filter_value", -10000);
  const { result } = attend(q, k, v, {
    scale: scaleOf(node),
    adjust(score, at): ScalarExpr {
      const biased = bias ? score.add(bias.atBroadcast(at).widened()) : score;
      const masked = mask ? isKept(mask, batch, at).select(biased, biased.add(penalty)) : biased;
      return node.flag("unidirectional") ? at[3].le(at[2].add(pastLength)).select(masked, -Infinity) : masked;
    },
  });
  return mergeHeads(result);
}

/** Attention on queries, keys and values that lie side by side in [batch, sequence, hidden]. The past is a stack of two. */
export function projectedAttention(
  node: Node,
  projected: TensorExpr,
  { past, ...masks }: Masks & { readonly past?: TensorExpr },
): (TensorExpr | undefined)[] {
  const { program: g } = projected;
  const third = projected.sizes(3)[2].div(3);
  const widths = node.has("qkv_hidden_sizes") ? g.ints(node.ints("qkv_hidden_sizes")) : [third, third, third];
  const [q, ...fresh] = widths.map((width, i) =>
    splitHeads(narrow(projected, 2, g.total(widths.slice(0, i)), width), node.int("num_heads")),
  );
  const cache = fresh.map((x, i) => cached(past && take(past, 0, i), x));
  const y = maskedAttention(node, [q, ...cache], past?.sizes(5)[3] ?? 0, masks);
  return [
    y,
    node.wants(1)
      ? concat(
          cache.map((x) => reshape(x, [1, ...x.shape])),
          0,
        )
      : undefined,
  ];
}

/** The queries, keys and values, of which the last two or all three may come stacked in a tensor of rank 5. */
function unstacked(node: Node): TensorExpr[] {
  return range(3).flatMap((position) => {
    const x = node.optional(position);
    if (x?.rank !== 5) return x ?? [];
    return range(3 - position).map((i) => grouped(take(x, 3, i), 1, 2));
  });
}

function multiHeadAttention(node: Node, g: TensorProgram): TensorExpr[] {
  const inputs = unstacked(node);
  const bias = node.optional(3);
  const [q, ...fresh] = inputs.map((x, i) => {
    if (x.rank === 4) return x;
    const part = bias && narrow(bias, 0, inputs[0].shape[2].mul(i), x.sizes(3)[2]);
    return splitHeads(added(g, [x, part]), node.int("num_heads"));
  });
  const cache = fresh.map((x, i) => cached(node.optional(6 + i), x));
  const masks = { mask: node.optional(4), bias: node.optional(5) };
  return [maskedAttention(node, [q, ...cache], node.optional(6)?.shape[2] ?? 0, masks), ...cache];
}

/** T5's bias, by the bucket of each distance. Half of the buckets are exact, and the others grow geometrically. */
function relativePositionBias(node: Node, g: TensorProgram): TensorExpr {
  const [stored, queries, keys] = node.inputs(3);
  const [buckets, heads] = stored.sizes(2);
  // Despite its shape, the table is stored head by head.
  const table = reshape(stored, [heads, buckets]);
  const looksAhead = node.flag("is_bidirectional");
  const perSide = looksAhead ? buckets.div(2) : buckets;
  const exact = perSide.div(2);
  const growthTo = (distance: ScalarExpr): ScalarExpr => distance.to(FLOAT64).div(exact.to(FLOAT64)).log();
  const widest = growthTo(g.int(node.int("max_distance")));
  const chosen = g.compute([queries.item(), keys.item()], ([i, j]) => {
    const distance = looksAhead ? i.sub(j).abs() : i.sub(j).max(0);
    const share = growthTo(distance.max(exact)).div(widest);
    const far = exact.add(g.int(share.mul(perSide.sub(exact).to(FLOAT64)).to(FLOAT32))).min(perSide.sub(1));
    return distance
      .lt(exact)
      .select(distance, far)
      .add(looksAhead ? j.gt(i).select(perSide, 0) : 0);
  });
  return g.compute([1, heads, ...chosen.shape], ([, h, i, j]) => table.at([h, chosen.at([i, j])]));
}

export const FUSED_ATTENTION: Operators = {
  "com.microsoft.RelativePositionBias": relativePositionBias,
  "com.microsoft.Attention": (node, g) => {
    const [x, weights] = node.inputs(2);
    const projected = added(g, [matmul(x, weights).to(x.type), node.optional(2)]);
    return projectedAttention(node, projected, {
      mask: node.optional(3),
      past: node.optional(4),
      bias: node.optional(5),
    });
  },
  "com.microsoft.MultiHeadAttention": multiHeadAttention,
  "com.microsoft.GroupQueryAttention": groupQueryAttention,
  "com.microsoft.RotaryEmbedding": rotaryEmbedding,
};
