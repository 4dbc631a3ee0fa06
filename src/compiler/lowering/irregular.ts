import { expandMap } from "../../dialects/affine/expand.ts";
import * as cf from "../../dialects/cf/ops.ts";
import {
  AffineConstant,
  type AnyOpDef,
  type Block,
  type Builder,
  bool,
  isNumberType,
  isSpeculatable,
  type Operation,
  type Rule,
  rankedTensor,
  rule,
  ruleForAny,
  type Type,
  type Value,
} from "../../dialects/kit.ts";
import * as linalg from "../../dialects/linalg/ops.ts";
import * as scf from "../../dialects/scf/ops.ts";
import { joinMixed, type Mixed } from "../../dialects/shared/mixed.ts";
import * as tensor from "../../dialects/tensor/ops.ts";
import type { Ranked } from "../../dialects/tensor/types.ts";
import { isReductionLoop, isScalarArithmetic } from "../../terms/lifter.ts";
import { add, all, compare, ensure, extract, type Index, insert, overSizes, select, sub } from "../single-ops.ts";

// Fusion takes an op whose elements can be computed one apart from another. Any other becomes plain loops.

/** Fusion walks a body's terms recursively. */
export const MAX_BODY_OPS = 1000;
const READS: readonly AnyOpDef[] = [linalg.Index, tensor.Extract, tensor.Dim, tensor.Rank, cf.Assert];

/** Whether `op` runs for each element of some tensor. */
export const isInElementBody = (op: Operation): boolean =>
  op.findParent(({ def }) => linalg.isStructuredDef(def) || def === tensor.Generate || def === tensor.Pad) !==
  undefined;

function isFusable(body: Block): boolean {
  let [count, isPlain] = [0, true];
  body.walk((op) => {
    count++;
    isPlain &&= op.has("terminator") || READS.includes(op.def) || isScalarArithmetic(op) || isReductionLoop(op);
  });
  return isPlain && count <= MAX_BODY_OPS;
}

/** The loops that index an init, if each does so alone and the init has no other elements. */
function loopsWriting(nest: linalg.Structured, init: number): number[] | undefined {
  const [map, shape] = [linalg.initMapsOf(nest)[init], linalg.shapeOf(nest.inits[init])];
  const moving = map.results.filter((expr, dim) => expr !== AffineConstant.get(0) || shape[dim] !== 1);
  return map.withResults(moving).projectedDims?.toSorted((a, b) => a - b);
}

/** Whether the old element of an init matters to anything but its own new one. */
function isSeenElsewhere({ body, inputs }: linalg.Structured, init: number): boolean {
  const reached = new Set<Value>([body.arguments[inputs.length + init]]);
  for (const value of reached)
    for (const { owner, index } of value.uses) {
      if (owner === body.terminator ? index !== init : owner.results.length === 0 || owner.regions.length > 0)
        return true;
      for (const result of owner.results) reached.add(result);
    }
  return false;
}

function isRegular(nest: linalg.Structured): boolean {
  const loops = nest.inits.map((_, init) => loopsWriting(nest, init)?.join());
  return (
    loops.length > 0 &&
    !loops.includes(undefined) &&
    (new Set(loops).size === 1 || !loops.some((_, init) => isSeenElsewhere(nest, init))) &&
    nest.body.arguments.every(({ type }) => isNumberType(type)) &&
    isFusable(nest.body)
  );
}

/** The extent of each loop, with checks that the operands agree on it. */
export function checkedLoopRanges(b: Builder, nest: linalg.Structured): Mixed[] {
  const operands = linalg.operandsOf(nest);
  return linalg.loopSources(nest.indexingMaps, nest.iteratorTypes.length).map((sources) => {
    const sizes = sources.map(({ operand, dim }) => linalg.sizeOf(b, operands[operand], dim));
    for (const [i, { operand, dim }] of sources.entries())
      if (sizes[i] !== sizes[0])
        ensure(
          b,
          compare(b, "eq", sizes[i], sizes[0]),
          `the operands' sizes disagree at dimension ${dim} of operand #${operand}`,
        );
    return sizes[0];
  });
}

