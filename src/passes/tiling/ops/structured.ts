import * as affine from "../../../dialects/affine/ops.ts";
import {
  AffineBinary,
  AffineConstant,
  AffineDim,
  type AffineExpr,
  type AffineMap,
  Builder,
  greatestCommonDivisor,
  type Operation,
  type Value,
} from "../../../dialects/kit.ts";
import * as linalg from "../../../dialects/linalg/ops.ts";
import { type Mixed, madeStatic } from "../../../dialects/shared/mixed.ts";
import { greater, lesser, minus, plus, reindex } from "../arithmetic.ts";
import { type Box, boxOf, partOf, type Span, spansOf, whole } from "../boxes.ts";
import { type Grid, gridOf, leastOf } from "../indices.ts";
import type { BoxBuilder, Tile, Tileable } from "../tileable.ts";
import { copyOnto } from "./copy.ts";

/** Whether an index never falls as a loop goes on, so that a box reaches furthest at its last iteration. */
function neverFalls(expr: AffineExpr): boolean {
  if (!(expr instanceof AffineBinary)) return true;
  const { operator, lhs, rhs } = expr;
  if (operator === "+") return neverFalls(lhs) && neverFalls(rhs);
  return operator !== "mod" && rhs instanceof AffineConstant && rhs.value > 0n && neverFalls(lhs);
}

/** Whether f(offset + i) = f(offset) - f(0) + f(i) in each tile, which then needs no other map than the op's. */
function shiftsAlong(expr: AffineExpr, loop: AffineDim, grid: Grid): boolean {
  if (!(expr instanceof AffineBinary) || !expr.mentions(loop)) return true;
  const { operator, lhs, rhs } = expr;
  if (operator === "+" || operator === "*") return shiftsAlong(lhs, loop, grid) && shiftsAlong(rhs, loop, grid);
  if (operator !== "floordiv" || lhs !== loop || !(rhs instanceof AffineConstant)) return false;
  const common = greatestCommonDivisor(BigInt(grid.multiple), rhs.value);
  return common === rhs.value || grid.bound <= common;
}

function obstacleIn({ indexingMaps }: linalg.Structured, loop: number, grid: Grid): string | undefined {
  if (grid.multiple === 0) return undefined;
  const dim = AffineDim.get(loop);
  const awkward = indexingMaps
    .flatMap(({ results }) => results)
    .find((expr) => expr.mentions(dim) && !(neverFalls(expr) && shiftsAlong(expr, dim, grid)));
  return awkward && `the index '${awkward}' does not move through each tile as it does through the first`;
}

/** A box of iterations, with the last index of each loop when that starts from zero. */
interface Iterations extends Box {
  readonly lasts: readonly Mixed[];
}

function iterationsOf(b: Builder, box: Box): Iterations {
  return { ...box, lasts: box.sizes.map((size) => minus(b, size, 1)) };
}

function spanReached(b: Builder, index: AffineMap, { offsets, sizes, lasts }: Iterations, extent: () => Mixed): Span {
  const [expr] = index.results;
  const start = expr.evaluate(offsets.map(() => 0n)) ?? 0n;
  const offset = affine.foldedApply(b, index.withResults([expr.sub(start)]), offsets);
  const size = affine.foldedApply(b, (last) => last.add(1), [affine.foldedApply(b, index, lasts)]);
  const mayBeIdle = (each: Mixed, loop: number): boolean => expr.mentions(AffineDim.get(loop)) && leastOf(each) === 0n;
  // A window that takes no step reads nothing, so it need not fit its operand.
  const mayOverrun = expr instanceof AffineBinary && sizes.some(mayBeIdle);
  return { offset, size: mayOverrun ? greater(b, 0, lesser(b, size, minus(b, extent(), offset))) : size };
}

