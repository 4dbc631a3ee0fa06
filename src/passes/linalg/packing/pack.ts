import { foldedApply } from "../../../dialects/affine/ops.ts";
import {
  AffineDim,
  AffineMap,
  type Builder,
  type Context,
  DYNAMIC,
  dominates,
  type Operation,
  range,
  rankedTensor,
  type Value,
} from "../../../dialects/kit.ts";
import * as linalg from "../../../dialects/linalg/ops.ts";
import { hasFullTiles } from "../../../dialects/linalg/pack-layout.ts";
import type { Mixed } from "../../../dialects/shared/mixed.ts";
import { buildElement, zeroOf } from "../padding/constants.ts";
import { inlineBodyUpTo, isHarmlessToExtend } from "../padding/extra-iterations.ts";
import type { Plan } from "../plan.ts";
import { emptyPacked, type Layout, layoutWith } from "./layouts.ts";

/** Whether `loop` is one whole index of an operand, or no part of any. */
function indexesAlone({ results }: AffineMap, loop: number): boolean {
  const moved = results.filter((expr) => expr.mentions(AffineDim.get(loop)));
  return moved.length <= 1 && moved.every((expr) => expr instanceof AffineDim);
}

function problemWith(nest: linalg.Structured, tiles: readonly Mixed[]): string | undefined {
  const { op, iteratorTypes, indexingMaps } = nest;
  if (op.resultCount === 0) return "expected operation on tensors";
  if (tiles.length !== iteratorTypes.length)
    return `requires number of packed sizes match the number of loops (${tiles.length} vs ${iteratorTypes.length})`;
  if (tiles.some((tile) => typeof tile === "number" && tile < 0)) return "a packed size is negative";
  if (tiles.some((tile) => typeof tile !== "number" && !dominates(tile, op))) return "a packed size comes after the op";
  const mixed = tiles.findIndex((tile, loop) => tile !== 0 && !indexingMaps.every((map) => indexesAlone(map, loop)));
  return mixed < 0 ? undefined : `loop ${mixed} is not one whole index of each operand that it moves through`;
}

function packOperand(context: Context, b: Builder, operand: Value, layout: Layout): Value {
  if (layout.inner_dims_pos.length === 0) return operand;
  const source = operand.as(rankedTensor);
  const { element, shape, isStatic } = source.type;
  const dest = emptyPacked(b, source, layout);
  const padding =
    isStatic && hasFullTiles(layout, shape) ? undefined : buildElement(context, b, zeroOf(element), element);
  return b.create(linalg.Pack, { source, dest, padding_value: padding, ...layout });
}

/** The loops of `packed` whose last tile may have iterations that have to be skipped. */
function loopsToGuard(nest: linalg.Structured, packed: readonly number[], tiles: readonly Mixed[]): number[] {
  const zeros = linalg.operandsOf(nest).map((operand) => zeroOf(linalg.scalarTypeOf(operand)));
  const ranges = linalg.staticLoopRanges(nest);
  const divides = (tile: Mixed, extent: number): boolean =>
    tile === 1 || (typeof tile === "number" && extent !== DYNAMIC && extent % tile === 0);
  return packed.filter((loop) => !divides(tiles[loop], ranges[loop]) && !isHarmlessToExtend(nest, loop, zeros));
}

/** op(t) -> unpack(generic(pack(t))). Each loop whose tile is not 0 counts tiles, and gets a new inner loop within them. */
export function planPack(context: Context, nest: linalg.Structured, tiles: readonly Mixed[]): Plan<Operation> {
  const problem = problemWith(nest, tiles);
  if (problem) return problem;
  const packed = range(tiles.length).filter((loop) => tiles[loop] !== 0);
  const innerLoop = (loop: number): number => tiles.length + packed.indexOf(loop);
  const dimOf = ({ results }: AffineMap, loop: number): number => results.indexOf(AffineDim.get(loop));
  const packedIn = (map: AffineMap): number[] => packed.filter((loop) => dimOf(map, loop) >= 0);
  const layouts = nest.indexingMaps.map((map) => {
    const dims = packedIn(map).map((loop) => dimOf(map, loop));
    return layoutWith(
      [],
      dims,
      packedIn(map).map((loop) => tiles[loop]),
    );
  });
  const iteratorTypes = [...nest.iteratorTypes, ...packed.map((loop) => nest.iteratorTypes[loop])];
  const indexingMaps = nest.indexingMaps.map((map) =>
    AffineMap.get(iteratorTypes.length, 0, [...map.results, ...packedIn(map).map(innerLoop).map(AffineDim.get)]),
  );
  const indexOf: linalg.LoopIndex = (b, loop) => {
    const outer = linalg.sameLoops(b, loop);
    if (tiles[loop] === 0) return outer;
    const parts = [outer, tiles[loop], linalg.sameLoops(b, innerLoop(loop))];
    return foldedApply(b, (count, tile, rest) => count.mul(tile).add(rest), parts);
  };
  const guarded = loopsToGuard(nest, packed, tiles);

  return (b) => {
    const firstInit = nest.inputs.length;
    const operands = linalg.operandsOf(nest).map((operand, i) => packOperand(context, b, operand, layouts[i]));
    const extents = guarded.length > 0 ? linalg.loopRanges(b, nest) : [];
    const ends = guarded.map((loop) => ({ loop, end: extents[loop] }));
    const parts = {
      inputs: operands.slice(0, firstInit),
      inits: operands.slice(firstInit),
      indexingMaps,
      iteratorTypes,
    };
    const op = linalg.genericOp(b, parts, (inner, args) => inlineBodyUpTo(inner, nest, args, indexOf, ends));
    const unpacked = op.results.map((result, i) => {
      const fields = {
        source: result.as(rankedTensor),
        dest: nest.inits[i].as(rankedTensor),
        ...layouts[firstInit + i],
      };
      return parts.inits[i] === nest.inits[i] ? result : b.create(linalg.Unpack, fields);
    });
    nest.op.replaceWith(unpacked);
    return op;
  };
}
