// What has to hold for the slices of a source nest to compute what the nest did.
import { ancestorIn, type Operation } from "../../../dialects/kit.ts";
import { Linear } from "../../analysis/constraints/index.ts";
import type { Aliasing, Memory } from "../dependences/aliasing.ts";
import {
  allocationIn,
  conflictingPairs,
  dependencesIn,
  mayLeadWith,
  meeting,
  type Renaming,
  secondRun,
} from "../dependences/conflicts.ts";
import { domainOf, isDefinedIn, rangeOf, variableOf, within } from "../dependences/domain.ts";
import { type Touch, touchesIn } from "../dependences/touches.ts";
import { loopsAround, type Slice } from "./slice.ts";

/** How far along each host the renamed iteration is past the other. */
function distancesOf({ hosts }: Slice, rename: Renaming): Linear[] {
  return hosts
    .map((loop) => Linear.of(variableOf(loop)))
    .map((variable) => variable.substitute(rename).minus(variable));
}

/** Widens `slice` until, with any run of an op, it holds every run that conflicts with that one. */
export function closeUnderDependences(slice: Slice, touches: readonly Touch[], aliasing: Aliasing): void {
  const dependences = [...dependencesIn(slice.source, aliasing, touches)];
  const isLeft = (loop: Operation): boolean =>
    dependences.some(({ first, second, system, rename }) => {
      const needed = within(variableOf(loop), slice.rangeOf(loop)).substitute(rename);
      return loop.contains(second.op) && !slice.domainAt(first.op).include(system).implies(needed);
    });
  for (let loop = [...slice.ranges.keys()].find(isLeft); loop; loop = [...slice.ranges.keys()].find(isLeft))
    slice.widen(loop);
}

/** Whether the slices run only iterations that the source has. */
export function staysInSource(slice: Slice): boolean {
  return [...slice.ranges.keys()].every((loop) =>
    slice.domainOf([...loopsAround(loop, slice.source), loop]).implies(within(variableOf(loop), rangeOf(loop))),
  );
}

/** Whether every iteration of the source is in some slice. */
export function coversSource(slice: Slice): boolean {
  return [...new Set([slice.source, ...slice.ranges.keys()])].every((loop) => {
    const loops = [...loopsAround(loop, slice.source), loop];
    const { system, isExact } = slice.domainOf(loops).project((unknown) => !isDefinedIn(unknown, slice.target));
    return isExact && domainOf(loop.regions[0].body).implies(system);
  });
}

/** Whether no run of any of `touches` is in two slices. */
export function runOnce(slice: Slice, touches: readonly Touch[]): boolean {
  const rename = secondRun(slice.target);
  const oneOfEachBlock = new Map(touches.map(({ op }) => [op.block, op]));
  return [...oneOfEachBlock.values()].every((op) => {
    const system = slice.domainAt(op);
    return !mayLeadWith(1, distancesOf(slice, rename), system.include(system.substitute(rename)));
  });
}

/** Whether a slice may touch what the target wrote in an earlier iteration. */
export function seesTargetWrites(
  slice: Slice,
  own: readonly Touch[],
  others: readonly Touch[],
  aliasing: Aliasing,
): boolean {
  const rename = secondRun(slice.target);
  const writes = others.filter(({ isWrite }) => isWrite);
  return [...conflictingPairs(own, writes, aliasing)].some(([touch, write]) => {
    const system = meeting(touch, write, rename)?.include(slice.domainAt(touch.op));
    if (!system || system.isEmpty()) return false;
    return !slice.host.contains(write.op) || mayLeadWith(-1, distancesOf(slice, rename), system);
  });
}

function isAlwaysBefore(first: Operation, second: Operation): boolean {
  const ancestor = ancestorIn(first.block?.region, second);
  return ancestor !== undefined && first.isBefore(ancestor);
}

const isJustWritten = (read: Touch, writes: readonly Touch[]): boolean =>
  writes.some((write) => write.isComparableTo(read) && write.place === read.place && isAlwaysBefore(write.op, read.op));

/** Whether an iteration of `loop` reads only those elements of `memory` that it has written itself. */
export function isSelfContained(memory: Memory, loop: Operation, aliasing: Aliasing): boolean {
  const touches = touchesIn(loop).filter((touch) => aliasing.mayAlias(touch.memory, memory));
  const writes = touches.filter(({ isWrite }) => isWrite);
  return touches.every((each) => each.memory === memory && (each.isWrite || isJustWritten(each, writes)));
}

/** The reads that see what the nest itself would have left, if it ran a second time. */
export function feedbackOf(nest: Operation, touches: readonly Touch[], aliasing: Aliasing): Touch[] {
  const writes = touches.filter(({ isWrite }) => isWrite);
  const rename = secondRun(nest);
  const isEverWritten = (read: Touch): boolean =>
    [...conflictingPairs([read], writes, aliasing)].some(
      ([, write]) => meeting(read, write, rename)?.isEmpty() === false,
    );
  return touches.filter(
    (each) => !each.isWrite && !allocationIn(each, nest) && !isJustWritten(each, writes) && isEverWritten(each),
  );
}

/** How many of `loops`, from the outermost, carry no dependence among `touches`. */
export function independentDepth(loops: readonly Operation[], touches: readonly Touch[], aliasing: Aliasing): number {
  const dependences = [...dependencesIn(loops[0], aliasing, touches)];
  const depth = loops.findIndex((loop) =>
    dependences.some((each) => !each.system.provesAtMost(each.distance(loop), 0)),
  );
  return depth < 0 ? loops.length : depth;
}
