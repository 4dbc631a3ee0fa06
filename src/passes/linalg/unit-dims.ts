import {
  AffineConstant,
  AffineMap,
  Builder,
  compatibleShapes,
  type Rule,
  rankedTensor,
  required,
  rule,
  ruleForAny,
  sameItems,
  type TensorType,
  type Value,
} from "../../dialects/kit.ts";
import {
  Generic,
  isBuffer,
  isTensor,
  isValidNest,
  type LoopNest,
  loopSources,
  operandsOf,
  remapLoops,
  type Structured,
  shapeOf,
  sizesOf,
} from "../../dialects/linalg/ops.ts";
import * as memref from "../../dialects/memref/ops.ts";
import { madeStatic } from "../../dialects/shared/mixed.ts";
import { groupsOfLengths, type Reassociation } from "../../dialects/shared/reshapes.ts";
import { type DroppedDims, leadingSlice, sliceOf, withDropped, withoutDropped } from "../../dialects/shared/slices.ts";
import * as tensor from "../../dialects/tensor/ops.ts";

type Ranked = Value<TensorType>;

/** How unit dimensions are taken out of operands and put back into results. */
export interface RankReduction {
  drop(b: Builder, value: Value, dropped: DroppedDims): Value;
  /** `original` builds a tensor with the full shape, if one is needed. */
  restore(b: Builder, value: Ranked, dropped: DroppedDims, original: () => Ranked): Ranked;
}

/** Each dropped dimension joins the kept one before it, or else the first. */
function groupsAround(dropped: DroppedDims): Reassociation {
  const kept = [...dropped.keys()].filter((dim) => !dropped[dim]);
  return groupsOfLengths(kept.map((dim, i) => (kept[i + 1] ?? dropped.length) - (i === 0 ? 0 : dim)));
}

export const byReshapes: RankReduction = {
  drop(b, value, dropped): Value {
    const reassociation = groupsAround(dropped);
    if (!isBuffer(value)) return tensor.collapseShape(b, value.as(rankedTensor), reassociation);
    const result = required(memref.collapsedType(value.type, reassociation), "contiguous buffer");
    return b.create(memref.CollapseShape, { src: value, reassociation, result });
  },
  restore: (b, value, dropped) =>
    tensor.expandShape(b, value, groupsAround(dropped), withDropped(tensor.sizesOf(b, value), dropped, 1)),
};

export const bySlices: RankReduction = {
  drop(b, value, dropped): Value {
    const whole = leadingSlice(sizesOf(b, value));
    return isBuffer(value)
      ? memref.subview(b, value, whole, dropped)
      : tensor.extractSlice(b, value.as(rankedTensor), whole, dropped);
  },
  restore(b, value, _, original): Ranked {
    const dest = original();
    return tensor.insertSlice(b, value, dest, leadingSlice(tensor.sizesOf(b, dest)));
  },
};

/** A generic without its loops of one iteration, and without the unit dimensions that only index 0 reaches. */
interface UnitDimPlan extends Pick<LoopNest, "indexingMaps" | "iteratorTypes"> {
  readonly nest: Structured;
  /** From the remaining loops to all of them. */
  readonly oldLoops: AffineMap;
  /** For each operand. */
  readonly dropped: readonly DroppedDims[];
}

const isReshapable = (value: Value): boolean =>
  isTensor(value) ? !value.type.encoding : isBuffer(value) && !value.type.layout;

/** Nothing if there is nothing to drop. Changes nothing. */
function planUnitDims(nest: Structured): UnitDimPlan | undefined {
  const operands = operandsOf(nest);
  const shapes = operands.map(shapeOf);
  const isUnit = loopSources(nest.indexingMaps).map(([{ operand, dim }]) => shapes[operand][dim] === 1);
  const iteratorTypes = withoutDropped(nest.iteratorTypes, isUnit);
  const zero = AffineConstant.get(0);
  const { results: kept } = AffineMap.identity(iteratorTypes.length);
  const oldLoops = AffineMap.get(kept.length, 0, withDropped(kept, isUnit, zero));
  const composed = nest.indexingMaps.map((map) => map.compose(oldLoops));
  const dropped = composed.map(({ results }, i) => results.map((expr, dim) => expr === zero && shapes[i][dim] === 1));
  if (operands.some((operand, i) => dropped[i].includes(true) && !isReshapable(operand))) return undefined;
  const indexingMaps = composed.map((map, i) => map.withResults(withoutDropped(map.results, dropped[i])));
  const isValid = isValidNest({ ...nest, indexingMaps: composed, iteratorTypes });
  return isValid && !sameItems(indexingMaps, nest.indexingMaps)
    ? { nest, oldLoops, dropped, indexingMaps, iteratorTypes }
    : undefined;
}