/** The elements of `operand` that some iterations reach through `map`. */
function boxReached(b: Builder, operand: Value, map: AffineMap, iterations: Iterations): Box {
  return boxOf(
    map.results.map((expr, dim) =>
      expr.isSymbolic || !neverFalls(expr)
        ? whole(linalg.sizeOf(b, operand, dim))
        : spanReached(b, map.withResults([expr]), iterations, () => linalg.sizeOf(b, operand, dim)),
    ),
  );
}

/** The parts of the first operands of `nest` that a box of iterations uses. `operands` stand for those. */
export function operandTiles(b: Builder, nest: linalg.Structured, operands: readonly Value[], box: Box): Value[] {
  const iterations = iterationsOf(b, box);
  const boxes = operands.map((operand, i) => {
    const map = nest.indexingMaps[i];
    const isCarried = i >= nest.inputs.length && linalg.isTensor(operand);
    const isMoved = linalg.isIndexed(operand.type) && map.results.some((expr) => !expr.isSymbolic);
    return isCarried || isMoved ? boxReached(b, operand, map, iterations) : undefined;
  });
  return boxes.map((reached, i) => (reached ? partOf(b, operands[i], reached) : operands[i]));
}

/** Makes each `linalg.index` of a tile count from where the tile starts. */
export function shiftIndices(tile: Operation, offsets: readonly Mixed[]): void {
  for (const op of tile.regions[0].body.ops) {
    const index = linalg.Index.match(op);
    if (!index) continue;
    const b = Builder.after(op);
    reindex(b, op.result, (local) => plus(b, local, offsets[index.dim]));
  }
}

function extentsOf(b: Builder, nest: linalg.Structured): Mixed[] {
  const sizes = linalg.operandsOf(nest).map((operand) => linalg.sizesOf(b, operand));
  const sources = linalg.loopSources(nest.indexingMaps, nest.iteratorTypes.length);
  return sources.map(([{ operand, dim }]) => madeStatic(sizes[operand][dim], "size"));
}

function revisits(nest: linalg.Structured, loop: number): boolean {
  const isKept = ({ results }: AffineMap): boolean => results.includes(AffineDim.get(loop));
  return nest.iteratorTypes[loop] === "reduction" || !linalg.initMapsOf(nest).every(isKept);
}

function iterationsFor(nest: linalg.Structured, result: number, wanted: Box): BoxBuilder | undefined {
  const loops = linalg.initMapsOf(nest)[result].projectedDims;
  const spans = spansOf(wanted);
  // A result may read the running total of another, which the iterations outside the box would have changed.
  const readsOthers = nest.inits.some((_, i) => i !== result && linalg.readsOperand(nest, nest.inputs.length + i));
  const isBlocked = (loop: number, dim: number): boolean =>
    (readsOthers && revisits(nest, loop)) ||
    obstacleIn(nest, loop, gridOf(spans[dim].offset, spans[dim].size)) !== undefined;
  if (!loops || loops.some(isBlocked)) return undefined;
  return (b, inits) =>
    boxOf(extentsOf(b, { ...nest, inits }).map((extent, loop) => spans[loops.indexOf(loop)] ?? whole(extent)));
}

export function tileableStructured(op: Operation): Tileable | undefined {
  const nest = op.ask("structured");
  if (!nest) return undefined;
  return {
    op,
    shape: linalg.staticLoopRanges(nest),
    allowsEmptyTiles: nest.indexingMaps.every(({ results }) => !results.some((expr) => expr instanceof AffineBinary)),
    extents: (b) => extentsOf(b, nest),
    obstacle: (loop, grid) => obstacleIn(nest, loop, grid),
    revisits: (loop) => revisits(nest, loop),
    tile(b, box, inits): Tile {
      const operands = operandTiles(b, nest, [...nest.inputs, ...inits], box);
      const tile = copyOnto(b, op, operands, operands.slice(nest.inputs.length));
      shiftIndices(tile.op, box.offsets);
      return tile;
    },
    resultBox: (b, result, box) =>
      boxReached(b, nest.inits[result], linalg.initMapsOf(nest)[result], iterationsOf(b, box)),
    iterationsFor: (result, wanted) => iterationsFor(nest, result, wanted),
  };
}
