import { i1, range, required, UnitAttr } from "../../dialects/kit.ts";
import {
  dependsOn,
  findTerms,
  isLoad,
  type Load,
  type Source,
  staticSize,
  type Term,
  type Variable,
} from "../../terms/term.ts";
import { combiningOf } from "./combining.ts";
import type { Kernel } from "./kernel.ts";
import { inStretches, isContiguousAlong } from "./loops.ts";
import { type Store, substituted } from "./nest.ts";
import { panelWidth } from "./pack-weights.ts";
import { addressAhead } from "./prefetch.ts";
import { type Contraction, productOf } from "./roles.ts";
import { RowWriter, type Tile, tilesFrom } from "./rows.ts";
import { canVectorize, type Prefetch } from "./vector-emitter.ts";

/** On a loop from 0 over whole register tiles: they are independent, and their inner loops have the same bounds. */
export const TILE_LOOP = "tessera.tiles";

/** A block of rows should stay in the second-level cache while the panels pass over it. */
const BLOCK_ELEMENTS = 1 << 17;
const [MIN_BLOCK_ROWS, MAX_BLOCK_ROWS] = [64, 128];
/** A tile of fewer rows waits for its own sums, and takes no less time, so what is left below this is one tile. */
const SHORT_TILE_ROWS = 4;

/**
 * With few rows, a panel of weights is used too briefly to hide its wait for memory. Without an instruction to ask
 * ahead, the kernel takes a few steps of several panels in turn, and the processor fetches for each meanwhile.
 */
export const INTERLEAVED = { minRows: 4, maxRows: 36, panels: 8, steps: 16 };
/** Smaller weights may well stay in the cache. */
const MIN_INTERLEAVED_WEIGHTS = 1 << 16;

const isPacked = (term: Term, packed: ReadonlySet<Source>): term is Load => isLoad(term) && packed.has(term.source);

/** The parts of `terms` that make up the right-hand operand. */
function rightOperands(terms: readonly Term[], columns: Variable, rows: Variable): Term[] {
  return findTerms(
    terms,
    (term): term is Term => term.variables.has(columns) && !term.variables.has(rows) && term.type !== i1,
  );
}

/** Whether a contraction with few rows would gain from `INTERLEAVED`. */
export function mayInterleave({ nest, columns }: Contraction, rows: Variable, packed: ReadonlySet<Source>): boolean {
  const { loops, steps } = productOf(nest).reduction;
  const sizes = [columns, ...loops].map(({ size }) => staticSize(size) ?? Number.NaN);
  return (
    sizes[loops.length] % INTERLEAVED.steps === 0 &&
    sizes.reduce((a, b) => a * b) >= MIN_INTERLEAVED_WEIGHTS &&
    rightOperands(steps, columns, rows).every((term) => isPacked(term, packed))
  );
}

function tileHeights(tallest: number): number[] {
  const next = tallest <= SHORT_TILE_ROWS ? tallest - 1 : 2 ** Math.ceil(Math.log2(tallest) - 1);
  return tallest === 0 ? [] : [tallest, ...tileHeights(next)];
}

/**
 * A register-blocked kernel. A unit is one panel of columns, or several if `isInterleaved`, for one block of rows, and
 * takes three steps:
 * - the right-hand operand is computed into a panel, unless it is a packed constant already;
 * - tiles of rows run over the panel, and leave their sums in scratch;
 * - whatever the nest does with the sums is done, and stored.
 * Only the first and last step know about the matrix's edge.
 */
