import * as arith from "../../dialects/arith/ops.ts";
import { AllocTensor } from "../../dialects/bufferization/ops.ts";
import {
  AffineDim,
  type AffineExpr,
  AffineMap,
  allDefined,
  type Builder,
  DYNAMIC,
  i1,
  type Operation,
  range,
  rankedTensor,
  required,
  type Value,
} from "../../dialects/kit.ts";
import * as linalg from "../../dialects/linalg/ops.ts";
import { type Mixed, splitMixed } from "../../dialects/shared/mixed.ts";
import { groupsOfLengths } from "../../dialects/shared/reshapes.ts";
import * as tensor from "../../dialects/tensor/ops.ts";
import type { Plan } from "./plan.ts";
import { type Combiner, combinerOf, neutralOf, reducedLoops } from "./reductions.ts";

export interface SplitReductionOptions {
  /** How many partial results there are. With `scalesIndices`, how many steps each has. */
  readonly factor: number;
  /** Where the dimension of the partial results goes in each init. */
  readonly dimension?: number;
  /** Gives neighbouring steps to different partial results. */
  readonly innerParallel?: boolean;
  /** Computes the old index in the indexing maps, instead of reshaping the inputs. */
  readonly scalesIndices?: boolean;
  /** Starts from a `bufferization.alloc_tensor` instead of a `tensor.empty`. */
  readonly allocates?: boolean;
}

/** Lists have an op for each init. */
export interface SplitReduction {
  readonly empties: readonly Operation[];
  readonly fills: readonly Operation[];
  readonly partial: Operation;
  readonly merges: readonly Operation[];
}

/** One loop as two, of which one is new and parallel. */
interface Split {
  readonly loop: number;
  readonly parallel: number;
  /** The two loops, and their extents, the outer one first. */
  readonly halves: readonly AffineExpr[];
  readonly extents: readonly number[];
  /** From the new loops to the old. */
  readonly oldLoops: AffineMap;
}

function splitOf(loopCount: number, loop: number, extent: number, options: SplitReductionOptions): Split {
  const { factor, dimension = 0, scalesIndices } = options;
  const innerParallel = options.innerParallel && !scalesIndices;
  const parallel = scalesIndices ? loop : innerParallel ? loop + 1 : dimension;
  const shifted = range(loopCount).map((each): AffineExpr => AffineDim.get(each < parallel ? each : each + 1));
  const pair = [AffineDim.get(parallel), shifted[loop]];
  const halves = innerParallel ? pair.toReversed() : pair;
  const extents = innerParallel || scalesIndices ? [extent / factor, factor] : [factor, extent / factor];
  const oldLoops = AffineMap.get(loopCount + 1, 0, shifted.with(loop, halves[0].mul(extents[1]).add(halves[1])));
  return { loop, parallel, halves, extents, oldLoops };
}

type Indexed = readonly [operand: Value, map: AffineMap];

/** An input with two dimensions for each that the split loop indexes. */
function expandInput(b: Builder, [input, map]: Indexed, { loop, halves, extents, oldLoops }: Split): Indexed {
  const isSplit = map.results.map((expr) => expr === AffineDim.get(loop));
  const composed = map.compose(oldLoops);
  if (!isSplit.includes(true)) return [input, composed];
  const source = input.as(rankedTensor);
  const shape = source.type.shape.map((size, dim) => (isSplit[dim] ? extents[0] * extents[1] : size));
  const known = tensor.castTo(b, source, source.type.withShape(shape));
  const sizes = tensor.sizesOf(b, known).flatMap((size, dim): readonly Mixed[] => (isSplit[dim] ? extents : [size]));
  return [
    tensor.expandShape(b, known, groupsOfLengths(isSplit.map((each) => (each ? 2 : 1))), sizes),
    composed.withResults(composed.results.flatMap((expr, dim) => (isSplit[dim] ? halves : [expr]))),
  ];
}

function splitInputs(b: Builder, nest: linalg.Structured, split: Split, scalesIndices = false): Indexed[] {
  const inputs = nest.inputs.map((input, i): Indexed => [input, nest.indexingMaps[i]]);
  if (!scalesIndices) return inputs.map((input) => expandInput(b, input, split));
  // No other operand tells the extents of the two loops.
  const extents: Indexed = [tensor.empty(b, split.extents, i1), split.oldLoops.withResults(split.halves)];
  return [...inputs.map(([input, map]): Indexed => [input, map.compose(split.oldLoops)]), extents];
}

