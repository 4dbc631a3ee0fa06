import type { Indices } from "../../../builder/nest.ts";
import { logSoftmax } from "../../../builder/ops/softmax.ts";
import type { ScalarExpr } from "../../../builder/scalar.ts";
import type { TensorExpr } from "../../../builder/tensor.ts";
import { requireShape } from "../../../builder/views.ts";
import type { Node, Operators } from "../node.ts";

function negativeLogLikelihood(node: Node, scores: TensorExpr): TensorExpr {
  const [g, labels, weights] = [scores.program, node.input(1), node.optional(2)];
  requireShape(labels, scores.shape.toSpliced(1, 1));
  /** `term` of a sample's class and that class's weight, or 0 if the sample is ignored. */
  const weighted = (i: Indices, term: (label: ScalarExpr, weight: ScalarExpr) => ScalarExpr): ScalarExpr => {
    const given = g.int(labels.at(i));
    const counts = g.all(node.ints("ignore_index", []).map((ignored) => given.ne(ignored)));
    const label = counts.select(given, 0);
    return counts.select(term(label, (weights?.at([label]) ?? g.number(1, scores.type)).widened()), 0);
  };
  const lossAt = (i: Indices): ScalarExpr =>
    weighted(i, (label, weight) =>
      scores
        .at(i.toSpliced(1, 0, label))
        .widened()
        .neg()
        .mul(weight),
    );
  const reduction = node.choice("reduction", ["mean", "sum", "none"]);
  if (reduction === "none") return g.compute(labels.shape, lossAt).to(scores.type);
  const total = g.sum([], labels.shape, (_, i) => lossAt(i));
  if (reduction === "sum") return total.to(scores.type);
  const totalWeight = g.sum([], labels.shape, (_, i) => weighted(i, (_, weight) => weight));
  return g.map([total, totalWeight], (loss, weight) => loss.div(weight).to(scores.type));
}

export const LOSSES: Operators = {
  NegativeLogLikelihoodLoss: (node) => negativeLogLikelihood(node, node.input()),
  SoftmaxCrossEntropyLoss: (node) => {
    const logProbabilities = logSoftmax(node.input(), 1);
    return [negativeLogLikelihood(node, logProbabilities), logProbabilities];
  },
};
