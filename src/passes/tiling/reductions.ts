// Tiling of reductions, in which each tile adds to partial results that are combined afterwards.
import { foldedApply } from "../../dialects/affine/ops.ts";
import * as arith from "../../dialects/arith/ops.ts";
import {
  AffineDim,
  type AffineMap,
  type Builder,
  Cloner,
  type Operation,
  type Rewriter,
  range,
  rankedTensor,
  required,
  type Value,
} from "../../dialects/kit.ts";
import * as linalg from "../../dialects/linalg/ops.ts";
import type { Mixed } from "../../dialects/shared/mixed.ts";
import * as tensor from "../../dialects/tensor/ops.ts";
import { type Combiner, combinerOf, neutralOf } from "../linalg/reductions.ts";
import { ceilDiv } from "./arithmetic.ts";
import { type Box, boxOf, partOf, type Span, whole } from "./boxes.ts";
import { cutsOf, isForall, loopsToCut, refusal, type TileOptions } from "./cuts.ts";
import { unlessEmpty } from "./empty.ts";
import { type Cut, currentBox, openLoops, type TileLoops } from "./loops.ts";
import { copyOnto } from "./ops/copy.ts";
import { operandTiles, shiftIndices, tileableStructured } from "./ops/structured.ts";
import type { Tiled } from "./tile.ts";
import type { Tile, Tileable } from "./tileable.ts";

export interface ReductionOptions extends TileOptions {
  /** The reductions that get partial results, in the order of their dimensions there. All that are cut, unless set. */
  readonly reductions?: readonly number[];
}

export interface TiledReduction extends Tiled {
  /** For each result, the `linalg.fill` that starts its partial results. */
  readonly fills: readonly Operation[];
  /** For each result, the `linalg.reduce` that combines them. */
  readonly merges: readonly Operation[];
}

interface Plan {
  readonly nest: linalg.Structured;
  readonly tileable: Tileable;
  readonly toCut: readonly number[];
  /** The loops that add a dimension to the partial results. */
  readonly split: readonly number[];
  readonly combiners: readonly Combiner[];
  /** For each init, the loop along each of its dimensions, where that has no constant index. */
  readonly kept: readonly (readonly (number | undefined)[])[];
}

function planFor(op: Operation, options: ReductionOptions): Plan {
  const nest = op.ask("structured");
  const tileable = tileableStructured(op);
  if (!nest || !tileable) throw refusal(op, "should implement PartialReductionOpInterface");
  if (!linalg.isOnTensors(nest) || op.resultCount === 0)
    throw refusal(op, "expected operation to have tensor semantics");
  const toCut = loopsToCut(tileable, options);
  const split = [...new Set(options.reductions ?? range(tileable.shape.length))].filter((loop) => toCut.includes(loop));
  if (toCut.some((loop) => nest.iteratorTypes[loop] !== "reduction"))
    throw refusal(op, "tiling parallel dimensions is not supported with partial reduction tiling strategies");
  if (split.length === 0) throw refusal(op, "has no reduction that these sizes tile");
  const unsplit = toCut.find((loop) => !split.includes(loop));
  if (unsplit !== undefined && isForall(options)) throw refusal(op, `tiling is not thread safe at axis #${unsplit}`);
  const combiners = nest.inits.map((_, i) => {
    const combiner = combinerOf(nest, i);
    if (!combiner) throw refusal(op, "Failed to anaysis the reduction operation.");
    return combiner;
  });
  const kept = linalg.initMapsOf(nest).map(({ results }) =>
    results.map((expr) => {
      if (expr.isSymbolic) return undefined;
      if (expr instanceof AffineDim && !toCut.includes(expr.position)) return expr.position;
      throw refusal(op, "needs each result to be indexed by loops that are not tiled");
    }),
  );
  return { nest, tileable, toCut, split, combiners, kept };
}

function neutralTensor(b: Builder, combiner: Combiner, sizes: readonly Mixed[]): Value {
  const init = tensor.empty(b, sizes, combiner.op.result.type);
  return linalg.fill(b, b.create(arith.Constant, { value: neutralOf(combiner) }), init);
}

/** Reduces the last dimensions of `partial` into `init`. */
function merge(b: Builder, { op }: Combiner, partial: Value, init: Value): Operation {
  const { type } = op.result;
  const combiner = b.region([type, type], (inner, args) => {
    const combined = inner.clone(op);
    combined.setOperands(args);
    inner.create(linalg.Yield, { values: combined.results });
  });
  const dimensions = range(linalg.rankOf(partial)).slice(linalg.rankOf(init));
  const parts = partial.as(rankedTensor);
  const agreeing = parts.type.withShape(parts.type.shape.map((size, dim) => linalg.shapeOf(init)[dim] ?? size));
  const operands = { inputs: [tensor.castTo(b, parts, agreeing)], inits: [init.as(rankedTensor)] };
  return b.createOp(linalg.Reduce, { ...operands, dimensions, combiner }).op;
}

