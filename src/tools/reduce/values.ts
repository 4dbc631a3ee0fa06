import { Generic } from "../../dialects/linalg/ops.ts";
import type { FlowEdge } from "../../dialects/shared/region-flow.ts";
import { groupBy } from "../../ir/groups.ts";
import { range, required } from "../../ir/lists.ts";
import type { Operation } from "../../ir/operation.ts";
import type { BlockArgument, Use, Value } from "../../ir/value.ts";
import { dropBranchOperands } from "../../rewrite/simplify-regions.ts";
import { allBlocks } from "./blocks.ts";
import type { Draft } from "./draft.ts";
import {
  dropListItems,
  holdsParameters,
  PER_ITEM_ATTRIBUTES,
  returnsOf,
  type Side,
  setSignature,
  signatureOf,
  without,
} from "./functions.ts";
import { allOps, type Edit, type Strategy, strategy } from "./strategy.ts";

/** An item of one of the lists of `op`. */
interface Slot {
  readonly op: Operation;
  readonly index: number;
}

type SlotEdit = (op: Operation, positions: ReadonlySet<number>, draft: Draft) => void;

function slotsIn(positionsOf: (op: Operation) => readonly number[]): (module: Operation) => Slot[] {
  return (module) => allOps(module).flatMap((op) => positionsOf(op).map((index) => ({ op, index })));
}

/** Edits each op once, at all of its chosen positions. Inner ops go first, since an edit may rebuild an op. */
function byOp(edit: SlotEdit, tidy?: (draft: Draft) => void): Edit<Slot> {
  return (slots, draft) => {
    for (const [op, own] of groupBy(slots.toReversed(), ({ op }) => op))
      edit(op, new Set(own.map(({ index }) => index)), draft);
    tidy?.(draft);
  };
}

function dropOperandsWhere(op: Operation, where: (use: Use) => boolean, draft: Draft): void {
  draft.release(op.uses.filter(where).map(({ value }) => value));
  if (op.def.isRegistered) op.def.dropOperands(op, where);
  else op.setOperands(op.uses.flatMap((use) => (where(use) ? [] : use.value)));
}

const dropOperandsAt: SlotEdit = (op, positions, draft) =>
  dropOperandsWhere(op, ({ index }) => positions.has(index), draft);

/** Shortens one side of a function's signature, and gives the calls that must follow suit. */
function narrowSignature(func: Operation, side: Side, positions: ReadonlySet<number>, draft: Draft): Operation[] {
  const { inputs, results } = required(signatureOf(func), "signature");
  const calls = draft.referencesTo(func).filter((user) => user.ask("call"));
  for (const op of [func, ...calls]) dropListItems(op, PER_ITEM_ATTRIBUTES[side], positions);
  const signature = { inputs, results };
  setSignature(func, { ...signature, [side]: without(signature[side], positions) });
  return calls;
}

const dropFunctionResults: SlotEdit = (func, positions, draft) => {
  for (const exit of returnsOf(func)) dropOperandsAt(exit, positions, draft);
  for (const call of narrowSignature(func, "results", positions, draft)) draft.dropResults(call, positions);
};

export const dropResults: Strategy = strategy(
  "dropping results",
  slotsIn((op) => range(signatureOf(op)?.results.length ?? 0)),
  byOp(dropFunctionResults, (draft) => draft.eraseOrphans()),
  byOp(dropFunctionResults),
);

function parametersOf(op: Operation, areUsed: boolean): number[] {
  const args = op.regions[0]?.entry?.arguments;
  return range(signatureOf(op)?.inputs.length ?? 0).filter((i) => (args?.[i].isUsed ?? false) === areUsed);
}

function eraseArguments(args: readonly BlockArgument[], draft: Draft): void {
  draft.retire(args, args.some(({ owner }) => holdsParameters(owner)) ? "neighbour" : "parameter");
  const erased = new Set(args);
  for (const block of new Set(args.map(({ owner }) => owner))) block.eraseArguments((arg) => erased.has(arg));
}

