import * as affine from "../../dialects/affine/ops.ts";
import { indexValue } from "../../dialects/arith/ops.ts";
import {
  applyGreedily,
  type Builder,
  definePass,
  type IndexType,
  type Rule,
  rankedMemRef,
  ruleForAny,
  type Value,
} from "../../dialects/kit.ts";
import {
  inlineBody,
  isBuffer,
  isStructuredDef,
  loopRanges,
  operandsOf,
  type Structured,
} from "../../dialects/linalg/ops.ts";
import * as memref from "../../dialects/memref/ops.ts";
import { buildLoopNest } from "../../dialects/scf/ops.ts";
import * as tensor from "../../dialects/tensor/ops.ts";
import { cleanups } from "./cleanups.ts";

/** One iteration of a structured op on buffers: its loads, its body and its stores. */
export function buildIteration(b: Builder, nest: Structured, point: readonly Value<IndexType>[]): void {
  const indicesOf = (operand: number): Value<IndexType>[] =>
    affine.foldedApplyEach(b, nest.indexingMaps[operand], point).map((position) => indexValue(b, position));
  const elements = operandsOf(nest).map((operand, i) =>
    isBuffer(operand) ? b.create(memref.Load, { memref: operand, indices: indicesOf(i) }) : operand,
  );
  const positions = nest.inits.map((_, i) => indicesOf(nest.inputs.length + i));
  for (const [i, value] of inlineBody(b, nest, elements, (_, loop) => point[loop]).entries())
    b.create(memref.Store, { value, memref: nest.inits[i].as(rankedMemRef), indices: positions[i] });
}

/** A nest of `scf.for` that does what a structured op on buffers does. */
function buildLoops(b: Builder, nest: Structured): void {
  const ranges = loopRanges(b, nest).map((upper) => ({ upper }));
  buildLoopNest(b, ranges, [], (inner, point) => buildIteration(inner, nest, point));
}

/** generic(buffers) -> for i, j: store(body(load)) */
export const structuredToLoops: Rule = ruleForAny("linalg-to-loops", isStructuredDef, {
  match: (op) => op.uses.some((use) => isBuffer(use.value)) && op.ask("structured"),
  build(nest, b) {
    buildLoops(b, nest);
    return [];
  },
});

export const convertLinalgToLoops = definePass({
  name: "convert-linalg-to-loops",
  summary: "Replaces structured ops on buffers by loops of loads and stores",
  requires: ["linalg", "scf"],
  run(op, rewriter) {
    const tidying = cleanups(rewriter.context, [memref.Dim, tensor.Dim, affine.Apply]);
    applyGreedily(rewriter, op, [...tidying, structuredToLoops], { topDown: false });
  },
});