function emptyPartial(b: Builder, init: tensor.Ranked, count: number, options: SplitReductionOptions): tensor.Ranked {
  const sizes = tensor.sizesOf(b, init).toSpliced(options.dimension ?? 0, 0, count);
  if (!options.allocates) return tensor.empty(b, sizes, init.type.element);
  const { statics, dynamics } = splitMixed(sizes);
  return b.create(AllocTensor, { dynamic_sizes: dynamics, result: init.type.withShape(statics) }).as(rankedTensor);
}

function merge(b: Builder, partial: Value, init: Value, dimension: number, { op }: Combiner): Operation {
  const rank = linalg.rankOf(partial);
  const kept = AffineMap.projection(rank, range(rank).toSpliced(dimension, 1));
  const parts = { inputs: [partial], inits: [init], indexingMaps: [AffineMap.identity(rank), kept] };
  return linalg.genericOp(b, { ...parts, iteratorTypes: linalg.iteratorsWriting(kept) }, (inner, args) => {
    const combined = inner.clone(op);
    combined.setOperands(args);
    return combined.result;
  });
}

/** A sum that never wraps may do so in another order. */
function allowWrapping({ op }: Combiner): void {
  if (op.def === arith.AddI || op.def === arith.MulI) arith.AddI.update(op, { overflowFlags: [] });
}

/** reduce(t) -> reduce(reduce(expand_shape(t))). The first reduction loop gives several partial results, which then merge. */
export function planSplitReduction(nest: linalg.Structured, options: SplitReductionOptions): Plan<SplitReduction> {
  const { factor, dimension = 0 } = options;
  const loop = nest.iteratorTypes.indexOf("reduction");
  const extent = linalg.staticLoopRanges(nest)[loop];
  if (nest.op.resultCount === 0) return "expected operation on tensors";
  if (factor <= 1) return "split ratio needs to be greater than 1";
  if (loop < 0 || !nest.inits.every((_, i) => reducedLoops(nest, i).includes(loop)))
    return "needs a reduction dimension";
  if (extent === DYNAMIC || extent === 0 || extent % factor !== 0)
    return "Reduction dimension not divisible by split ratio";
  if (dimension < 0 || dimension > Math.min(nest.iteratorTypes.length, ...nest.inits.map(linalg.rankOf)))
    return "Insert dimension position too large compared to intermediate tensor size";
  const combiners = allDefined(nest.inits.map((_, i) => combinerOf(nest, i)));
  if (!combiners) return "Cannot match the reduction pattern";
  const split = splitOf(nest.iteratorTypes.length, loop, extent, options);
  const parallel = AffineDim.get(split.parallel);
  const initMaps = linalg
    .initMapsOf(nest)
    .map((map) => map.compose(split.oldLoops))
    .map((map) => map.withResults(map.results.toSpliced(dimension, 0, parallel)));

  return (b) => {
    for (const combiner of combiners) allowWrapping(combiner);
    const inputs = splitInputs(b, nest, split, options.scalesIndices);
    const count = split.extents[split.halves.indexOf(parallel)];
    const empties = nest.inits.map((init) => emptyPartial(b, init.as(rankedTensor), count, options));
    const inits = empties.map((empty, i) =>
      linalg.fill(b, b.create(arith.Constant, { value: neutralOf(combiners[i]) }), empty),
    );
    const parts = {
      inputs: inputs.map(([input]) => input),
      inits,
      indexingMaps: [...inputs.map(([, map]) => map), ...initMaps],
      iteratorTypes: nest.iteratorTypes.toSpliced(split.parallel, 0, "parallel"),
    };
    const partial = linalg.genericOp(b, parts, (inner, args) => {
      const elements = args.toSpliced(nest.inputs.length, inputs.length - nest.inputs.length);
      return linalg.inlineBody(inner, nest, elements, linalg.indexThrough(split.oldLoops));
    });
    const merges = partial.results.map((result, i) => merge(b, result, nest.inits[i], dimension, combiners[i]));
    nest.op.replaceWith(merges.map(({ result }) => result));
    const makers = (values: readonly Value[]): Operation[] =>
      values.map((value) => required(value.definingOp, "new op"));
    return { empties: makers(empties), fills: makers(inits), partial, merges };
  };
}