function eraseEntryArguments(op: Operation, positions: ReadonlySet<number>, draft: Draft): void {
  eraseArguments(op.regions[0].entry?.arguments.filter(({ index }) => positions.has(index)) ?? [], draft);
}

const dropParameters: SlotEdit = (func, positions, draft) => {
  eraseEntryArguments(func, positions, draft);
  for (const call of narrowSignature(func, "inputs", positions, draft)) dropOperandsAt(call, positions, draft);
};

export const dropUnusedParameters: Strategy = strategy(
  "dropping arguments",
  slotsIn((op) => parametersOf(op, false)),
  byOp(dropParameters),
);

/** Lets an earlier parameter of the same type do the work of a later one. */
export const mergeParameters: Strategy = strategy(
  "merging arguments",
  slotsIn((op) => {
    const inputs = signatureOf(op)?.inputs ?? [];
    return parametersOf(op, true).filter((i) => inputs.indexOf(inputs[i]) < i);
  }),
  byOp(dropParameters),
);

export const dropBlockArguments: Strategy = strategy(
  "dropping arguments",
  (module) =>
    allBlocks(module).flatMap((block) => (block.isEntry && block.parentOp?.def.isRegistered ? [] : block.arguments)),
  (args, draft) => {
    const dropped = new Set(args);
    const blocks = new Set(args.map(({ owner }) => owner));
    for (const branch of new Set([...blocks].flatMap(({ predecessors }) => predecessors)))
      if (branch.def.isRegistered) dropBranchOperands(branch, dropped);
    eraseArguments(args, draft);
  },
);

/** The operands, region arguments and results that hand one value on to each other, starting from `seeds`. */
function flowThrough(edges: readonly FlowEdge[], seeds: readonly Value[]): Set<Use | Value> {
  const linked = new Set<Use | Value>(seeds);
  for (let known = -1; known < linked.size; ) {
    known = linked.size;
    for (const { sources, targets } of edges)
      for (const [i, source] of sources.entries())
        if (linked.has(source) || linked.has(targets[i])) linked.add(source).add(targets[i]);
  }
  return linked;
}

/** Drops a result of an `if`, or a value that a loop carries, with all that feeds it. */
export const dropCarriedValues: Strategy = strategy(
  "dropping results",
  slotsIn((op) => (op.ask("regionFlow") ? range(op.results.length) : [])),
  byOp((op, positions, draft) => {
    const edges = op.ask("regionFlow") ?? [];
    const linked = flowThrough(
      edges,
      op.results.filter(({ index }) => positions.has(index)),
    );
    for (const from of new Set(edges.map((edge) => edge.from)))
      dropOperandsWhere(from, (use) => linked.has(use), draft);
    const args = op.regions.flatMap(({ entry }) => entry?.arguments.filter((arg) => linked.has(arg)) ?? []);
    eraseArguments(args, draft);
    draft.dropResults(op, positions);
  }),
);

export const dropGenericInputs: Strategy = strategy(
  "dropping operands",
  slotsIn((op) => range(Generic.match(op)?.inputs.length ?? 0)),
  byOp((op, positions, draft) => {
    dropOperandsAt(op, positions, draft);
    dropListItems(op, "indexing_maps", positions);
    eraseEntryArguments(op, positions, draft);
  }),
);

/** The operands that nothing but the op's own verifier ties to anything else. */
function looseOperands(op: Operation): number[] {
  const { def } = op;
  if (!def.isRegistered) return range(op.uses.length);
  if (op.has("terminator") ? op.parentOp?.def.isRegistered : op.regions.length > 0 || op.ask("call")) return [];
  return def.operandGroups.list.flatMap(({ arity }, group) => {
    const { start, count } = def.operandRange(op, group);
    return arity === "single" ? [] : range(count).map((i) => start + i);
  });
}

export const dropOperands: Strategy = strategy("dropping operands", slotsIn(looseOperands), byOp(dropOperandsAt));

export const dropUnknownResults: Strategy = strategy(
  "dropping results",
  slotsIn((op) => (op.def.isRegistered ? [] : range(op.results.length))),
  byOp((op, positions, draft) => draft.dropResults(op, positions)),
);
