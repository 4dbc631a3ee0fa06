import * as arith from "../../dialects/arith/ops.ts";
import { i64 } from "../../dialects/kit.ts";
import { everywhere, findTerms, isLoad, isReduced, staticSize, type Term, type Variable } from "../../terms/term.ts";
import type { Kernel } from "./kernel.ts";
import { coalesceLoops, coalesceReductions, isContiguousAlong, unrollSmallReductions } from "./loops.ts";
import { mayReadOwnStores, type Nest, substituted } from "./nest.ts";
import { panelWidth } from "./pack-weights.ts";
import { readNextTileAhead } from "./prefetch.ts";
import { gatherCount, vectorLoopOf } from "./reductions.ts";
import { RowWriter, SCALAR, type Tile, tilesFrom } from "./rows.ts";
import { canVectorize } from "./vector-emitter.ts";

/** About this many elements make a unit of a kernel without reductions. */
const UNIT_ELEMENTS = 4096;
/** A transposing kernel does this many rows together, so that each cache line it reads is used whole. */
const TRANSPOSED_ROWS = 16;
/** A body, or a reduction's step, of more terms than this is unrolled less, or it would run out of registers. */
const [SMALL_BODY, SMALL_STEP] = [12, 3];

const sizeOfBody = (term: Term, loop: Variable): number =>
  findTerms([term], (each): each is Term => each.isData && each.variables.has(loop), everywhere).length;

/** How many vectors along `inner` to compute at once. 0 leaves any vectorizing to the reductions' own loops. */
function chooseVectors({ algebra, target }: Kernel, { value }: Nest, inner: Variable): number {
  if ((staticSize(inner.size) ?? target.lanes) < target.lanes || !canVectorize(target, value, inner)) return 0;
  const reductions = findTerms([value], isReduced).filter(({ variables }) => variables.has(inner));
  const prefersOwnLoop = reductions.some((term) => {
    const own = vectorLoopOf(algebra, target, term);
    return (
      own &&
      gatherCount(algebra, target, term.reduction.steps, own) <
        gatherCount(algebra, target, term.reduction.steps, inner)
    );
  });
  if (prefersOwnLoop) return 0;
  const registers = target.tile.rows * target.tile.vectors;
  const innermost = findTerms([value], isReduced, everywhere)
    .filter(({ variables }) => variables.has(inner))
    .at(-1);
  const isSmall = sizeOfBody(innermost?.reduction.steps[0] ?? value, inner) <= (innermost ? SMALL_STEP : SMALL_BODY);
  const wanted = reductions.length > 0 ? Math.min(registers, 8) / (isSmall ? 1 : 2) : isSmall ? 4 : 2;
  return 2 ** Math.floor(Math.log2(wanted));
}

/** The tiles of a row along `inner`. One of known size ends with a vector that overlaps, instead of with scalars. */
function chooseTiles(kernel: Kernel, nest: Nest, inner: Variable): Tile[] {
  const { lanes } = kernel.target;
  const [vectors, size] = [chooseVectors(kernel, nest, inner), staticSize(inner.size)];
  if (vectors === 0 || size === undefined) return tilesFrom(vectors);
  if (mayReadOwnStores(nest)) return tilesFrom(Math.min(vectors, Math.floor(size / lanes)));
  const spans = [vectors * lanes, size % (vectors * lanes)].filter((span) => span > 0 && span <= size);
  return spans.map((span) => ({ vectors: Math.ceil(span / lanes), span }));
}

/** An outer loop along which some load is contiguous, where it is not along `inner`. */
function transposedLoop({ algebra, target }: Kernel, { loops, value }: Nest, inner: Variable): Variable | undefined {
  const isAlong = (load: Term, loop: Variable): boolean =>
    isLoad(load) && isContiguousAlong(algebra, load.indices[0], loop, target.lanes);
  const gathers = findTerms([value], isLoad).filter((load) => load.variables.has(inner) && !isAlong(load, inner));
  return loops.find((loop) => loop !== inner && gathers.some((load) => isAlong(load, loop)));
}

