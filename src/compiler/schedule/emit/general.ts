import * as arith from "../../../dialects/arith/ops.ts";
import { i64 } from "../../../dialects/kit.ts";
import { allLoadsIn, type Term, type Variable } from "../../../terms/term.ts";
import { substituted } from "../../dispatch/nest.ts";
import { type GeneralPlan, SCALAR, widthOf } from "../plans/plan.ts";
import { distanceOver } from "../plans/vectors.ts";
import type { Kernel } from "./kernel.ts";
import { RowWriter } from "./rows.ts";

/** A nest that reads along `row` and writes along `inner` goes through memory in squares. */
function emitTransposing(
  kernel: Kernel,
  { nest, tiles }: GeneralPlan,
  inner: Variable,
  row: Variable,
  size: number,
): void {
  const { algebra } = kernel;
  const writer = new RowWriter(kernel);
  const rowBlock = algebra.loop(algebra.ceilDiv(row.size, size));
  const columnBlock = algebra.loop(algebra.ceilDiv(inner.size, size));
  const firstRow = algebra.mul(rowBlock, size);
  const firstColumn = algebra.mul(columnBlock, size);
  const columnCount = algebra.min(size, algebra.sub(inner.size, firstColumn));
  kernel.forEachUnit([...nest.loops.filter((loop) => loop !== inner && loop !== row), rowBlock], () =>
    kernel.forEach([columnBlock], () =>
      kernel.repeat(algebra.min(size, algebra.sub(row.size, firstRow)), (offset) => {
        const store = substituted(algebra, nest, [[row, algebra.add(firstRow, offset)]]);
        writer.writeRange(store, inner, firstColumn, columnCount, tiles);
      }),
    ),
  );
}

/** A row is cut into units of `tilesPerUnit` tiles, and the last unit also does what is left over. */
function emitInChunks(kernel: Kernel, { nest, tiles }: GeneralPlan, inner: Variable, tilesPerUnit: number): void {
  const { algebra, target } = kernel;
  const writer = new RowWriter(kernel);
  const [widest, ...narrower] = tiles;
  const width = widthOf(widest, target.lanes);
  const tileCount = algebra.div(inner.size, width);
  const chunk = algebra.loop(algebra.max(1, algebra.ceilDiv(tileCount, tilesPerUnit)));
  const first = algebra.mul(chunk, tilesPerUnit);
  const covered = algebra.mul(tileCount, width);
  const isLast = algebra.op(arith.ExtUI, [algebra.compare("eq", algebra.add(chunk, 1), chunk.size)], i64);
  kernel.forEachUnit([...nest.loops.filter((loop) => loop !== inner), chunk], () => {
    writer.writeTiles(
      nest,
      inner,
      algebra.mul(first, width),
      algebra.min(tilesPerUnit, algebra.sub(tileCount, first)),
      widest,
    );
    writer.writeRange(nest, inner, covered, algebra.sub(inner.size, covered), narrower, isLast);
  });
}

/** Has each load in `value` ask for what the tile `width` columns further on will need. */
function readNextTileAhead(kernel: Kernel, value: Term, column: Variable, width: number): void {
  const { algebra } = kernel;
  for (const load of allLoadsIn([value])) {
    const distance = distanceOver(algebra, load, column, width) ?? 0;
    if (distance > width) kernel.readAhead(load, distance);
  }
}

export function emitGeneral(kernel: Kernel, plan: GeneralPlan): void {
  const { algebra, target } = kernel;
  const { nest, along, tiles, tilesPerUnit, transposes } = plan;
  const zero = algebra.integer(0);
  if (along && plan.readsAhead) readNextTileAhead(kernel, nest.value, along, widthOf(tiles[0], target.lanes));
  if (!along)
    kernel.forEachUnit([], () => new RowWriter(kernel).writeTiles(nest, undefined, zero, algebra.integer(1), SCALAR));
  else if (transposes) emitTransposing(kernel, plan, along, transposes.row, transposes.size);
  else if (tilesPerUnit) emitInChunks(kernel, plan, along, tilesPerUnit);
  else {
    const outer = nest.loops.filter((loop) => loop !== along);
    kernel.forEachUnit(outer, () => new RowWriter(kernel).writeRange(nest, along, zero, along.size, tiles));
  }
}
