import { indexValue } from "../dialects/arith/ops.ts";
import {
  applyGreedily,
  booleanOption,
  DiagnosticError,
  definePass,
  index,
  type Pass,
  plainError,
  RankedType,
  type Rule,
  rule,
  ruleForAny,
} from "../dialects/kit.ts";
import { memrefFolds } from "../dialects/memref/index.ts";
import * as memref from "../dialects/memref/ops.ts";
import * as scf from "../dialects/scf/ops.ts";
import { constantOfMixed } from "../dialects/shared/mixed.ts";
import { tensorFolds } from "../dialects/tensor/index.ts";
import * as tensor from "../dialects/tensor/ops.ts";

/** dim(op(operands), i) -> size i, computed from the operands */
const dimOfResult = ruleForAny("dim-of-result", [tensor.Dim, memref.Dim], {
  match(op) {
    const [source, position] = op.operands;
    const dim = constantOfMixed(position.as(index)) ?? -1;
    const isInRange = source.type instanceof RankedType && dim >= 0 && dim < source.type.rank;
    const shapes = isInRange && source.definingOp?.ask("resultShapes");
    return shapes && { shapes, result: source.index, dim };
  },
  build: ({ shapes, result, dim }, b) => indexValue(b, shapes(b)[result][dim]),
});

/** dim(shared output of a forall, i) -> dim(its initial value, i). Other loops may change a carried tensor's shape. */
const dimOfSharedOutput = rule("dim-of-shared-output", tensor.Dim, {
  match({ source }) {
    const owner = source.block?.parentOp;
    const loop = owner?.def === scf.Forall ? owner.ask("loop") : undefined;
    const init = loop?.inits[loop.iterArgs.indexOf(source)]?.value;
    return init?.is(tensor.tensorWithDims) && init;
  },
  rewrite: (source, _, { op }) => tensor.Dim.update(op, { source }),
});

/** Turns size queries on results into arithmetic on the sizes of operands. */
export const resultDimRules: readonly Rule[] = [dimOfResult, dimOfSharedOutput];

function resolvingPass(name: string, summary: string): Pass {
  return definePass({
    name,
    summary,
    options: { "error-on-pattern-iteration-limit": booleanOption(true, "Fail if the rewrites do not settle") },
    requires: ["affine", "arith", "memref", "tensor"],
    run(op, rewriter, options) {
      const rules = [...tensorFolds, ...memrefFolds, ...resultDimRules];
      if (!applyGreedily(rewriter, op, rules, { topDown: false }) && options["error-on-pattern-iteration-limit"])
        throw new DiagnosticError(plainError(op, "dim operation resolution hit pattern iteration limit"));
    },
  });
}

export const resolveRankedResultDims: Pass = resolvingPass(
  "resolve-ranked-shaped-type-result-dims",
  "Computes the sizes of ranked results from their ops' operands",
);

/** No built-in op describes an unranked result, so the two passes differ only in name. */
export const resolveResultDims: Pass = resolvingPass(
  "resolve-shaped-type-result-dims",
  "Computes the sizes of results from their ops' operands",
);
