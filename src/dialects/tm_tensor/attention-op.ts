import {
  compatibleShapes,
  defineOp,
  FloatType,
  i1,
  normalizer,
  poison,
  range,
  type Scalar,
  type ShapedData,
} from "../kit.ts";
import {
  checkShape,
  forEachLine,
  INS_AND_OUTS,
  insAndOuts,
  RESULTS,
  updateOutputs,
  verifyInsAndOuts,
} from "../shared/ins-and-outs.ts";

/** The shapes that the key, value and output must have, given the query's and the value's. */
function expectedShapes(query: readonly number[], value: readonly number[]): number[][] {
  const batch = query.slice(0, -2);
  const [[queries, depth], [keys, width]] = [query.slice(-2), value.slice(-2)];
  return [
    [...batch, keys, depth],
    [...batch, keys, width],
    [...batch, queries, width],
  ];
}

/** What a mask adds to a score. A dimension of size 1 stands for all. */
function maskTerm(mask: ShapedData | undefined, indices: readonly number[]): Scalar {
  const element = mask?.at(indices.map((index, dim) => (mask.shape[dim] === 1 ? 0 : index))) ?? 0;
  if (typeof element !== "bigint") return element;
  return element ? 0 : Number.NEGATIVE_INFINITY;
}

function dot(count: number, a: (i: number) => Scalar, b: (i: number) => Scalar): number | typeof poison {
  let sum = 0;
  for (let i = 0; i < count; i++) {
    const [left, right] = [a(i), b(i)];
    if (left === poison || right === poison) return poison;
    sum += Number(left) * Number(right);
  }
  return sum;
}

/** All zeros if every score is masked out. */
function softmax(scores: readonly Scalar[]): readonly Scalar[] {
  if (scores.includes(poison)) return scores.map(() => poison);
  const largest = scores.map(Number).reduce((a, b) => Math.max(a, b), Number.NEGATIVE_INFINITY);
  if (largest === Number.NEGATIVE_INFINITY) return scores.map(() => 0);
  const powers = scores.map((score) => Math.exp(Number(score) - largest));
  const total = powers.reduce((a, b) => a + b);
  return powers.map((power) => power / total);
}

export const Attention = defineOp("tm_tensor.attention", {
  summary: "softmax(query * keyᵀ / √depth + mask) * value, where a false in a mask of `i1` hides a key",
  ...insAndOuts,
  format: `attr-dict ${INS_AND_OUTS} ${RESULTS}`,
  verify(view) {
    const problem = verifyInsAndOuts(view, [3, 4], 1);
    if (problem) return problem;
    const [query, key, value, mask] = view.inputs.map(({ type }) => type);
    const others = [key, value, view.outputs[0].type];
    if (![query, ...others].every(({ element }) => element instanceof FloatType)) return "expected float operands";
    if (query.shape.length < 2 || [...others, mask ?? query].some(({ shape }) => shape.length !== query.shape.length))
      return "expected operands of one rank, which is at least 2";
    if (mask && mask.element !== i1 && !(mask.element instanceof FloatType)) return "expected a mask of floats or i1";
    return (
      expectedShapes(query.shape, value.shape).some((shape, i) => !compatibleShapes(shape, others[i].shape)) &&
      "expected the shapes of query, key, value and output to agree"
    );
  },
  evaluate: (args, { outputs }) =>
    updateOutputs(args, ([query, key, value, mask], [output]) => {
      for (const [i, shape] of expectedShapes(query.shape, value.shape).entries())
        checkShape([key, value, output][i].shape, shape);
      const round = normalizer(outputs[0].type.element);
      const last = query.shape.length - 1;
      const [keys, depth] = key.shape.slice(-2);
      forEachLine(query.shape, last, (at, rest) => {
        const batch = rest.slice(0, -1);
        const scores = range(keys).map((k) => {
          const score = dot(
            depth,
            (d) => query.at(at(d)),
            (d) => key.at([...batch, k, d]),
          );
          const term = maskTerm(mask, at(k));
          // A key that is hidden by a false leaves no trace, not even a NaN.
          if (term === -Infinity && typeof mask?.elements[0] === "bigint") return term;
          return score === poison || term === poison ? poison : score / Math.sqrt(depth) + Number(term);
        });
        const weights = softmax(scores);
        for (let n = 0; n < value.shape[last]; n++)
          output.store(
            at(n),
            round(
              dot(
                keys,
                (k) => weights[k],
                (k) => value.at([...batch, k, n]),
              ),
            ),
          );
      });
    }),
});
