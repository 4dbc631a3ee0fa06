import * as arith from "../../dialects/arith/ops.ts";
import { type Builder, bool, index, type Rule, rankedTensor, rule, type Value } from "../../dialects/kit.ts";
import * as scf from "../../dialects/scf/ops.ts";
import * as tensor from "../../dialects/tensor/ops.ts";
import { Scan } from "../../dialects/tm_tensor/ops.ts";

/** scan -> a loop along each line, carrying the running total */
export const scanToLoops: Rule = rule("scan-to-loops", Scan, {
  match: ({ inputs: [input], inclusive }) => inclusive && input.is(rankedTensor) && input,
  build(input, outer, { outputs, dimension, region }) {
    const ranges = tensor.sizesOf(outer, input).map((upper) => ({ upper }));
    return scf
      .buildLoopNest(outer, ranges, outputs, (b, indices, carried) => {
        const [output, totals] = carried.map((value) => value.as(rankedTensor));
        const line = indices.toSpliced(dimension, 1);
        const element = b.create(tensor.Extract, { tensor: input, indices });
        const isFirst = b.create(arith.CmpI, {
          predicate: "eq",
          lhs: indices[dimension],
          rhs: arith.indexValue(b, 0).as(index),
        });
        const next = (inner: Builder): Value[] =>
          inner.cloneBody(region.body, [inner.create(tensor.Extract, { tensor: totals, indices: line }), element]);
        const [scalar] = scf.buildIf(b, isFirst.as(bool), () => [element], next);
        return [
          b.create(tensor.Insert, { scalar, dest: output, indices }),
          b.create(tensor.Insert, { scalar, dest: totals, indices: line }),
        ];
      })
      .map((result) => result.as(rankedTensor));
  },
});
