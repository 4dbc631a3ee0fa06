import { repeat } from "../../../builder/loops.ts";
import { attend } from "../../../builder/ops/attention.ts";
import { Reducer } from "../../../builder/ops/reduction.ts";
import { refuse } from "../../../builder/refusal.ts";
import type { ScalarExpr } from "../../../builder/scalar.ts";
import type { TensorExpr, TensorProgram } from "../../../builder/tensor.ts";
import { concat, grouped, narrow, overwrite, pad } from "../../../builder/views.ts";
import type { Node } from "../node.ts";
import { mergeHeads, rotated, scaleOf, splitHeads } from "./attention.ts";
import { sigmoid } from "./elementwise.ts";
import { rmsNorm } from "./normalization.ts";
import { logSumExp } from "./reduction.ts";

// ONNX Runtime's GroupQueryAttention: attention with a cache, in which each item of the batch has its own length.

/** Where the new tokens lie among all the tokens so far. */
interface Timeline {
  /** The largest length in the batch. */
  readonly total: ScalarExpr;
  readonly isPrompt: ScalarExpr;
  startOf(b: ScalarExpr): ScalarExpr;
  lengthOf(b: ScalarExpr): ScalarExpr;
}

/** The keys or the values, as [batch, heads, rows, size]. */
interface Cache {
  readonly attended: TensorExpr;
  /** What the next call is given. */
  readonly present: TensorExpr;
  /** The position of the token in a row of `attended`. That of an unused row is past the end. */
  positionOf(b: ScalarExpr, row: ScalarExpr): ScalarExpr;
}

function growingCache(past: TensorExpr, fresh: TensorExpr, { total, startOf }: Timeline): Cache {
  const { program: g } = past;
  const room = pad(past, [0, 0, 0, 0], [0, 0, total.sub(past.sizes(4)[2]).max(0), 0], g.number(0, past.type));
  const [present] = repeat(g, fresh.shape[0], [room], (b, [cache]): [TensorExpr] => [
    overwrite(cache, narrow(fresh, 0, b, 1), [b, 0, startOf(b), 0]),
  ]);
  return { attended: present, present, positionOf: (_, row) => row };
}

/** A cache of fixed capacity. When it is full, it drops all the tokens that have left the window. */
function windowedCache(past: TensorExpr, fresh: TensorExpr, { startOf, lengthOf }: Timeline, window: number): Cache {
  const capacity = past.sizes(4)[2];
  if (window < 1) refuse("a cache that slides needs a local_window_size");
  past.program.requireAtLeast(capacity, window, "the size of its cache is less than that of its window");
  const step = capacity.sub(window).add(1).max(1);
  const dropped = (length: ScalarExpr): ScalarExpr => length.sub(capacity).max(0).ceilDiv(step).mul(step);
  const attended = concat([past, fresh], 2);
  const present = past.map((_, [b, h, row, d]) => {
    const position = dropped(lengthOf(b)).add(row);
    const start = startOf(b);
    const source = position.lt(start).select(position.sub(dropped(start)), capacity.add(position).sub(start));
    return position.lt(lengthOf(b)).select(attended.at([b, h, source.clamp(0, attended.shape[2].sub(1)), d]), 0);
  });
  const positionOf = (b: ScalarExpr, row: ScalarExpr): ScalarExpr => {
    const earlier = dropped(startOf(b)).add(row);
    return row
      .lt(capacity)
      .select(earlier.lt(startOf(b)).select(earlier, lengthOf(b)), startOf(b).add(row).sub(capacity));
  };
  return { attended, present, positionOf };
}

/** The queries, keys and values of the new tokens, as [batch, heads, tokens, size]. */
function headsOf(node: Node, g: TensorProgram): TensorExpr[] {
  const counts = ["num_heads", "kv_num_heads", "kv_num_heads"].map((name) => node.int(name));
  const packed = node.optional(1) ? undefined : splitHeads(node.input(), g.total(counts));
  return counts.map((count, i) =>
    packed ? narrow(packed, 1, g.total(counts.slice(0, i)), count) : splitHeads(node.input(i), count),
  );
}

/** The queries or the keys, normalized and rotated if the node asks for that. */
function positioned(node: Node, heads: TensorExpr, role: "q" | "k", { isPrompt, startOf }: Timeline): TensorExpr {
  const gain = node.optional(role === "q" ? 14 : 15);
  const epsilon = node.float(`${role}_norm_epsilon`, node.float("qk_norm_epsilon", 1e-6));
  const x = gain ? rmsNorm(heads, -1, epsilon, gain)[0] : heads;
  if (!node.flag("do_rotary")) return x;
  const cosines = node.input(7);
  const positions = node.optional(9);
  return rotated(x, cosines.sizes(2)[1].mul(2), {
    cosines,
    sines: node.input(8),
    isInterleaved: node.flag("rotary_interleaved"),
    // Of a first prompt's positions, only the very first counts.
    rowOf: (b, s) => [
      positions ? isPrompt.select(positions.at([0, 0]).add(s), positions.atBroadcast([b, s])) : startOf(b).add(s),
    ],
  });
}

/** A sink is one more score for each head, which takes its share of the weight and has no value. */
function withSinks(node: Node, result: TensorExpr, scores: TensorExpr): TensorExpr {
  const sinks = node.optional(11);
  const isSmooth = node.int("smooth_softmax", -1) > 0;
  if (!sinks && !isSmooth) return result;
  const totals = logSumExp(new Reducer(scores, [-1]));
  return result.map((element, [b, h, i]) => {
    const total = totals.at([b, h, i, 0]);
    return element.mul(sigmoid(total.sub(sinks?.at([h]).to(total.type) ?? 0)).to(element.type));
  });
}

export function groupQueryAttention(node: Node, g: TensorProgram): TensorExpr[] {
  const [queries, keys, values] = headsOf(node, g);
  const tokens = queries.shape[2];
  const lasts = grouped(node.input(5));
  const total = g.int(node.input(6).item());
  const isPrompt = tokens.eq(total);
  const lengthOf = (b: ScalarExpr): ScalarExpr => g.int(lasts.at([b])).add(1);
  const startOf = (b: ScalarExpr): ScalarExpr => isPrompt.select(0, lengthOf(b).sub(tokens));
  const timeline = { total, isPrompt, startOf, lengthOf };

  const window = node.int("local_window_size", -1);
  const [k, v] = [positioned(node, keys, "k", timeline), values].map((fresh, i) => {
    const past = node.stored(3 + i) ?? narrow(fresh, 2, 0, 0);
    const cacheOf = node.flag("sliding_window_cache") ? windowedCache : growingCache;
    return cacheOf(past, fresh.to(past.type), timeline, window);
  });
  const bias = node.optional(10);
  const isCausal = node.flag("causal", true);
  const { result, stages } = attend(positioned(node, queries, "q", timeline), k.attended, v.attended, {
    scale: scaleOf(node),
    softcap: node.float("softcap", 0),
    adjust(score, [b, h, i, row]): ScalarExpr {
      const query = startOf(b).add(i);
      const key = k.positionOf(b, row);
      const biased = bias ? score.add(bias.atBroadcast([b, h, i, key.min(bias.shape[3].sub(1))]).widened()) : score;
      const isSeen = key
        .lt(lengthOf(b))
        .and(isCausal ? key.le(query) : 1)
        .and(window < 0 ? 1 : key.gt(query.sub(window)));
      return isSeen.select(biased, -Infinity);
    },
  });
  return [mergeHeads(withSinks(node, result, stages[2])), k.present, v.present];
}