/** A tile whose split loops are parallel: each position in it has a partial result of its own. */
function parallelTile(b: Builder, { nest, split }: Plan, inputs: readonly Value[], inits: readonly Value[]): Tile {
  const widened = (map: AffineMap): AffineMap => map.withResults([...map.results, ...split.map(AffineDim.get)]);
  const { op } = b.createOp(linalg.Generic, {
    inputs,
    outputs: inits.map((init) => init.as(rankedTensor)),
    indexing_maps: [...linalg.inputMapsOf(nest), ...linalg.initMapsOf(nest).map(widened)],
    iterator_types: nest.iteratorTypes.map((type, loop) => (split.includes(loop) ? "parallel" : type)),
    region: new Cloner().cloneRegion(nest.op.regions[0]),
  });
  return { op, values: op.results };
}

/** Where along a split loop the partial results of the current tile are. */
function partialSpan(loops: TileLoops, cuts: readonly Cut[], loop: number, box: Box, perTile: boolean): Span {
  if (!perTile) return whole(box.sizes[loop]);
  const position = cuts.findIndex((cut) => cut.loop === loop);
  const { threads, size } = cuts[position];
  const current = loops.indices[position];
  const offset = threads === undefined ? foldedApply(loops.body, (x, y) => x.floorDiv(y), [current, size]) : current;
  return { offset, size: 1 };
}

function buildLoops(b: Builder, plan: Plan, options: ReductionOptions): TiledReduction {
  const { nest, split, combiners, kept } = plan;
  const perTile = isForall(options);
  const extents = plan.tileable.extents(b);
  const cuts = cutsOf(b, plan.toCut, extents, options);
  const counts = split.map((loop) => {
    const { extent, size, threads } = required(
      cuts.find((cut) => cut.loop === loop),
      "cut",
    );
    return perTile ? (threads ?? ceilDiv(b, extent, size)) : size;
  });
  const shapes = kept.map((dims, i) =>
    dims.map((loop, dim) => (loop === undefined ? linalg.sizeOf(b, nest.inits[i], dim) : extents[loop])),
  );
  const starts = combiners.map((combiner, i) => neutralTensor(b, combiner, [...shapes[i], ...counts]));
  const loops = openLoops(b, cuts, starts, { ...options, forall: perTile });
  const box = currentBox(loops, cuts, extents);
  const partials = split.map((loop) => partialSpan(loops, cuts, loop, box, perTile));
  const boxes = shapes.map((sizes) => boxOf([...sizes.map(whole), ...partials]));
  const partialsOf = (at: Builder): Value[] =>
    boxes.map((part, i) => {
      const dropped = part.sizes.map((_, dim) => perTile && dim >= kept[i].length);
      return partOf(at, loops.carried[i], part, dropped);
    });
  const build = (at: Builder): Tile => {
    const inputs = operandTiles(at, nest, nest.inputs, box);
    const inits = partialsOf(at);
    const tile = perTile ? copyOnto(at, nest.op, [...inputs, ...inits], inits) : parallelTile(at, plan, inputs, inits);
    shiftIndices(tile.op, box.offsets);
    return tile;
  };
  const { op, values } = unlessEmpty(loops.body, plan.tileable.allowsEmptyTiles ? [] : box.sizes, build, partialsOf);
  loops.write(values, boxes);
  const merges = loops.loops[0].results.map((partial, i) => merge(b, combiners[i], partial, nest.inits[i]));
  nest.op.replaceWith(merges.map(({ result }) => result));
  return { op, loops: loops.loops, merges, fills: starts.flatMap(({ definingOp }) => definingOp ?? []) };
}

/**
 * Tiles the reductions of a structured op so that the work is parallel, which reorders them. With `scf.for`, each
 * position in a tile has a partial result; with `scf.forall`, each tile has.
 */
export function tileReduction(
  rewriter: Rewriter,
  op: Operation,
  options: ReductionOptions,
): TiledReduction | undefined {
  const plan = planFor(op, options);
  const name = isForall(options) ? "tile-reduction-using-forall" : "tile-reduction-using-for";
  return rewriter.applyAndGet(name, op, (b) => buildLoops(b, plan, options));
}
