import assert from "node:assert/strict";
import { test } from "node:test";
import { createContext, parse, pipelineFor } from "../../api/ir.ts";
import { Parallel } from "../../dialects/affine/ops.ts";
import { AffineConstant, AffineDim, AffineMap, definePass } from "../../dialects/kit.ts";
import { ON_DEMAND } from "../../testing/on-demand.ts";
import { fuzz } from "../../tools/fuzz/campaign.ts";
import { reproducerOf } from "../../tools/fuzz/findings.ts";
import { Generator } from "../../tools/fuzz/generate.ts";
import { REWRITE_PROFILE } from "../../tools/fuzz/palette.ts";
import { PassesSubject } from "../../tools/fuzz/passes-subject.ts";
import { variableOf } from "./dependences/domain.ts";
import { buildApply, findOps } from "./loops.ts";

/** The interpreter runs a parallel loop in order, which would hide a dependence. This takes normalized loops. */
const runBackwards = definePass({
  name: "run-backwards",
  summary: "Reverses the order of the iterations of parallel loops",
  run(root, rewriter) {
    for (const op of findOps(root, ({ def }) => def === Parallel)) {
      const { lowerBoundsMap, upperBoundsMap, region, results } = Parallel.view(op);
      const [end, ...others] = upperBoundsMap.results;
      const isPlain = lowerBoundsMap === AffineMap.constant(0) && others.length + results.length === 0;
      if (!isPlain || !(end instanceof AffineConstant)) continue;
      rewriter.apply("run-backwards", op, (b) => {
        const { uses } = variableOf(op);
        const map = AffineMap.get(1, 0, [end.sub(1).sub(AffineDim.get(0))]);
        const mirrored = buildApply(b.atStart(region.body), { map, operands: [variableOf(op)] });
        for (const use of uses) use.set(mirrored);
      });
    }
  },
});

const PIPELINES = [
  "affine-parallelize,affine-loop-normalize,run-backwards",
  "affine-loop-fusion,affine-scalrep",
  "affine-loop-fusion{maximal}",
  "affine-loop-tile{tile-sizes=2,3 separate},affine-simplify-structures",
  "affine-loop-unroll-jam{unroll-jam-factor=2},affine-loop-unroll{cleanup-unroll}",
  "affine-loop-invariant-code-motion,affine-loop-normalize,affine-loop-coalescing",
];

test("generated loop nests keep their values", async () => {
  const context = createContext(ON_DEMAND);
  const generator = new Generator(context, { ...REWRITE_PROFILE, dialects: ["affine"] }, 0);
  const subject = new PassesSubject(
    context,
    PIPELINES.map((text) => pipelineFor(parse(""), text, [...ON_DEMAND.passes, runBackwards])),
  );
  const { findings, tally } = await fuzz(generator, subject, { count: 150 });
  assert.deepEqual(
    findings.map((each) => reproducerOf(each, "")),
    [],
  );
  assert.ok(tally.compared > 40, `${tally.compared} were changed`);
});