export function emitContraction(
  kernel: Kernel,
  { nest, columns }: Contraction,
  rows: Variable,
  packed: ReadonlySet<Source>,
  isInterleaved: boolean,
): void {
  const { algebra, target } = kernel;
  const writer = new RowWriter(kernel);
  const product = productOf(nest);
  const { loops, inits, accumulators } = product.reduction;
  const { element, identity, combine } = required(combiningOf(algebra, product.reduction), "combining step");
  const [width, zero] = [panelWidth(target), algebra.integer(0)];

  const toCompute = rightOperands([element], columns, rows).filter((term) => !isPacked(term, packed));
  const depth = staticSize(algebra.mul(...loops.map(({ size }) => size))) ?? 1;
  const fitting = Math.max(MIN_BLOCK_ROWS, Math.floor(BLOCK_ELEMENTS / depth / MIN_BLOCK_ROWS) * MIN_BLOCK_ROWS);
  const [blockRows, groupSize] = isInterleaved
    ? [INTERLEAVED.maxRows, INTERLEAVED.panels]
    : [toCompute.length > 0 ? MAX_BLOCK_ROWS : Math.min(fitting, MAX_BLOCK_ROWS), 1];
  const panelCount = algebra.ceilDiv(columns.size, width);
  const [block, group] = [algebra.ceilDiv(rows.size, blockRows), algebra.ceilDiv(panelCount, groupSize)].map((size) =>
    algebra.loop(size),
  );
  const firstPanel = algebra.mul(group, groupSize);
  const members = isInterleaved ? [algebra.loop(algebra.min(groupSize, algebra.sub(panelCount, firstPanel)))] : [];
  const [firstRow, firstColumn] = [
    algebra.mul(block, blockRows),
    algebra.mul(algebra.add(firstPanel, ...members), width),
  ];
  const [rowCount, columnCount] = [
    algebra.min(blockRows, algebra.sub(rows.size, firstRow)),
    algebra.min(width, algebra.sub(columns.size, firstColumn)),
  ];
  const column = algebra.sub(columns, firstColumn);

  const panels = toCompute.map((value) => {
    const steps = loops.filter((loop) => dependsOn(value, [loop]));
    const sizes = steps.map(({ size }) => size);
    const address = algebra.add(algebra.mul(algebra.linearize(steps, sizes), width), column);
    return { steps, buffer: kernel.scratch(value.type, algebra.mul(...sizes, width)), address, value, guards: [] };
  });
  const fromPanels = algebra.substitute(
    element,
    panels.map(({ buffer, address, value }) => [value, algebra.load(buffer, [address], value.type)]),
  );
  const rowInScratch = algebra.add(algebra.mul(members[0] ?? 0, blockRows), algebra.sub(rows, firstRow));
  const cleared: Store = {
    buffer: kernel.scratch(product.type, algebra.integer(groupSize * blockRows * width)),
    address: algebra.add(algebra.mul(rowInScratch, width), column),
    value: identity,
    guards: [],
  };
  const sumSoFar = algebra.load(cleared.buffer, [cleared.address], product.type);
  const sumsOver = (steps: readonly Variable[], start: Term, term: Term): Store => ({
    ...cleared,
    value: algebra.reduced({
      loops: steps,
      accumulators,
      inits: [start],
      steps: [combine(accumulators[0], term)],
      guards: [],
    }),
  });
  const result = substituted(algebra, nest, [[product, combine(inits[0], sumSoFar)]]);

  const tilesFor = ({ value }: Store, loop: Variable): Tile[] =>
    tilesFrom(canVectorize(target, value, loop) ? target.tile.vectors : 0);
  /** Runs `emit` with the panel's column count, which is a constant for all but the last panel. */
  const forColumns = (emit: (count: Term, isWhole: boolean) => void): void =>
    kernel.branch(
      algebra.compare("eq", columnCount, width),
      () => emit(algebra.integer(width), true),
      () => emit(columnCount, false),
    );

  const computePanels = (count: Term, isWhole: boolean): void => {
    for (const store of panels)
      kernel.forEach(store.steps, () => {
        const zeros = { ...store, value: algebra.like(store.value, 0) };
        if (!isWhole) writer.writeRange(zeros, columns, firstColumn, algebra.integer(width), tilesFor(zeros, columns));
        writer.writeRange(store, columns, firstColumn, count, tilesFor(store, columns));
      });
  };

  const isWholeMatrix = (load: Load): boolean =>
    packed.has(load.source) &&
    load.variables.size === loops.length + 1 &&
    loops.every((loop) => load.variables.has(loop));
  const streamed = isInterleaved ? undefined : findTerms([fromPanels], isLoad).find(isWholeMatrix);
  const storeTile = (store: Store, start: Term, height: number, prefetch?: Prefetch): void =>
    kernel.storeAll(
      range(height).flatMap((row) =>
        writer.positions(firstColumn, target.tile).map((position) =>
          substituted(algebra, store, [
            [rows, algebra.add(start, row)],
            [columns, position],
          ]),
        ),
      ),
      prefetch,
    );
  const runTiles = (sums: Store): void => {
    let done = zero;
    for (const height of tileHeights(target.tile.rows)) {
      const [start, count] = [algebra.add(firstRow, done), algebra.div(algebra.sub(rowCount, done), height)];
      const isWhole = height === target.tile.rows;
      const prefetchIn = (tile: Term): Prefetch | undefined =>
        streamed && isWhole
          ? { buffer: streamed.source, address: addressAhead(kernel, streamed.type, group, width, loops, tile, count) }
          : undefined;
      const run = (): void => {
        kernel.repeat(count, (tile) =>
          storeTile(sums, algebra.add(start, algebra.mul(tile, height)), height, prefetchIn(tile)),
        );
        if (isWhole && (staticSize(count) ?? 2) > 1)
          kernel.builder.block.last?.setAttribute(TILE_LOOP, UnitAttr.instance);
      };
      if (isInterleaved) kernel.branch(algebra.compare("sgt", count, 0), () => kernel.forEach(members, run));
      else run();
      done = algebra.add(done, algebra.mul(count, height));
    }
  };
  const runInterleaved = (): void => {
    const inner = loops[loops.length - 1];
    const { steps } = INTERLEAVED;
    const { stretch, step, position } = inStretches(algebra, algebra.div(inner.size, steps), steps);
    const term = algebra.substitute(fromPanels, [[inner, position]]);
    kernel.forEach(members, () => kernel.repeat(rowCount, (row) => storeTile(cleared, algebra.add(firstRow, row), 1)));
    // The sums' addresses depend on the member, so their loads stay inside these loops too.
    kernel.forEach([...loops.slice(0, -1), stretch], () => runTiles(sumsOver([step], sumSoFar, term)));
  };

  const storeResults = (count: Term): void =>
    kernel.repeat(rowCount, (row) =>
      writer.writeRange(
        substituted(algebra, result, [[rows, algebra.add(firstRow, row)]]),
        columns,
        firstColumn,
        count,
        tilesFor(result, columns),
      ),
    );
  const storeTransposed = (): void =>
    kernel.repeat(columnCount, (at) =>
      writer.writeRange(
        substituted(algebra, result, [[columns, algebra.add(firstColumn, at)]]),
        rows,
        firstRow,
        rowCount,
        tilesFor(result, rows),
      ),
    );

  kernel.forEachUnit([...nest.loops.filter((loop) => loop !== rows && loop !== columns), block, group], () => {
    if (panels.length > 0) forColumns(computePanels);
    if (isInterleaved) runInterleaved();
    else runTiles(sumsOver(loops, identity, fromPanels));
    const isTransposed = isContiguousAlong(algebra, result.address, rows, target.lanes);
    kernel.forEach(members, () => (isTransposed ? storeTransposed() : forColumns(storeResults)));
  });
}
