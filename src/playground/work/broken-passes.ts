// Rules with faults, on purpose. Each is a mistake that a real compiler has made, and the examples show it being caught.
import * as arith from "../../dialects/arith/ops.ts";
import { applyGreedily, definePass, type Pass, producer, type Rule, rule } from "../../dialects/kit.ts";
import * as shape from "../../dialects/shape/ops.ts";
import * as tensor from "../../dialects/tensor/ops.ts";
import * as vector from "../../dialects/vector/ops.ts";

/** v[] -> v, which is wrong if v has rank 0, and the result is its one element */
const extractOfNothing = rule("extract-at-no-position", vector.Extract, {
  match: ({ source, static_position }) => static_position.length === 0 && source,
  build: (source) => source,
});

/** shape_of(x)[i] -> tensor.dim(x, i), which is wrong if x is a memref */
const extentOfShape = rule("extent-of-shape", tensor.Extract, {
  match: ({ tensor: extents }) => producer(extents, shape.ShapeOf)?.arg,
  build: (source, b, { indices: [index] }) => b.insert(tensor.Dim.instantiate({ source, index }, b.location)).result,
});

/** Moves a sum next to a product that uses it, which is wrong if something earlier uses it too */
const sinkProducer = rule("sink-producer", arith.MulI, {
  match({ op, lhs }) {
    const sum = producer(lhs, arith.AddI)?.op;
    return sum?.next !== op && sum;
  },
  rewrite: (sum, _, { op }) => sum.moveBefore(op),
});

/** (x * c) / c -> x, which is wrong if the product wraps */
const cancelFactor = rule("cancel-common-factor", arith.DivSI, {
  match({ lhs, rhs }) {
    const product = producer(lhs, arith.MulI);
    return product?.rhs === rhs && product.lhs;
  },
  build: (factor) => factor,
});

function brokenPass(name: string, broken: Rule): Pass {
  return definePass({
    name,
    summary: `Applies the faulty rule '${broken.name}'`,
    run: (op, rewriter) => applyGreedily(rewriter, op, [broken]),
  });
}

export const brokenPasses: readonly Pass[] = [
  brokenPass("broken-extract", extractOfNothing),
  brokenPass("broken-extent", extentOfShape),
  brokenPass("broken-fusion", sinkProducer),
  brokenPass("broken-division", cancelFactor),
];
