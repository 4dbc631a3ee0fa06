import { BOOL, FLOAT32 } from "../../../builder/element-types.ts";
import { repeat } from "../../../builder/loops.ts";
import type { Indices } from "../../../builder/nest.ts";
import { attend } from "../../../builder/ops/attention.ts";
import { refuse } from "../../../builder/refusal.ts";
import type { Operand, ScalarExpr } from "../../../builder/scalar.ts";
import type { TensorExpr, TensorProgram } from "../../../builder/tensor.ts";
import { concat, grouped, moveAxis, overwrite, requireShape, reshape } from "../../../builder/views.ts";
import type { Node, Operators } from "../node.ts";

/** [batch, sequence, heads * size] -> [batch, heads, sequence, size] */
export function splitHeads(x: TensorExpr, heads: Operand): TensorExpr {
  const [batch, sequence, hidden] = x.sizes(3);
  return moveAxis(reshape(x, [batch, sequence, heads, hidden.div(heads)]), 2, 1);
}

export const mergeHeads = (x: TensorExpr): TensorExpr => grouped(moveAxis(x, 1, 2), 1, 2);

/** A scale of 0, or none, stands for the usual one. */
export const scaleOf = (node: Node): number | undefined => node.float("scale", 0) || undefined;

export const cached = (past: TensorExpr | undefined, fresh: TensorExpr): TensorExpr =>
  past ? concat([past, fresh], 2) : fresh;

function attention(node: Node, g: TensorProgram): TensorExpr[] {
  const isPacked = node.input().rank === 3;
  const [q, ...fresh] = node
    .inputs(3)
    .map((x, i) => (isPacked ? splitHeads(x, node.int(i === 0 ? "q_num_heads" : "kv_num_heads")) : x));
  const [k, v] = fresh.map((x, i) => cached(node.optional(4 + i), x));
  const [mask, lengths] = [node.optional(3), node.optional(6)];
  const [before, after] = [
    node.int("left_window_size", -1),
    node.flag("is_causal") ? 0 : node.int("right_window_size", -1),
  ];
  if (mask) g.broadcasts.requireInto(mask.shape.slice(0, -1), q.shape.slice(0, -1));
  const { result, stages } = attend(q, k, v, {
    scale: scaleOf(node),
    softcap: node.float("softcap", 0),
    adjust(score, [b, h, i, j]): ScalarExpr {
      const position = i.add(lengths ? lengths.at([b]).sub(q.shape[2]) : (node.optional(4)?.shape[2] ?? 0));
      // A mask that is shorter than the keys shuts the rest out.
      const width = mask?.shape.at(-1);
      const entry = mask?.atBroadcast([b, h, i, width ? j.min(width.sub(1)) : j]);
      const isAllowed = [
        entry?.type === BOOL && entry,
        width && j.lt(width),
        lengths && j.lt(lengths.at([b])),
        before >= 0 && j.ge(position.sub(before)),
        after >= 0 && j.le(position.add(after)),
      ].flatMap((condition) => condition || []);
      return g.all(isAllowed).select(entry && entry.type !== BOOL ? score.add(entry.to(score.type)) : score, -Infinity);
    },
  });
  const y = isPacked ? mergeHeads(result) : result;
  return node.wants(3) ? [y, k, v, stages[node.int("qk_matmul_output_mode", 0)].to(q.type)] : [y, k, v];
}

export interface Rotation {
  readonly cosines: TensorExpr;
  readonly sines: TensorExpr;
  readonly isInterleaved: boolean;
  /** Where in the two tables a token's angles are. */
  rowOf(batch: ScalarExpr, token: ScalarExpr): Indices;
}

/** Rotates pairs among the first `width` elements of each head of [batch, heads, sequence, size]. */
export function rotated(
  x: TensorExpr,
  width: ScalarExpr,
  { cosines, sines, isInterleaved, rowOf }: Rotation,
): TensorExpr {
  const half = width.div(2);
  return x.map((element, [b, h, s, d]) => {
    const inside = d.min(width.sub(1));
    const [pair, side] = isInterleaved ? [inside.div(2), inside.rem(2)] : [inside.rem(half), inside.div(half)];
    const other = side.like(1).sub(side);
    const partner = x.at([b, h, s, isInterleaved ? pair.mul(2).add(other) : other.mul(half).add(pair)]).widened();
    const [cos, sin] = [cosines, sines].map((table) => table.at([...rowOf(b, s), pair]).widened());
    const turned = element.widened().mul(cos).add(side.eq(0).select(partner.neg(), partner).mul(sin));
    return d.lt(width).select(turned.to(x.type), element);
  });
}

