// A rule with a fault, on purpose. docs/debugging.md finds it.
import { applyGreedily, arith, definePass, type Pass, producer, rule } from "tessera-mlir";

/** index_castui(index_castui(x)) -> x, which is wrong if the type in between is narrower */
const cancelCasts = rule("cancel-index-casts", arith.IndexCastUI, {
  match({ in: between, out }) {
    const original = producer(between, arith.IndexCastUI)?.in;
    return original?.type === out.type && original;
  },
  build: (original) => original,
});

export const passes: Pass[] = [
  definePass({
    name: "cancel-casts",
    summary: "Drops pairs of index casts",
    run(op, rewriter) {
      applyGreedily(rewriter, op, [cancelCasts]);
    },
  }),
];
