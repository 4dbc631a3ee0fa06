import { choose } from "../../../builder/loops.ts";
import type { Indices } from "../../../builder/nest.ts";
import { attend } from "../../../builder/ops/attention.ts";
import { Reducer } from "../../../builder/ops/reduction.ts";
import { refuse } from "../../../builder/refusal.ts";
import type { Operand, ScalarExpr } from "../../../builder/scalar.ts";
import type { TensorExpr, TensorProgram } from "../../../builder/tensor.ts";
import { concat, grouped, leading, narrow, requireShape } from "../../../builder/views.ts";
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
  readonly tokens: ScalarExpr;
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

/** How many leading rows of `past` no item's new tokens replace. */
function untouchedRows(past: TensorExpr, { total, tokens, startOf }: Timeline): ScalarExpr {
  const { program: g } = past;
  const [batch, , rows] = past.sizes(4);
  const starts = g.compute([batch], ([b]) => startOf(b).add(tokens).le(total.max(rows)).select(startOf(b), -1));
  const first = g.int(new Reducer(starts, [0]).fold(rows, "min").item());
  g.requireAtLeast(first, 0, "an item's length is less than its new tokens, or more than the total");
  return first.min(rows);
}

/** It is a concatenation that begins with the past, so that the compiler can append in place. */
function growingCache(past: TensorExpr, fresh: TensorExpr, timeline: Timeline, untouched: ScalarExpr): Cache {
  const { program: g } = past;
  const { total, tokens, startOf } = timeline;
  const rows = past.sizes(4)[2];
  const rowsFrom = (first: ScalarExpr, count: ScalarExpr, otherwise: (at: Indices) => Operand): TensorExpr =>
    g.compute(past.shape.with(2, count), ([b, h, i, d]) => {
      const row = first.add(i);
      const token = row.sub(startOf(b));
      const isNew = token.ge(0).and(token.lt(tokens));
      return isNew.select(fresh.at([b, h, token.clamp(0, tokens.sub(1)), d]), otherwise([b, h, row, d]));
    });
  requireShape(fresh, past.shape.with(2, tokens));
  const replaced = rowsFrom(untouched, rows.sub(untouched), (at) => past.at(at));
  const added = rowsFrom(rows, total.sub(rows).max(0), () => 0);
  const present = concat([leading(past, 2, untouched), replaced, added], 2);
  return { attended: present, present, positionOf: (_, row) => row };
}

/** The same as one formula, which is one kernel, and of which the host need not read the lengths. */
function selectedCache(
  past: TensorExpr,
  fresh: TensorExpr,
  { total, tokens, startOf }: Timeline,
  hasPast: boolean,
): Cache {
  const { program: g } = past;
  const rows = past.sizes(4)[2];
  const length = hasPast ? rows.add(total.sub(rows).max(0)) : total;
  requireShape(past, fresh.shape.with(2, rows));
  const present = g.compute(fresh.shape.with(2, length), ([b, h, row, d]) => {
    const token = row.sub(startOf(b));
    // An item whose length does not fit fails as an index out of range.
    const fits = startOf(b).ge(0).and(startOf(b).add(tokens).le(length));
    const added = fresh.at([b, h, fits.select(token.clamp(0, tokens.sub(1)), -1), d]);
    const kept = hasPast ? row.lt(rows).select(past.at([b, h, row.min(rows.sub(1)), d]), 0) : 0;
    return token.ge(0).and(token.lt(tokens)).select(added, kept);
  });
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

function attendTo(
  node: Node,
  queries: TensorExpr,
  [k, v]: readonly Cache[],
  { startOf, lengthOf }: Timeline,
): TensorExpr {
  const window = node.int("local_window_size", -1);
  const bias = node.optional(10);
  const isCausal = node.flag("causal", true);
  const { result, stages } = attend(queries, k.attended, v.attended, {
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
  return withSinks(node, result, stages[2]);
}

/** The result by heads, and the two caches. */
function attendedWith(
  node: Node,
  timeline: Timeline,
  cacheOf: (past: TensorExpr, fresh: TensorExpr) => Cache,
): TensorExpr[] {
  const [queries, keys, values] = headsOf(node, node.input().program);
  const [k, v] = [positioned(node, keys, "k", timeline), values].map((fresh, i) => {
    const past = node.stored(3 + i) ?? narrow(fresh, 2, 0, 0);
    return cacheOf(past, fresh.to(past.type));
  });
  return [attendTo(node, positioned(node, queries, "q", timeline), [k, v], timeline), k.present, v.present];
}

function withCaches(node: Node, g: TensorProgram, timeline: Timeline): readonly TensorExpr[] {
  const window = node.int("local_window_size", -1);
  if (node.flag("sliding_window_cache"))
    return attendedWith(node, timeline, (past, fresh) => windowedCache(past, fresh, timeline, window));
  if (node.isForGpu) {
    const branch = (hasPast: boolean) => (): TensorExpr[] =>
      attendedWith(node, timeline, (past, fresh) => selectedCache(past, fresh, timeline, hasPast));
    // An empty past has no element to read, even in vain.
    return choose(g, (node.stored(3)?.sizes(4)[2] ?? g.int(0)).gt(0), branch(true), branch(false));
  }
  let untouched: ScalarExpr | undefined;
  return attendedWith(node, timeline, (past, fresh) => {
    untouched ??= untouchedRows(past, timeline);
    return growingCache(past, fresh, timeline, untouched);
  });
}

export function groupQueryAttention(node: Node, g: TensorProgram): TensorExpr[] {
  const tokens = node.input().sizes(3)[1];
  const lasts = grouped(node.input(5));
  const total = g.int(node.input(6).item());
  const isPrompt = tokens.eq(total);
  const lengthOf = (b: ScalarExpr): ScalarExpr => g.int(lasts.at([b])).add(1);
  const startOf = (b: ScalarExpr): ScalarExpr => isPrompt.select(0, lengthOf(b).sub(tokens));
  const [result, ...presents] = withCaches(node, g, { total, tokens, isPrompt, startOf, lengthOf });
  return [mergeHeads(result), ...presents];
}
