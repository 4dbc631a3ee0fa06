import * as affine from "../../dialects/affine/ops.ts";
import { indexValue } from "../../dialects/arith/ops.ts";
import {
  type Builder,
  definePass,
  type IndexType,
  type MemRefType,
  type Pass,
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
  staticLoopRanges,
} from "../../dialects/linalg/ops.ts";
import * as memref from "../../dialects/memref/ops.ts";
import { buildLoopNest } from "../../dialects/scf/ops.ts";
import type { Mixed } from "../../dialects/shared/mixed.ts";
import * as tensor from "../../dialects/tensor/ops.ts";
import { applyPatterns } from "../patterns.ts";
import { cleanups } from "./cleanups.ts";

/** The ops that reach one element of a buffer. */
export interface ElementAccess {
  load(b: Builder, memref: Value<MemRefType>, indices: readonly Value<IndexType>[]): Value;
  store(b: Builder, value: Value, memref: Value<MemRefType>, indices: readonly Value<IndexType>[]): void;
}

const plainAccess: ElementAccess = {
  load: (b, buffer, indices) => b.create(memref.Load, { memref: buffer, indices }),
  store: (b, value, buffer, indices) => void b.create(memref.Store, { value, memref: buffer, indices }),
};

/** One iteration of a structured op on buffers: its loads, its body and its stores. */
export function buildIteration(
  b: Builder,
  nest: Structured,
  point: readonly Value<IndexType>[],
  access: ElementAccess = plainAccess,
): void {
  const indicesOf = (operand: number): Value<IndexType>[] =>
    affine.foldedApplyEach(b, nest.indexingMaps[operand], point).map((position) => indexValue(b, position));
  const elements = operandsOf(nest).map((operand, i) =>
    isBuffer(operand) ? access.load(b, operand, indicesOf(i)) : operand,
  );
  const positions = nest.inits.map((_, i) => indicesOf(nest.inputs.length + i));
  const extents = staticLoopRanges(nest);
  const indexIn = (_: Builder, loop: number): Mixed => (extents[loop] === 1 ? 0 : point[loop]);
  for (const [i, value] of inlineBody(b, nest, elements, indexIn).entries())
    access.store(b, value, nest.inits[i].as(rankedMemRef), positions[i]);
}

/** Builds loops of these extents that do what a structured op on buffers does. */
export type LoopBuilder = (b: Builder, nest: Structured, extents: readonly Mixed[]) => void;

export const buildSequentialLoops: LoopBuilder = (b, nest, extents) => {
  const ranges = extents.map((upper) => ({ upper }));
  buildLoopNest(b, ranges, [], (inner, point) => buildIteration(inner, nest, point));
};

export function loopingRule(name: string, buildLoops: LoopBuilder): Rule {
  return ruleForAny(name, isStructuredDef, {
    match: (op) => op.uses.some((use) => isBuffer(use.value)) && op.ask("structured"),
    build(nest, b) {
      buildLoops(b, nest, loopRanges(b, nest));
      return [];
    },
  });
}

export function loopingPass(name: string, summary: string, looping: Rule): Pass {
  return definePass({
    name,
    summary,
    requires: ["linalg", "scf"],
    run(op, rewriter) {
      const tidying = cleanups(rewriter.context, [memref.Dim, tensor.Dim, affine.Apply]);
      applyPatterns(rewriter, op, [...tidying, looping]);
    },
  });
}

/** generic(buffers) -> for i, j: store(body(load)) */
export const structuredToLoops: Rule = loopingRule("linalg-to-loops", buildSequentialLoops);

export const convertLinalgToLoops: Pass = loopingPass(
  "convert-linalg-to-loops",
  "Replaces structured ops on buffers by loops of loads and stores",
  structuredToLoops,
);
