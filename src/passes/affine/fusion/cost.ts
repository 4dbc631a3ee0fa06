// Fusion pays with recomputation for a smaller buffer between two nests.
import { allDefined, type Operation } from "../../../dialects/kit.ts";
import { isAllocation } from "../dependences/aliasing.ts";
import { boxOf, volumeOf } from "../dependences/boxes.ts";
import { isDefinedIn, type Range, rangeOf } from "../dependences/domain.ts";
import type { Touch } from "../dependences/touches.ts";
import { bodyOf, isFor, tripsOfRange } from "../loops.ts";
import type { Slice } from "./slice.ts";

/** How many ops a run of `op` takes. NaN if a trip count is not known. */
function workOf(op: Operation, rangeOfLoop: (loop: Operation) => Range = rangeOf): number {
  if (!isFor(op)) return Number(!op.results.some(isAllocation));
  const each = bodyOf(op).reduce((sum, inner) => sum + workOf(inner, rangeOfLoop), 0);
  return each * Number(tripsOfRange(rangeOfLoop(op)));
}

/** By what fraction the fused nest has more work than the two had. */
function addedWork(slice: Slice): number {
  const { source, target, hosts } = slice;
  const runs = hosts.reduce((count, loop) => count * Number(tripsOfRange(rangeOf(loop))), 1);
  const fused = workOf(target) + runs * workOf(source, (loop) => slice.rangeOf(loop));
  return fused / (workOf(source) + workOf(target)) - 1;
}

/** How many elements one slice touches through `touch`. */
function volumeIn(slice: Slice, touch: Touch): number | undefined {
  const keep = (unknown: object): boolean => !isDefinedIn(unknown, slice.source);
  const box = boxOf([touch], keep, ({ op }) => slice.domainAt(op));
  return box && volumeOf(box);
}

/**
 * Of `slices`, which get deeper, the one that touches the least through the `shared` accesses of the source, and adds
 * no more work than `tolerance`.
 */
export function bestSlice(slices: readonly Slice[], shared: readonly Touch[], tolerance: number): Slice | undefined {
  const considered = shared.length > 1 ? slices.slice(-1) : slices;
  const affordable = considered.filter((slice) => addedWork(slice) <= tolerance + Number.EPSILON);
  if (shared.length > 1) return affordable[0];
  const volumes = allDefined(affordable.map((slice) => volumeIn(slice, shared[0])));
  return volumes && affordable[volumes.lastIndexOf(Math.min(...volumes))];
}