/** generic(tensors) -> for i, j: insert(body(extract)) */
const structuredToLoops = ruleForAny("irregular-generic-to-loops", linalg.isStructuredDef, {
  match(op) {
    const nest = op.ask("structured");
    return nest && !op.operands.some(linalg.isBuffer) && !isRegular(nest) && nest;
  },
  build: (nest, outer) =>
    overSizes(outer, checkedLoopRanges(outer, nest), nest.inits, (b, point, carried) => {
      const places = nest.indexingMaps.map((map) => expandMap(b, map, point));
      const elements = [...nest.inputs, ...carried].map((operand, i) =>
        linalg.isTensor(operand) ? extract(b, operand, places[i]) : operand,
      );
      const yielded = linalg.inlineBody(b, nest, elements, (_, loop) => point[loop]);
      return yielded.map((value, i) => insert(b, value, carried[i], places[nest.inputs.length + i]));
    }),
});

function filledByLoops(
  outer: Builder,
  sizes: readonly Mixed[],
  element: Type,
  elementAt: (b: Builder, at: readonly Index[]) => Value,
): Ranked {
  const empty = tensor.empty(outer, sizes, element);
  const [filled] = overSizes(outer, sizes, [empty], (b, at, [carried]) => [insert(b, elementAt(b, at), carried, at)]);
  return filled.as(rankedTensor);
}

/** generate { body } -> for i, j: insert(body) */
const generateToLoops = rule("irregular-generate-to-loops", tensor.Generate, {
  match: ({ body }) => !isFusable(body.body),
  build: (_, b, { result, dynamicExtents, body }) =>
    filledByLoops(
      b,
      joinMixed(result.type.shape, dynamicExtents),
      result.type.element,
      (inner, at) => inner.cloneBody(body.body, at)[0],
    ),
});

/** pad(t) { body } -> for i, j: insert(inside t ? t[i - low, j - low] : body) */
const padToLoops = rule("irregular-pad-to-loops", tensor.Pad, {
  match: ({ region }) => !isFusable(region.body),
  build(_, outer, view) {
    const { source, region, result } = view;
    const [{ low, high }, sizes] = [tensor.paddingOf(view), tensor.sizesOf(outer, source)];
    const padded = sizes.map((size, dim) => add(outer, add(outer, low[dim], size), high[dim]));
    const filled = filledByLoops(outer, padded, source.type.element, (b, at) => {
      const within = at.map((i, dim) => sub(b, i, low[dim]));
      const isInside = all(b, ...within.map((i, dim) => compare(b, "ult", i, sizes[dim])));
      return scf.buildIf(
        b,
        isInside.as(bool),
        (inner) => [extract(inner, source, within)],
        (inner) => inner.cloneBody(region.body, at),
      )[0];
    });
    return tensor.castTo(outer, filled, result.type);
  },
});

const isHarmless = (op: Operation): boolean => op.has("terminator") || (isScalarArithmetic(op) && isSpeculatable(op));

/** if c { a } else { b } -> select(c, a, b), where that keeps a body fusable */
export const branchToSelect: Rule = rule("branch-in-body-to-select", scf.If, {
  match: ({ op }) =>
    op.results.length > 0 &&
    op.results.every(({ type }) => isNumberType(type)) &&
    op.regions.every(({ body }) => body.ops.every(isHarmless)) &&
    isInElementBody(op),
  build(_, b, { op, condition }) {
    const [whenTrue, whenFalse] = op.regions.map(({ body }) => b.cloneBody(body, []));
    return whenTrue.map((value, i) => select(b, condition, value, whenFalse[i]));
  },
});

export const irregularRules: readonly Rule[] = [structuredToLoops, generateToLoops, padToLoops];
