// Two touches conflict if one writes an element that the other touches. A change of order must keep that of each conflict.
import { type Operation, Value } from "../../../dialects/kit.ts";
import { ConstraintSystem, Linear, type Unknown } from "../../analysis/constraints/index.ts";
import { underlying } from "../../buffers/aliasing.ts";
import { type Aliasing, isAllocation, type Memory, WORLD } from "./aliasing.ts";
import { domainOf, isDefinedIn, variableOf } from "./domain.ts";
import { groupByMemory, type Touch, touchesIn } from "./touches.ts";

export type Renaming = (unknown: Unknown) => Linear | undefined;

/** Gives new unknowns for the values defined in `scopes`, to speak of a second run of the code in them. */
export function secondRun(...scopes: Operation[]): Renaming {
  const copies = new Map<Unknown, Linear>();
  return (unknown) => {
    if (!copies.has(unknown) && scopes.some((scope) => isDefinedIn(unknown, scope))) copies.set(unknown, Linear.of({}));
    return copies.get(unknown);
  };
}

const UNCHANGED: Renaming = () => undefined;

/** Whether `memory` may be another view of the same elements in the second run, as a row that a loop picks is. */
function mayMove(memory: Memory, rename: Renaming): boolean {
  if (memory === WORLD || !rename(memory)) return false;
  const base = underlying(memory);
  return !isAllocation(base) || base.block !== memory.block;
}

/** For each dimension, how far `a` starts past `b`, and the range of that distance in which they overlap. */
function distances(a: Touch, b: Touch, rename: Renaming): { distance: Linear; min: number; max: number }[] {
  const others = b.subscripts;
  if (!others || !a.subscripts || !a.isComparableTo(b) || mayMove(a.memory, rename)) return [];
  const ownExtents = a.extents;
  const otherExtents = b.extents;
  return a.subscripts.map((subscript, dim) => ({
    distance: subscript.minus(rename === UNCHANGED ? others[dim] : others[dim].substitute(rename)),
    min: 1 - ownExtents[dim],
    max: otherExtents[dim] - 1,
  }));
}

/** The allocation under the memory of `touch`, if it is made within `scope`. */
export function allocationIn({ memory }: Touch, scope: Operation): Value | undefined {
  const base = memory === WORLD ? undefined : underlying(memory);
  return base && isAllocation(base) && isDefinedIn(base, scope) ? base : undefined;
}

/**
 * When `a` and `b`, whose memories may alias, run and touch one element. Nothing if they plainly never do. The unknowns
 * of `b` go through `rename`.
 */
export function meeting(a: Touch, b: Touch, rename: Renaming = UNCHANGED): ConstraintSystem | undefined {
  const gaps = distances(a, b, rename);
  if (gaps.some(({ distance: { value }, min, max }) => value !== undefined && (value < min || value > max)))
    return undefined;
  const system = domainOf(a.op.block).include(domainOf(b.op.block).substitute(rename));
  for (const { distance, min, max } of gaps) system.atMost(min, distance).atMost(distance, max);
  // Each iteration of the loops around an allocation has its own.
  const base = a.memory === WORLD || b.memory === WORLD ? undefined : underlying(a.memory);
  if (base && isAllocation(base) && b.memory instanceof Value && base === underlying(b.memory))
    for (let loop = base.block?.parentOp; loop; loop = loop.parentOp)
      for (const variable of loop.ask("loop")?.inductionVars ?? [])
        system.equal(Linear.of(variable), Linear.of(variable).substitute(rename));
  return system;
}

export function mayMeet(a: Touch, b: Touch): boolean {
  return meeting(a, b)?.isEmpty() === false;
}

/** Each of `first` with each of `second`, where one writes and their memories may alias. */
export function* conflictingPairs(
  first: readonly Touch[],
  second: readonly Touch[],
  aliasing: Aliasing,
): Generator<[Touch, Touch]> {
  const otherGroups = groupByMemory(second);
  for (const [memory, touches] of groupByMemory(first))
    for (const [otherMemory, others] of otherGroups) {
      if (!aliasing.mayAlias(memory, otherMemory)) continue;
      const writes = others.filter(({ isWrite }) => isWrite);
      for (const a of touches) for (const b of a.isWrite ? others : writes) yield [a, b];
    }
}

export const mayConflict = (first: readonly Touch[], second: readonly Touch[], aliasing: Aliasing): boolean =>
  !conflictingPairs(first, second, aliasing).next().done;

/** The conflicts between a run of `first` and a run of `second`, both within one run of a loop nest. */
export class Dependence {
  constructor(
    readonly first: Touch,
    readonly second: Touch,
    readonly system: ConstraintSystem,
    readonly rename: Renaming,
  ) {}

  /** The variable of `loop` when `second` runs, less that when `first` does. */
  distance(loop: Operation): Linear {
    const variable = Linear.of(variableOf(loop));
    return variable.substitute(this.rename).minus(variable);
  }
}

/** Whether `system` allows the first of `distances` that is not zero to have this sign, and then passes `test`. */
export function mayLeadWith(
  sign: 1 | -1,
  distances: readonly Linear[],
  system: ConstraintSystem,
  test: (narrowed: ConstraintSystem) => boolean = () => true,
): boolean {
  const equalSoFar = system.clone();
  return distances.some((distance) => {
    const narrowed = equalSoFar.clone().less(0, distance.times(sign));
    equalSoFar.equal(distance, 0);
    return !narrowed.isEmpty() && test(narrowed);
  });
}

/** A nest has quadratically many pairs of touches. Those past this number are taken to conflict at any distance. */
const MAX_PAIRS = 10_000;

/** The dependences among `touches`, which are in `nest`. Each comes in both directions. */
export function* dependencesIn(
  nest: Operation,
  aliasing: Aliasing,
  touches: readonly Touch[] = touchesIn(nest),
): Generator<Dependence> {
  const rename = secondRun(nest);
  let budget = MAX_PAIRS;
  for (const [a, b] of conflictingPairs(touches, touches, aliasing)) {
    const system = budget-- > 0 ? meeting(a, b, rename) : new ConstraintSystem();
    if (system) yield new Dependence(a, b, system, rename);
  }
}

export function someDependence(dependences: Iterable<Dependence>, test: (each: Dependence) => boolean): boolean {
  for (const dependence of dependences) if (test(dependence)) return true;
  return false;
}

/** Whether two iterations of `loop` may conflict, within one run of it. */
export function carriesDependence(loop: Operation, aliasing: Aliasing, touches?: readonly Touch[]): boolean {
  return someDependence(dependencesIn(loop, aliasing, touches), (each) =>
    mayLeadWith(1, [each.distance(loop)], each.system),
  );
}
