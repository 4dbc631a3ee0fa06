import { indexValue } from "../../dialects/arith/constant.ts";
import { CmpI } from "../../dialects/arith/ops.ts";
import {
  type Builder,
  bool,
  definePass,
  type Operation,
  type Pass,
  type Rule,
  rule,
  signlessIntegerOrIndex,
  typesOf,
  type Value,
} from "../../dialects/kit.ts";
import { neverRuns } from "../../dialects/scf/dimensions.ts";
import * as scf from "../../dialects/scf/ops.ts";
import { nextInductionValue } from "../convert-scf-to-cf.ts";
import { opsInside } from "../ops-inside.ts";
import { applyPatterns } from "../patterns.ts";

/** for -> while, which carries the induction variable first */
const forToWhile = rule("for-to-while", scf.For, {
  match: () => true,
  build(_, b, loop) {
    const { op, region, lowerBound, upperBound, initArgs, unsignedCmp } = loop;
    const inits = [lowerBound, ...initArgs];
    const before = b.region(typesOf(inits), (inner, args) => {
      const lhs = args[0].as(signlessIntegerOrIndex);
      const condition = inner.create(CmpI, { predicate: unsignedCmp ? "ult" : "slt", lhs, rhs: upperBound }).as(bool);
      inner.create(scf.Condition, { condition, args });
    });
    const { body } = region;
    body.terminator.setOperands([
      nextInductionValue(b.atStart(body), loop, body.arguments[0]),
      ...body.terminator.operands,
    ]);
    return b
      .create(scf.While, { inits, before, after: region, results: typesOf(inits), discardable: op.attributes })
      .slice(1);
  },
});

/** Replaces an `scf.forall` by a nest of `scf.for`, and gives those, outermost first. */
export function forallToLoops(b: Builder, loop: scf.ForallView): Operation[] {
  const loops: Operation[] = [];
  const dimensions = scf.forallDimensions(loop);
  const values = (part: keyof scf.Dimension): ReturnType<typeof indexValue>[] =>
    dimensions.map((dimension) => indexValue(b, dimension[part]));
  const [lowers, uppers, steps] = [values("lower"), values("upper"), values("step")];
  const ranges = lowers.map((lower, i) => ({ lower, upper: uppers[i], step: steps[i] }));
  let counters: readonly Value[] = [];
  const results = scf.buildLoopNest(b, ranges, loop.outputs, (inner, indices, shared) => {
    counters = indices;
    return scf.inlineIteration(inner, loop, indices, shared);
  });
  loop.op.replaceWith(results);
  for (const { block } of counters) if (block?.parentOp) loops.push(block.parentOp);
  return loops;
}

/** forall -> a nest of for, which carries the shared tensors */
const forallToFor = rule("forall-to-for", scf.Forall, {
  match: scf.hasExactBounds,
  rewrite: (_, b, loop) => void forallToLoops(b, loop),
});

/** forall without shared tensors -> parallel */
const forallToParallel = rule("forall-to-parallel", scf.Forall, {
  match(loop) {
    const dimensions = scf.forallDimensions(loop);
    const isPlain = loop.outputs.length === 0 && scf.hasExactBounds(loop);
    return isPlain && dimensions.length > 0 && !dimensions.some(neverRuns) && dimensions;
  },
  rewrite(dimensions, b, loop) {
    scf.buildParallel(b, dimensions, (inner, indices) => scf.inlineIteration(inner, loop, indices, []));
    loop.op.previous?.setAttribute("mapping", loop.mapping);
    loop.op.erase();
  },
});

function convertingForalls(name: string, summary: string, conversion: Rule): Pass {
  return definePass({
    name,
    summary,
    requires: ["arith", "tensor"],
    run(root, rewriter) {
      for (const op of opsInside(root).reverse()) {
        const change = op.def === scf.Forall && conversion.attempt(op);
        if (change) rewriter.apply(conversion.name, op, change);
      }
    },
  });
}

export const conversionPasses: readonly Pass[] = [
  definePass({
    name: "scf-for-to-while",
    summary: "Turns each `scf.for` into an `scf.while`",
    requires: ["arith"],
    run: (root, rewriter) => applyPatterns(rewriter, root, [forToWhile]),
  }),
  convertingForalls("scf-forall-to-for", "Turns each `scf.forall` into a nest of `scf.for`", forallToFor),
  convertingForalls(
    "scf-forall-to-parallel",
    "Turns each `scf.forall` on buffers into an `scf.parallel`",
    forallToParallel,
  ),
];
