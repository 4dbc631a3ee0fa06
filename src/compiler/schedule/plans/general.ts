import type { Algebra } from "../../../terms/algebra.ts";
import {
  allReductionsIn,
  findTerms,
  type Load,
  loadsIn,
  type Reduced,
  reductionsIn,
  staticSize,
  type Term,
  type Variable,
} from "../../../terms/term.ts";
import type { Nest } from "../../dispatch/nest.ts";
import type { Target } from "../../target.ts";
import { mayReadOwnStores } from "../buffers.ts";
import { coalesceLoops, simplifyReductions } from "./loops.ts";
import { type GeneralPlan, SCALAR, type Tile, tilesFrom, widthOf } from "./plan.ts";
import { vectorLoopOf } from "./reductions.ts";
import { canVectorize, gatherCount, isContiguousAlong } from "./vectors.ts";

/** About this many elements make a unit of a kernel without reductions. */
const UNIT_ELEMENTS = 4096;
/** A transposing kernel does this many rows together, so that each cache line it reads is used whole. */
const TRANSPOSED_ROWS = 16;
/** The vectors of a tile. Those of a reduction must be enough to hide the latency of a step. */
const MAP_VECTORS = 4;
const REDUCTION_VECTORS = 8;
/** A body, or a reduction's step, of more terms than this gets half as many, or it would run out of registers. */
const SMALL_BODY = 12;
const SMALL_STEP = 3;

function sizeOfBody(term: Term, loop: Variable): number {
  const varies = (each: Term): each is Term => each.isData && each.variables.has(loop);
  return findTerms([term], varies, varies).length;
}

/** How many vectors along `loop` to take through a reduction with this `step` at once. */
export const vectorsForStep = (step: Term, loop: Variable): number =>
  sizeOfBody(step, loop) <= SMALL_STEP ? REDUCTION_VECTORS : REDUCTION_VECTORS / 2;

/** How many vectors along `inner` to compute at once. 0 leaves any vectorizing to the reductions' own loops. */
function chooseVectors(algebra: Algebra, target: Target, { value }: Nest, inner: Variable): number {
  if ((staticSize(inner.size) ?? target.lanes) < target.lanes || !canVectorize(target, value, inner)) return 0;
  const varies = ({ variables }: Term): boolean => variables.has(inner);
  const prefersOwnLoop = (term: Reduced): boolean => {
    const own = vectorLoopOf(algebra, target, term);
    const { steps } = term.reduction;
    return own !== undefined && gatherCount(algebra, target, steps, own) < gatherCount(algebra, target, steps, inner);
  };
  if (reductionsIn([value]).filter(varies).some(prefersOwnLoop)) return 0;
  const innermost = allReductionsIn([value]).filter(varies).at(-1);
  if (innermost) return vectorsForStep(innermost.reduction.steps[0], inner);
  return sizeOfBody(value, inner) <= SMALL_BODY ? MAP_VECTORS : MAP_VECTORS / 2;
}

/** The tiles of a row along `inner`. One of known size ends with a vector that overlaps, instead of with scalars. */
function tilesOfRow(nest: Nest, inner: Variable, vectors: number, lanes: number): Tile[] {
  const size = staticSize(inner.size);
  if (vectors === 0 || size === undefined) return tilesFrom(vectors);
  if (mayReadOwnStores(nest)) return tilesFrom(Math.min(vectors, Math.floor(size / lanes)));
  const spans = [vectors * lanes, size % (vectors * lanes)].filter((span) => span > 0 && span <= size);
  return spans.map((span) => ({ vectors: Math.ceil(span / lanes), span }));
}

/** An outer loop along which some load is contiguous, where it is not along `inner`. */
function transposedLoop(
  algebra: Algebra,
  { loops, value }: Nest,
  inner: Variable,
  lanes: number,
): Variable | undefined {
  const isAlong = ({ indices }: Load, loop: Variable): boolean => isContiguousAlong(algebra, indices[0], loop, lanes);
  const gathers = loadsIn([value]).filter((load) => load.variables.has(inner) && !isAlong(load, inner));
  return loops.find((loop) => loop !== inner && gathers.some((load) => isAlong(load, loop)));
}

/** A plan for any nest. Vectors run along `columns`, or else along the loop in which the stores are contiguous. */
export function planGeneral(algebra: Algebra, target: Target, given: Nest, columns?: Variable): GeneralPlan {
  const { lanes } = target;
  const nest = coalesceLoops(algebra, simplifyReductions(algebra, given), columns);
  const { loops, address, value } = nest;
  const kind = given.value.reduces ? "reduce" : "map";
  const along = columns ?? loops.findLast((loop) => isContiguousAlong(algebra, address, loop, lanes)) ?? loops.at(-1);
  if (!along) return { kind, nest, along, tiles: [SCALAR] };
  const vectors = chooseVectors(algebra, target, nest, along);
  const row = value.reduces ? undefined : transposedLoop(algebra, nest, along, lanes);
  if (row) return { kind, nest, along, tiles: tilesFrom(vectors), transposes: { row, size: TRANSPOSED_ROWS } };

  const tiles = tilesOfRow(nest, along, vectors, lanes);
  const width = widthOf(tiles[0], lanes);
  const tilesPerUnit = Math.ceil((value.reduces ? lanes : UNIT_ELEMENTS) / width);
  // A row that shares a reduction stays in one unit, or each unit would repeat the reduction.
  const isOneUnit =
    reductionsIn([value]).some(({ variables }) => !variables.has(along)) ||
    (staticSize(along.size) ?? Infinity) <= tilesPerUnit * width;
  const readsAhead = columns !== undefined && target.hasPrefetch;
  return { kind, nest, along, tiles, tilesPerUnit: isOneUnit ? undefined : tilesPerUnit, readsAhead };
}