function rotaryEmbedding(node: Node, g: TensorProgram): TensorExpr {
  const [[x, cosines, sines], positions] = [node.inputs(3), node.optional(3)];
  const heads = x.rank === 3 ? splitHeads(x, node.int("num_heads")) : x;
  const result = rotated(heads, g.int(node.int("rotary_embedding_dim", 0) || heads.sizes(4)[3]), {
    cosines,
    sines,
    isInterleaved: node.flag("interleaved"),
    rowOf: (b, s) => (positions ? [positions.atBroadcast([b, s])] : [cosines.shape[0].eq(1).select(0, b), s]),
  });
  return x.rank === 3 ? mergeHeads(result) : result;
}

/** For each token: decay the state, add the outer product of the key and an update, and read it with the query. */
function linearAttention(node: Node, g: TensorProgram): (TensorExpr | undefined)[] {
  const rule = node.choice("update_rule", ["gated_delta", "linear", "gated", "delta"]);
  const [queryHeads, keyHeads] = [node.int("q_num_heads"), node.int("kv_num_heads")];
  const stateHeads = node.int("v_num_heads", 0) || keyHeads;
  const outputHeads = Math.max(queryHeads, stateHeads);
  if (outputHeads % Math.min(queryHeads, stateHeads) !== 0 || stateHeads % keyHeads !== 0)
    refuse("its head counts do not divide");
  const [q, k, v] = [queryHeads, keyHeads, stateHeads].map((heads, i) => splitHeads(node.input(i).to(FLOAT32), heads));
  const decay = rule.includes("gated") ? splitHeads(node.input(4).to(FLOAT32), stateHeads) : undefined;
  const rates = rule.includes("delta") ? node.input(5).to(FLOAT32) : undefined;
  const [[batch, , length, keySize], valueSize] = [k.shape, v.shape[3]];
  const [shape, past] = [[batch, stateHeads, keySize, valueSize], node.optional(3)];
  if (past) requireShape(past, shape);
  const scale = g.number(node.float("scale", 0) || g.number(1, FLOAT32).div(keySize.to(FLOAT32).sqrt()), FLOAT32);

  const start: [TensorExpr, TensorExpr, TensorExpr] = [
    past?.to(FLOAT32) ?? g.filled(shape, scale.like(0)),
    g.empty([batch, outputHeads, length, valueSize], FLOAT32),
    g.empty([batch, node.wants(2) ? length : 0, ...shape.slice(1)], FLOAT32),
  ];
  const [last, outputs, states] = repeat(g, length, start, (t, [state, written, history]): typeof start => {
    const keyAt = (b: ScalarExpr, h: ScalarExpr, d: ScalarExpr): ScalarExpr =>
      k.at([b, h.div(stateHeads / keyHeads), t, d]);
    const decayed = decay ? state.map((s, [b, h, d]) => s.mul(decay.atBroadcast([b, h, t, d]).exp())) : state;
    const recalled =
      rates &&
      g.sum([batch, stateHeads, valueSize], [keySize], ([b, h, e], [d]) =>
        decayed.at([b, h, d, e]).mul(keyAt(b, h, d)),
      );
    const next = decayed.map((s, [b, h, d, e]) => {
      const value = v.at([b, h, t, e]);
      return s.add(
        keyAt(b, h, d).mul(
          rates && recalled ? rates.atBroadcast([b, t, h]).mul(value.sub(recalled.at([b, h, e]))) : value,
        ),
      );
    });
    const output = g.sum([batch, outputHeads, 1, valueSize], [keySize], ([b, h, , e], [d]) =>
      q.at([b, h.div(outputHeads / queryHeads), t, d]).mul(next.at([b, h.div(outputHeads / stateHeads), d, e])),
    );
    const recorded = node.wants(2)
      ? overwrite(history, reshape(next, shape.toSpliced(1, 0, 1)), [0, t, 0, 0, 0])
      : history;
    return [next, overwrite(written, output, [0, 0, t, 0]), recorded];
  });
  const [type, stateType] = [node.input().type, (past ?? node.input()).type];
  return [mergeHeads(outputs).map((sum) => sum.mul(scale).to(type)), last.to(stateType), states.to(stateType)];
}

export const ATTENTION: Operators = {
  Attention: attention,
  RotaryEmbedding: rotaryEmbedding,
  LinearAttention: linearAttention,
};
