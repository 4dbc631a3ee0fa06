import { foldedApply } from "../../dialects/affine/ops.ts";
import {
  AffineMap,
  allDefined,
  type Builder,
  isEffectFree,
  producer,
  type Rule,
  rankedTensor,
  required,
  rule,
  ruleForAny,
  type Value,
} from "../../dialects/kit.ts";
import {
  genericOp,
  Index,
  inlineBody,
  isBuffer,
  isStructuredDef,
  isTensor,
  type LoopIndex,
  operandsOf,
  rankOf,
  type Structured,
  shapeOf,
} from "../../dialects/linalg/ops.ts";
import type { Mixed } from "../../dialects/shared/mixed.ts";
import { collapsedShape, groupsOfLengths, type Reassociation } from "../../dialects/shared/reshapes.ts";
import * as tensor from "../../dialects/tensor/ops.ts";
import { type FusionPolicy, soleUse } from "./fuse-elementwise.ts";

// A reshape moves past a structured op when the op's loops are split to match the side with more dimensions.

/** The loops of a structured op, split as a reshape splits the dimensions of one operand. */
export interface Expansion {
  readonly nest: Structured;
  /** The loop that indexes each dimension of each operand. */
  readonly loopsOf: readonly (readonly number[])[];
  /** The new loops that stand for each old one. */
  readonly groups: Reassociation;
}

/** `shape` is the operand's static shape once it is expanded by `reassociation`. Changes nothing. */
export function planExpansion(
  nest: Structured,
  operand: number,
  reassociation: Reassociation,
  shape: readonly number[],
): Expansion | undefined {
  const loopsOf = allDefined(nest.indexingMaps.map((map) => map.projectedDims));
  const operands = operandsOf(nest);
  if (!loopsOf || reassociation.length === 0 || operands.some(isBuffer)) return undefined;
  const lengths = nest.iteratorTypes.map((_, loop) => reassociation[loopsOf[operand].indexOf(loop)]?.length ?? 1);
  const merged = collapsedShape(shape, reassociation);
  const fits = (value: Value, i: number): boolean =>
    shapeOf(value).every(
      (size, dim) => lengths[loopsOf[i][dim]] === 1 || size === merged[loopsOf[operand].indexOf(loopsOf[i][dim])],
    );
  return operands.every(fits) ? { nest, loopsOf, groups: groupsOfLengths(lengths) } : undefined;
}

/** Builds the op over the split loops, and gives its results in their old shapes. `sizes` are those of the expanded operand. */
export function buildExpansion(
  b: Builder,
  { nest, loopsOf, groups }: Expansion,
  operand: number,
  sizes: readonly Mixed[],
): Value[] {
  const newLoopsOf = loopsOf.map((loops) => loops.flatMap((loop) => groups[loop]));
  const extentOf = (newLoop: number): Mixed => sizes[newLoopsOf[operand].indexOf(newLoop)];
  const reassociations = loopsOf.map((loops) => groupsOfLengths(loops.map((loop) => groups[loop].length)));
  const expanded = operandsOf(nest).map((value, i) => {
    if (!isTensor(value) || newLoopsOf[i].length === value.type.rank) return value;
    const collapse = producer(value, tensor.CollapseShape);
    if (collapse && i === operand && i < nest.inputs.length) return collapse.src;
    const own = loopsOf[i].flatMap((loop, dim) =>
      groups[loop].length > 1 ? groups[loop].map(extentOf) : [tensor.sizeOf(b, value, dim)],
    );
    return tensor.expandShape(b, value, reassociations[i], own);
  });
  const linearized: LoopIndex = (inner, loop) =>
    groups[loop]
      .slice(1)
      .reduce<Mixed>(
        (outer, dim) =>
          foldedApply(inner, (i, extent, j) => i.mul(extent).add(j), [
            outer,
            extentOf(dim),
            inner.create(Index, { dim }),
          ]),
        inner.create(Index, { dim: groups[loop][0] }),
      );
  const iteratorTypes = nest.iteratorTypes.flatMap((type, loop) => groups[loop].map(() => type));
  const firstInit = nest.inputs.length;
  const [inputs, inits] = [expanded.slice(0, firstInit), expanded.slice(firstInit)];
  const indexingMaps = newLoopsOf.map((loops) => AffineMap.projection(iteratorTypes.length, loops));
  const { results } = genericOp(b, { inputs, inits, indexingMaps, iteratorTypes }, (inner, args) =>
    inlineBody(inner, nest, args, linearized),
  );
  return results.map((result, i) =>
    result.type === nest.inits[i].type
      ? result
      : tensor.collapseShape(b, result.as(rankedTensor), reassociations[firstInit + i]),
  );
}

/** op(collapse(x), y) -> collapse(op(x, expand(y))) */
function collapseAfterConsumer(policy: FusionPolicy): Rule {
  return ruleForAny("linalg-expand-into-collapsed-input", isStructuredDef, {
    match(op) {
      const nest = op.uses.some((use) => producer(use.value, tensor.CollapseShape)) && op.ask("structured");
      if (!nest) return undefined;
      for (const use of op.uses.slice(0, nest.inputs.length)) {
        const collapse = producer(use.value, tensor.CollapseShape);
        const source = collapse?.src;
        const expansion =
          collapse &&
          source &&
          rankOf(source) > rankOf(use.value) &&
          policy(use) &&
          planExpansion(nest, use.index, collapse.reassociation, shapeOf(source));
        if (expansion) return { expansion, source, input: use.index };
      }
      return undefined;
    },
    build: ({ expansion, source, input }, b) => buildExpansion(b, expansion, input, tensor.sizesOf(b, source)),
  });
}

/** expand(op(x)) -> op(expand(x)) */
function expandBeforeProducer(policy: FusionPolicy): Rule {
  return rule("linalg-expand-into-expanded-result", tensor.ExpandShape, {
    match({ op, src, reassociation, result }) {
      const nest = src.definingOp?.ask("structured");
      // The new op is built at the reshape, where the new sizes are known.
      if (!nest || nest.op.block !== op.block || !isEffectFree(nest.op) || !policy(op.uses[0])) return undefined;
      const init = nest.inputs.length + src.index;
      const expansion = rankOf(result) > rankOf(src) && planExpansion(nest, init, reassociation, shapeOf(result));
      return expansion && { expansion, init };
    },
    build({ expansion, init }, b, view) {
      const collapsed = buildExpansion(b, expansion, init, tensor.outputShapeOf(view))[view.src.index];
      return tensor.castTo(b, required(producer(collapsed, tensor.CollapseShape), "collapse").src, view.result.type);
    },
  });
}

export function expansionRules(policy: FusionPolicy = soleUse): Rule[] {
  return [expandBeforeProducer(policy), collapseAfterConsumer(policy)];
}