/** Builds the smaller generic, and gives its results in their old shapes. */
function buildWithoutUnitDims(b: Builder, plan: UnitDimPlan, reduction: RankReduction = byReshapes): Value[] {
  const { nest, dropped, indexingMaps, iteratorTypes } = plan;
  const firstInit = nest.inputs.length;
  const reduced = operandsOf(nest).map((value, i) =>
    dropped[i].includes(true) ? reduction.drop(b, value, dropped[i]) : value,
  );
  const [inputs, inits] = [reduced.slice(0, firstInit), reduced.slice(firstInit)];
  const { results } = remapLoops(b, nest, plan.oldLoops, { inputs, inits, indexingMaps, iteratorTypes });
  return results.map((result, i) =>
    inits[i] === nest.inits[i]
      ? result
      : reduction.restore(b, result.as(rankedTensor), dropped[firstInit + i], () => nest.inits[i].as(rankedTensor)),
  );
}

/** generic(x : 1x4) -> expand(generic(collapse(x) : 4)) */
export function dropUnitDims(reduction: RankReduction = byReshapes): Rule {
  return ruleForAny("linalg-drop-unit-dims", [Generic], {
    match: (op) => planUnitDims(required(op.ask("structured"), "loops of a generic")),
    build: (plan, b) => buildWithoutUnitDims(b, plan, reduction),
  });
}

/** pad(x : 1x4) -> expand(pad(collapse(x) : 4)), for unit dimensions without padding */
export function dropPadUnitDims(reduction: RankReduction = byReshapes): Rule {
  return rule("pad-drop-unit-dims", tensor.Pad, {
    match(op) {
      const given = tensor.paddingOf(op);
      const [low, high] = [given.low, given.high].map((amounts) => amounts.map((amount) => madeStatic(amount, "size")));
      if (!compatibleShapes(tensor.paddedShape(op.source.type.shape, { low, high }), op.result.type.shape))
        return undefined;
      const value = tensor.paddingValueOf(op);
      const dropped = op.source.type.shape.map((size, dim) => size === 1 && low[dim] === 0 && high[dim] === 0);
      return value && isReshapable(op.source) && dropped.includes(true) && { low, high, value, dropped };
    },
    build({ low, high, value, dropped }, b, { op, source, nofold, result: { type } }) {
      const padding = { low: withoutDropped(low, dropped), high: withoutDropped(high, dropped) };
      const fill = value.definingOp?.parentOp === op ? b.clone(value.definingOp).result : value;
      const narrow = reduction.drop(b, source, dropped).as(rankedTensor);
      const padded = tensor.pad(b, narrow, padding, fill);
      if (padded.definingOp) tensor.Pad.update(padded.definingOp, { nofold });
      const full = (): Ranked => tensor.empty(b, withDropped(tensor.sizesOf(b, padded), dropped, 1), type.element);
      return tensor.castTo(b, reduction.restore(b, padded, dropped, full), type);
    },
  });
}

/** The unit dimensions of a slice's tensor, and how they merge: each with the next kept one, or else with the last. */
function unitDimsOf({ type: { shape } }: Ranked): { dropped: DroppedDims; groups: Reassociation } | undefined {
  const dropped = shape.map((size) => size === 1);
  const lengths = groupsAround(dropped.toReversed()).map((group) => group.length);
  return dropped.includes(true) ? { dropped, groups: groupsOfLengths(lengths.toReversed()) } : undefined;
}

/** extract_slice(t) : 1x4 -> expand(extract_slice(t) : 4) */
const narrowExtraction = rule("extract-slice-drop-unit-dims", tensor.ExtractSlice, {
  match: ({ result }) => unitDimsOf(result),
  build({ dropped, groups }, b, op) {
    const slice = sliceOf(op);
    const narrow = tensor.extractSlice(
      b,
      op.source,
      slice,
      slice.sizes.map((size) => size === 1),
    );
    const sizes = withDropped(
      slice.sizes.filter((size) => size !== 1),
      dropped,
      1,
    );
    return tensor.expandShape(b, narrow, groups, sizes, op.result.type);
  },
});

/** insert_slice(x : 1x4) -> insert_slice(collapse(x) : 4) */
const narrowInsertion = ruleForAny("insert-slice-drop-unit-dims", [tensor.InsertSlice, tensor.ParallelInsertSlice], {
  match: (op) => unitDimsOf(op.operand(0).as(rankedTensor)),
  rewrite({ groups }, b, op) {
    // Only insertions may stand in the terminator of a parallel loop.
    const at = op.def === tensor.InsertSlice ? b : Builder.before(required(op.parentOp, "terminator"));
    op.setOperand(0, tensor.collapseShape(at, op.operand(0).as(rankedTensor), groups));
  },
});

export const sliceUnitDimRules: readonly Rule[] = [narrowExtraction, narrowInsertion];