/** A nest that reads along `row` and writes along `inner` goes through memory in blocks. */
function emitTransposing(kernel: Kernel, nest: Nest, inner: Variable, row: Variable): void {
  const { algebra } = kernel;
  const vectors = chooseVectors(kernel, nest, inner);
  const writer = new RowWriter(kernel);
  const [rowBlock, columnBlock] = [row, inner].map(({ size }) => algebra.loop(algebra.ceilDiv(size, TRANSPOSED_ROWS)));
  const [firstRow, firstColumn] = [rowBlock, columnBlock].map((block) => algebra.mul(block, TRANSPOSED_ROWS));
  const columns = algebra.min(TRANSPOSED_ROWS, algebra.sub(inner.size, firstColumn));
  kernel.forEachUnit([...nest.loops.filter((loop) => loop !== inner && loop !== row), rowBlock], () =>
    kernel.forEach([columnBlock], () =>
      kernel.repeat(algebra.min(TRANSPOSED_ROWS, algebra.sub(row.size, firstRow)), (offset) =>
        writer.writeRange(
          substituted(algebra, nest, [[row, algebra.add(firstRow, offset)]]),
          inner,
          firstColumn,
          columns,
          tilesFrom(vectors),
        ),
      ),
    ),
  );
}

/**
 * A tile that reads several panels of packed weights takes them from far apart, so that each goes on into the next tile's.
 * Unless it is asked ahead, the processor fetches a few long streams half again as fast as many short ones.
 */
function spreadOut({ target }: Kernel, tile: Tile, { size }: Variable): Tile {
  const [length, width] = [panelWidth(target), tile.vectors * target.lanes];
  if (target.hasPrefetch || tile.span !== width || width % length !== 0) return tile;
  return { ...tile, runs: { length, distance: Math.floor(Number(staticSize(size)) / width) * length } };
}

/** The columns of a matrix-vector product. */
export interface Columns {
  readonly loop: Variable;
  readonly arePacked: boolean;
}

/** A kernel for any nest. Vectors run along `columns`, or else along the loop in which the stores are contiguous. */
export function emitGeneral(kernel: Kernel, given: Nest, columns?: Columns): void {
  const preferred = columns?.loop;
  const { algebra, target } = kernel;
  const nest = coalesceLoops(algebra, coalesceReductions(algebra, unrollSmallReductions(algebra, given)), preferred);
  const writer = new RowWriter(kernel);
  const inner =
    preferred ??
    nest.loops.findLast((loop) => isContiguousAlong(algebra, nest.address, loop, target.lanes)) ??
    nest.loops.at(-1);
  const [zero, one] = [algebra.integer(0), algebra.integer(1)];
  if (!inner) {
    kernel.forEachUnit([], () => writer.writeTiles(nest, undefined, zero, one, SCALAR));
    return;
  }
  const reductions = findTerms([nest.value], isReduced, everywhere);
  const row = reductions.length === 0 ? transposedLoop(kernel, nest, inner) : undefined;
  if (row) {
    emitTransposing(kernel, nest, inner, row);
    return;
  }

  const outer = nest.loops.filter((loop) => loop !== inner);
  const [plain, ...narrower] = chooseTiles(kernel, nest, inner);
  const widest = columns?.arePacked ? spreadOut(kernel, plain, inner) : plain;
  const [width, advance] = [writer.widthOf(widest), writer.advanceOf(widest)];
  if (preferred && target.hasPrefetch) readNextTileAhead(kernel, nest.value, inner, advance);
  const tilesPerUnit = reductions.length > 0 ? Math.ceil(target.lanes / width) : Math.ceil(UNIT_ELEMENTS / width);
  // A row that shares a reduction stays in one unit, or each unit would repeat the reduction.
  if (
    findTerms([nest.value], isReduced).some(({ variables }) => !variables.has(inner)) ||
    (staticSize(inner.size) ?? Number.POSITIVE_INFINITY) <= tilesPerUnit * width
  ) {
    kernel.forEachUnit(outer, () => writer.writeRange(nest, inner, zero, inner.size, [widest, ...narrower]));
    return;
  }
  const tiles = algebra.div(inner.size, width);
  const chunk = algebra.loop(algebra.max(1, algebra.ceilDiv(tiles, tilesPerUnit)));
  const [first, covered] = [algebra.mul(chunk, tilesPerUnit), algebra.mul(tiles, width)];
  const isLast = algebra.op(arith.ExtUI, [algebra.compare("eq", algebra.add(chunk, 1), chunk.size)], i64);
  kernel.forEachUnit([...outer, chunk], () => {
    writer.writeTiles(
      nest,
      inner,
      algebra.mul(first, advance),
      algebra.min(tilesPerUnit, algebra.sub(tiles, first)),
      widest,
    );
    writer.writeRange(nest, inner, covered, algebra.sub(inner.size, covered), narrower, isLast);
  });
}
