import * as scf from "../../../dialects/scf/ops.ts";
import { coalesceNest } from "../../affine/coalesce/index.ts";
import { isFor } from "../../affine/loops.ts";
import { unrollAffineLoop } from "../../affine/unroll.ts";
import { unrollScfLoop } from "../../affine/unroll-scf.ts";
import { confined, defineOp, firstOperand, i64Attr, opHandle, silenceable, TARGET_FORMAT } from "../kit.ts";

export const LoopUnroll = defineOp("transform.loop.unroll", {
  summary: "Unrolls each `scf.for` or `affine.for` by a factor",
  operands: { target: opHandle },
  attributes: { factor: confined(i64Attr, "whose value is positive", (factor) => factor > 0) },
  format: "$target attr-dict `:` type($target)",
  consumes: firstOperand,
  applyToEach(loop, { op, factor }, { rewriter }) {
    if (!isFor(loop) && loop.def !== scf.For) throw silenceable(op, "failed to unroll, incorrect type of payload");
    const unroll = isFor(loop) ? unrollAffineLoop : unrollScfLoop;
    if (!unroll(rewriter, loop, BigInt(factor))) throw silenceable(op, "failed to unroll");
  },
});

export const LoopCoalesce = defineOp("transform.loop.coalesce", {
  summary: "Makes one loop of the perfect nest that starts at each `scf.for` or `affine.for`",
  operands: { target: opHandle },
  results: { transformed: opHandle },
  format: TARGET_FORMAT,
  consumes: firstOperand,
  applyToEach(loop, { op }, { rewriter }) {
    const merged = (isFor(loop) || loop.def === scf.For) && coalesceNest(rewriter, loop);
    if (!merged) throw silenceable(op, "failed to coalesce");
    return [merged];
  },
});
