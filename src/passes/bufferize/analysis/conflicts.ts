import { ancestorIn, type Operation, type Region, type Use, type Value } from "../../../dialects/kit.ts";
import { Cast } from "../../../dialects/tensor/ops.ts";
import type { Insertion } from "../model.ts";
import { ownerOf } from "../tensors.ts";
import type { Facts } from "./facts.ts";
import type { Interval } from "./intervals.ts";
import { leadsTo, precedes, regionsAround, sideBySide, strictlyDominates } from "./order.ts";

// A conflict is a write that may come between a read and the definition of what it expects to see.

/** An operand that is read or written, and the part of the text in which that can meet another access. */
export interface Access extends Interval {
  readonly use: Use;
}

export function writeAccess(facts: Facts, use: Use): Access {
  const { start } = facts.spanOf(use.owner);
  return { use, start, end: start };
}

/** It reaches from the first definition to the read, and over whatever may bring control back to the read. */
export function readAccess(facts: Facts, use: Use): Access {
  const definitions = facts.definitionsOf(use.value);
  let { start, end } = facts.spanOf(use.owner);
  const cover = (op: Operation | undefined): void => {
    start = Math.min(start, facts.spanOf(op).start);
    end = Math.max(end, facts.spanOf(op).end);
  };
  for (const definition of definitions) start = Math.min(start, facts.spanOf(ownerOf(definition)).start);
  for (const region of regionsAround(use.owner))
    if (!region.hasOneBlock || definitions.some((definition) => repeatsWithout(facts, region, definition)))
      cover(region.parentOp);
  return { use, start, end };
}

function repeatsWithout(facts: Facts, region: Region, definition: Value): boolean {
  return facts.repeats(region.parentOp) && !region.contains(definition.block);
}

/** Whether the read may run again after the write, with no new definition between. */
function mayRecur(facts: Facts, read: Operation, write: Operation, definition: Value): boolean {
  return regionsAround(read).some((region) => {
    if (repeatsWithout(facts, region, definition) && region.parentOp?.contains(write)) return true;
    if (region.hasOneBlock) return false;
    const from = ancestorIn(region, write)?.block;
    const to = ancestorIn(region, read)?.block;
    return from !== undefined && to !== undefined && leadsTo(from, to, definition.block);
  });
}

function areExclusive(facts: Facts, a: Operation, b: Operation): boolean {
  const [first, second] = sideBySide(a, b) ?? [];
  // Blocks of which one leads to the other are found by `mayRecur`.
  if (first !== second) return first?.block !== second?.block && !precedes(b, a);
  return first !== a && first !== b && facts.modelOf(first).isChoice === true;
}

/** Whether `value` is `origin`, seen through ops that keep each element at its index. */
function isSameView(facts: Facts, value: Value, origin: Value): boolean {
  const keepsIndices = (each: Value): boolean =>
    facts
      .sourcesOf(each)
      .every((use) => facts.isWhole(use, each) && (use.value.type === each.type || use.owner.def === Cast));
  const { start } = facts.spanOf(ownerOf(origin));
  const isTooEarly = (each: Value): boolean => facts.spanOf(ownerOf(each)).end < start;
  return facts
    .trace(value, (each) => each === origin || isTooEarly(each) || !keepsIndices(each))
    .every((each) => each === origin);
}

function isReadFirst(facts: Facts, read: Use, write: Use): boolean {
  if (read.owner !== write.owner)
    return precedes(read.owner, write.owner) || areExclusive(facts, read.owner, write.owner);
  if (read === write) return true;
  return (
    facts.modelOf(read.owner).isInStep?.(read, write) === true &&
    (isSameView(facts, read.value, write.value) || isSameView(facts, write.value, read.value))
  );
}

function mayOverwrite(facts: Facts, write: Use, definition: Value): boolean {
  const { definingOp, block } = definition;
  if (definingOp === write.owner)
    return facts.aliases(write).some((alias) => alias !== definition) || facts.aliases(write).length === 0;
  if (definingOp) return !precedes(write.owner, definingOp) && !definingOp.contains(write.owner);
  const written = ancestorIn(block?.region, write.owner)?.block;
  if (!written || !block) return false;
  return written === block || (!strictlyDominates(written, block) && leadsTo(block, written));
}

/** Whether `value` lies within the part that `insertion` replaces. */
function liesInPart(facts: Facts, value: Value, { isPart }: Insertion): boolean {
  return facts.trace(value, isPart).every(isPart);
}

/** Whether `value` is that very part, so that inserting it moves nothing. */
function isInPosition(facts: Facts, { source, isPart }: Insertion): boolean {
  const isMoved = (each: Value): boolean => facts.sourcesOf(each).some((use) => !facts.isWhole(use, each));
  return facts.trace(source.value, (each) => isPart(each) || isMoved(each)).every(isPart);
}

/** Taking a slice, updating it and putting it back touches only what the insertion replaces. */
function areApart(facts: Facts, read: Use, write: Use): boolean {
  const reader = facts.modelOf(read.owner).insertion;
  if (reader?.dest === read && liesInPart(facts, write.value, reader)) return true;
  // A parallel loop's output, updated as a whole and inserted into itself.
  if (
    reader &&
    read.owner.def.spec.parallelUpdate &&
    (reader.dest === read || reader.dest === write) &&
    isSameView(facts, reader.source.value, reader.dest.value)
  )
    return true;
  const writer = facts.modelOf(write.owner).insertion;
  return writer?.dest === write && read.value === writer.source.value && isInPosition(facts, writer);
}

/** Whether two operands that share a buffer would make the read see the wrong elements. */
export function conflicts(facts: Facts, read: Use, write: Use): boolean {
  const definitions = facts.definitionsOf(read.value);
  if (!definitions.some((definition) => mayOverwrite(facts, write, definition))) return false;
  const recurs = definitions.some((definition) => mayRecur(facts, read.owner, write.owner, definition));
  return (recurs || !isReadFirst(facts, read, write)) && !areApart(facts, read, write);
}

/** Whether iterations that run side by side would all write to one buffer from outside. */
export function isRacy(facts: Facts, write: Use): boolean {
  const parallel = regionsAround(write.owner).find(({ parentOp }) => facts.isParallel(parentOp));
  return parallel !== undefined && facts.originsOf(write.value).some(({ block }) => !parallel.contains(block));
}
