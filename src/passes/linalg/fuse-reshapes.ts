import { foldedApply } from "../../dialects/affine/ops.ts";
import {
  AffineMap,
  allDefined,
  type Builder,
  DYNAMIC,
  invertPermutation,
  isEffectFree,
  type Operation,
  producer,
  type Rule,
  rankedTensor,
  required,
  rule,
  ruleForAny,
  type Value,
} from "../../dialects/kit.ts";
import {
  Copy,
  Fill,
  generic,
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
  Transpose,
} from "../../dialects/linalg/ops.ts";
import type { Mixed } from "../../dialects/shared/mixed.ts";
import { collapsedShape, groupsOfLengths, type Reassociation } from "../../dialects/shared/reshapes.ts";
import * as tensor from "../../dialects/tensor/ops.ts";
import { type FusionPolicy, soleUse } from "./fuse-elementwise.ts";

// A reshape moves past a structured op when the op's loops are split to match the side with more dimensions.

/** The loops of a structured op, split as a reshape splits the dimensions of one operand. */
interface Expansion {
  readonly nest: Structured;
  /** The loop that indexes each dimension of each operand. */
  readonly loopsOf: readonly (readonly number[])[];
  /** The new loops that stand for each old one. */
  readonly groups: Reassociation;
}

/** `shape` is the operand's static shape once it is expanded by `reassociation`. Changes nothing. */
function planExpansion(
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

/** A fill, copy or transpose on other operands, since those take any rank. Nothing for other ops. */
function keepingName(
  b: Builder,
  op: Operation,
  [input, init]: readonly Value[],
  inputLoops: readonly number[],
): readonly Value[] | undefined {
  if (op.def === Fill) return b.create(Fill, { inputs: [input], outputs: [init.as(rankedTensor)] });
  if (op.def === Copy)
    return b.create(Copy, { inputs: [input], outputs: [init.as(rankedTensor)], cast: Copy.view(op).cast });
  if (op.def !== Transpose) return undefined;
  return b.create(Transpose, {
    input: input.as(rankedTensor),
    init: init.as(rankedTensor),
    permutation: invertPermutation(inputLoops),
  });
}

/** Builds the op over the split loops, and gives its results in their old shapes. `sizes` are those of the expanded operand. */
function buildExpansion(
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
    const own = loopsOf[i].flatMap((loop, dim) => {
      const extents = groups[loop].map(extentOf);
      const isDynamic = typeof extents[0] === "object" && value.type.shape[dim] === DYNAMIC;
      return extents.length > 1 || isDynamic ? extents : [tensor.sizeOf(b, value, dim)];
    });
    return tensor.expandShape(b, value, reassociations[i], own);
  });
  const linearized: LoopIndex = (inner, loop) => {
    const [outermost, ...rest] = groups[loop];
    const indices = rest.map((dim) => inner.create(Index, { dim }));
    return rest.reduce<Mixed>(
      (outer, dim, at) =>
        foldedApply(inner, (j, i, extent) => j.add(i.mul(extent)), [indices[at], outer, extentOf(dim)]),
      inner.create(Index, { dim: outermost }),
    );
  };
  const iteratorTypes = nest.iteratorTypes.flatMap((type, loop) => groups[loop].map(() => type));
  const firstInit = nest.inputs.length;
  const [inputs, inits] = [expanded.slice(0, firstInit), expanded.slice(firstInit)];
  const indexingMaps = newLoopsOf.map((loops) => AffineMap.projection(iteratorTypes.length, loops));
  const results =
    keepingName(b, nest.op, expanded, newLoopsOf[0]) ??
    generic(b, { inputs, inits, indexingMaps, iteratorTypes }, (inner, args) =>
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
      if (!nest || nest.op.block !== op.block || !isEffectFree(nest.op) || !policy(op.use(0))) return undefined;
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

/** expand(collapse(x)) -> collapse(expand(x)), where no dimension is both merged and split */
const expandBeforeCollapse = rule("expand-before-collapse", tensor.ExpandShape, {
  match({ src, reassociation: split }) {
    const collapse = producer(src, tensor.CollapseShape);
    const merged = collapse?.reassociation ?? [];
    const isReal = [merged, split].every((groups) => groups.some((group) => group.length > 1));
    return isReal && merged.every((group, i) => group.length === 1 || split[i].length === 1) && collapse;
  },
  build({ src, reassociation: merged }, b, view) {
    const split = view.reassociation;
    const [before, after] = [tensor.sizesOf(b, src), tensor.outputShapeOf(view)];
    const isSplit = (i: number): boolean => split[i].length > 1;
    const sizes = merged.flatMap((group, i) =>
      isSplit(i) ? split[i].map((dim) => after[dim]) : group.map((dim) => before[dim]),
    );
    const lengths = (own: Reassociation, other: Reassociation): Reassociation =>
      groupsOfLengths(own.flatMap((group, i) => (group.length > 1 ? group.map(() => 1) : [other[i].length])));
    const expanded = tensor.expandShape(b, src, lengths(merged, split), sizes);
    return tensor.castTo(b, tensor.collapseShape(b, expanded, lengths(split, merged)), view.result.type);
  },
});

export function expansionRules(policy: FusionPolicy = soleUse): Rule[] {
  return [expandBeforeProducer(policy), collapseAfterConsumer(policy), expandBeforeCollapse];
}
