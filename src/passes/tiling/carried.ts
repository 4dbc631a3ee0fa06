// Tensors that a nest of loops carries, and writes a slice of in each iteration.
import { type Operation, producer, type Use, type Value } from "../../dialects/kit.ts";
import * as scf from "../../dialects/scf/ops.ts";
import { type Slice, sliceOf } from "../../dialects/shared/slices.ts";
import * as tensor from "../../dialects/tensor/ops.ts";
import { areEqualSlices, isKnownToPartition, partitions } from "./coverage.ts";

export interface Carried {
  /** What the tensor is called in the innermost loop. */
  readonly argument: Value;
  /** Outermost first. */
  readonly loops: readonly Operation[];
  /** The operand of the outermost loop that it starts as. */
  readonly init: Use;
}

function initOf(argument: Value): Use | undefined {
  const owner = argument.definingOp ? undefined : argument.block?.parentOp;
  const loop = owner?.def === scf.For || owner?.def === scf.Forall ? owner.ask("loop") : undefined;
  return loop?.inits[loop.iterArgs.indexOf(argument)];
}

/** Follows a loop's argument out through the loops that only pass it on, as far as `outermost`. */
export function carriedAs(argument: Value, outermost?: Operation): Carried | undefined {
  let init = initOf(argument);
  if (!init) return undefined;
  const loops = [init.owner];
  for (let outer = initOf(init.value); outer && init.owner !== outermost; outer = initOf(init.value)) {
    const result: Value | undefined =
      init.owner.results[init.index - (init.owner.operandCount - init.owner.resultCount)];
    const loop = outer.owner.ask("loop");
    const passesOn = init.value.hasOneUse && loop?.yielded?.[loop.iterArgs.indexOf(init.value)].value === result;
    if (!passesOn || !result.hasOneUse) break;
    loops.unshift(outer.owner);
    init = outer;
  }
  return { argument, loops, init };
}

/** The one op by which an iteration updates the tensor. */
function insertionInto({ argument, loops }: Carried): tensor.Insertion | undefined {
  const innermost = loops[loops.length - 1];
  const forall = scf.Forall.match(innermost);
  if (forall) {
    const updates = scf.updatesIn(forall).filter((update) => update.ask("parallelUpdate")?.dest === argument);
    return updates.length === 1 ? tensor.ParallelInsertSlice.match(updates[0]) : undefined;
  }
  const next = innermost.regions[0].body.terminator.operand(argument.index - 1);
  const insertion = producer(next, tensor.InsertSlice);
  return next.hasOneUse && insertion?.dest === argument ? insertion : undefined;
}

/** Whether `slice` is the part of the tensor that the iteration writes. */
export function isOwnSlice(carried: Carried, slice: Slice): boolean {
  const insertion = insertionInto(carried);
  return insertion !== undefined && areEqualSlices(sliceOf(insertion), slice);
}

/** Whether only `reader` sees what the tensor starts as: it reads each element once, just before that is overwritten. */
export function isOnlyReader(carried: Carried, reader: tensor.Extraction): boolean {
  const { argument, loops, init } = carried;
  const slice = sliceOf(reader);
  const writer = insertionInto(carried)?.op;
  const isHarmless = ({ owner, index }: Use): boolean =>
    owner === reader.op || owner.def === tensor.Dim || (owner === writer && index === 1);
  return (
    isOwnSlice(carried, slice) &&
    argument.uses.every(isHarmless) &&
    (isKnownToPartition(loops) || partitions(loops, slice, init.value))
  );
}
