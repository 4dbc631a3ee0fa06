import { BOOL } from "../element-types.ts";
import type { Indices } from "../nest.ts";
import type { Operand, ScalarExpr } from "../scalar.ts";
import type { TensorExpr } from "../tensor.ts";
import { requireShape, reshape } from "../views.ts";
import { softmax } from "./softmax.ts";

export interface AttentionOptions {
  /** One over the root of the head size, unless set. */
  readonly scale?: Operand;
  /** Bounds the scores smoothly, unless it is 0. */
  readonly softcap?: number;
  /** Biases or masks the score at [...batch, query, key]. */
  adjust?(score: ScalarExpr, i: Indices): ScalarExpr;
}

export interface Attended {
  readonly result: TensorExpr;
  /** The scores once scaled, capped and adjusted, and then the weights. */
  readonly stages: readonly TensorExpr[];
}

/** `score` under an element of a mask: a float is added, and a false or zero integer hides the key. */
export function masked(score: ScalarExpr, entry: ScalarExpr): ScalarExpr {
  return entry.isFloat ? score.add(entry.to(score.type)) : entry.to(BOOL).select(score, -Infinity);
}

/**
 * softmax(q kᵀ * scale) v over [...batch, sequence, size], in float32 at least. A query that may attend to nothing gives
 * zeros. In the last batch dimension, runs of query heads may share one head of keys and values.
 */
export function attend(q: TensorExpr, k: TensorExpr, v: TensorExpr, options: AttentionOptions = {}): Attended {
  const { program } = q;
  const { scale, softcap, adjust } = options;
  const [queries, size] = q.shape.slice(-2);
  const [keys, valueSize] = v.sizes(q.rank).slice(-2);
  const batch = q.shape.slice(0, -2);
  const sharedBatch = [...batch.slice(0, -1), ...k.sizes(q.rank).slice(-3, -2)];
  requireShape(k, [...sharedBatch, keys, size]);
  requireShape(v, [...sharedBatch, keys, valueSize]);
  const heads = batch.at(-1) ?? program.int(1);
  const shared = sharedBatch.at(-1) ?? heads;
  const run = heads.is(shared) ? program.int(1) : heads.div(shared.max(1));
  program.requireEqual(heads, run.mul(shared), "its query heads are not a multiple of its key heads");

  /** result[batch, query, column] = the sum over r of left[batch, query, r] * right(the shared batch, column, r) */
  const contract = (
    left: TensorExpr,
    columns: ScalarExpr,
    right: (at: Indices, column: ScalarExpr, r: ScalarExpr) => ScalarExpr,
  ): TensorExpr => {
    const sums = program.sum([...sharedBatch, run, queries, columns], left.shape.slice(-1), (i, [r]) => {
      const at = i.slice(0, -3);
      const [member, query, column] = i.slice(-3);
      const own = at.map((index, dim) => (dim === at.length - 1 ? index.mul(run).add(member) : index));
      const factor = left.at([...own, query, r]).widened();
      return factor.mul(right(at, column, r).to(factor.type));
    });
    return reshape(sums, [...batch, queries, columns]);
  };

  const scaled = contract(q, keys, (at, key, d) => k.at([...at, key, d])).map((product) =>
    product.mul(
      scale === undefined ? product.like(1).div(size.to(product.type).sqrt()) : program.number(scale, product.type),
    ),
  );
  const capped = softcap ? scaled.map((score) => score.div(softcap).tanh().mul(softcap)) : scaled;
  const adjusted = adjust ? capped.map(adjust) : capped;
  const weights = softmax(adjusted, q.rank - 1, { zeroesMaskedLines: true });
  const sums = contract(weights, valueSize, (at, d, key) => v.at([...at, key, d]));
  return { result: sums.to(q.type), stages: [scaled, capped, adjusted, weights] };
}
