import { UnrealizedConversionCast } from "../../dialects/builtin/ops.ts";
import { definePass, type Operation } from "../../dialects/kit.ts";
import { canReconcile, reconcileCasts } from "../../rewrite/conversion/reconcile.ts";

export const reconcileUnrealizedCasts = definePass({
  name: "reconcile-unrealized-casts",
  summary: "Removes the conversion casts that undo each other, or that nothing uses",
  run(root, rewriter) {
    const casts = new Set<Operation>();
    root.walk((op) => {
      if (op.def === UnrealizedConversionCast) casts.add(op);
    });
    if (canReconcile(casts)) rewriter.apply("reconcile-casts", root, () => reconcileCasts(casts));
  },
});
