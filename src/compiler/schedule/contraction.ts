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
} from "../terms/term.ts";
import { combiningOf } from "./combining.ts";
import type { Kernel } from "./kernel.ts";
import { isContiguousAlong } from "./loops.ts";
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

/**
 * A register-blocked kernel. A unit is one panel of columns for one block of rows, and takes three steps:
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
): void {
  const { algebra, target } = kernel;
  const writer = new RowWriter(kernel);
  const product = productOf(nest);
  const { loops, inits, accumulators } = product.reduction;
  const { element, identity, combine } = required(combiningOf(algebra, product.reduction), "combining step");
  const [width, zero] = [panelWidth(target), algebra.integer(0)];

  const isOperand = (term: Term): term is Term =>
    term.variables.has(columns) && !term.variables.has(rows) && term.type !== i1;
  const toCompute = findTerms([element], isOperand).filter((term) => !(isLoad(term) && packed.has(term.source)));
  const depth = staticSize(algebra.mul(...loops.map(({ size }) => size))) ?? 1;
  const fitting = Math.max(MIN_BLOCK_ROWS, Math.floor(BLOCK_ELEMENTS / depth / MIN_BLOCK_ROWS) * MIN_BLOCK_ROWS);
  const blockRows = toCompute.length > 0 ? MAX_BLOCK_ROWS : Math.min(fitting, MAX_BLOCK_ROWS);
  const [block, panel] = [
    algebra.loop(algebra.ceilDiv(rows.size, blockRows)),
    algebra.loop(algebra.ceilDiv(columns.size, width)),
  ];
  const [firstRow, firstColumn] = [algebra.mul(block, blockRows), algebra.mul(panel, width)];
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
  const sums: Store = {
    buffer: kernel.scratch(product.type, algebra.integer(blockRows * width)),
    address: algebra.add(algebra.mul(algebra.sub(rows, firstRow), width), column),
    value: algebra.reduced({
      loops,
      accumulators,
      inits: [identity],
      steps: [combine(accumulators[0], fromPanels)],
      guards: [],
    }),
    guards: [],
  };
  const result = substituted(algebra, nest, [
    [product, combine(inits[0], algebra.load(sums.buffer, [sums.address], product.type))],
  ]);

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
        const cleared = { ...store, value: algebra.like(store.value, 0) };
        if (!isWhole)
          writer.writeRange(cleared, columns, firstColumn, algebra.integer(width), tilesFor(cleared, columns));
        writer.writeRange(store, columns, firstColumn, count, tilesFor(store, columns));
      });
  };

  const isWholeMatrix = (load: Load): boolean =>
    packed.has(load.source) &&
    load.variables.size === loops.length + 1 &&
    loops.every((loop) => load.variables.has(loop));
  const streamed = findTerms([fromPanels], isLoad).find(isWholeMatrix);
  const runTiles = (): void => {
    let done = zero;
    for (
      let height = target.tile.rows;
      height >= 1;
      height = height === 1 ? 0 : 2 ** Math.ceil(Math.log2(height) - 1)
    ) {
      const [start, count] = [algebra.add(firstRow, done), algebra.div(algebra.sub(rowCount, done), height)];
      const prefetchIn = (tile: Term): Prefetch | undefined =>
        streamed && height === target.tile.rows
          ? { buffer: streamed.source, address: addressAhead(kernel, streamed.type, panel, width, loops, tile, count) }
          : undefined;
      kernel.repeat(count, (tile) =>
        kernel.storeAll(
          range(height).flatMap((row) =>
            writer.positions(firstColumn, target.tile).map((position) =>
              substituted(algebra, sums, [
                [rows, algebra.add(start, algebra.mul(tile, height), row)],
                [columns, position],
              ]),
            ),
          ),
          prefetchIn(tile),
        ),
      );
      if (height === target.tile.rows && (staticSize(count) ?? 2) > 1)
        kernel.builder.block.last?.setAttribute(TILE_LOOP, UnitAttr.instance);
      done = algebra.add(done, algebra.mul(count, height));
    }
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

  kernel.forEachUnit([...nest.loops.filter((loop) => loop !== rows && loop !== columns), block, panel], () => {
    if (panels.length > 0) forColumns(computePanels);
    runTiles();
    if (isContiguousAlong(algebra, result.address, rows, target.lanes)) storeTransposed();
    else forColumns(storeResults);
  });
}
