import type { Operation } from "../../ir/operation.ts";
import type { Value } from "../../ir/value.ts";
import type { Journal } from "../../rewrite/journal.ts";
import { isShownWhole, type OpTexts } from "./op-texts.ts";
import type { TracedRewrite } from "./trace.ts";

const MAX_CONTEXT_OPS = 4;

export type Diff = Pick<TracedRewrite, "context" | "before" | "after" | "moved" | "replaced">;

/** Ops of one block go in their order there; otherwise the order stays. */
function inBlockOrder(ops: readonly Operation[]): Operation[] {
  const blocks = new Map<unknown, Operation[]>();
  for (const op of ops)
    blocks
      .set(op.block, blocks.get(op.block) ?? [])
      .get(op.block)
      ?.push(op);
  return [...blocks.values()].flatMap((group) => group.sort((a, b) => a.position - b.position));
}

/** Whether an ancestor of `op` passes `test`. */
function isUnder(
  op: Operation,
  parentOf: (op: Operation) => Operation | undefined,
  test: (ancestor: Operation) => boolean,
): boolean {
  for (let outer = parentOf(op); outer; outer = parentOf(outer)) if (test(outer)) return true;
  return false;
}

/**
 * What a rewrite of `root` did. `operands` are those that `root` had, and `texts` must not know of the rewrite yet.
 * Users whose operand was merely replaced are not listed one by one.
 */
export function diffOf(
  journal: Journal,
  root: Operation,
  operands: readonly Value[],
  texts: OpTexts,
  mayBeInvalid: boolean,
): Diff {
  const changed = new Set([...journal.altered, ...journal.reshapedBlocks.flatMap(({ parentOp }) => parentOp ?? [])]);
  const replaced = new Map<Value, Value>();
  for (const [i, { owner, value }] of journal.redirectedUses.entries()) {
    const from = journal.bypassed[i];
    if (owner === root || from.isUsed) changed.add(owner);
    else if (!changed.has(owner) && !owner.isErased) replaced.set(from, value);
  }
  const { refused } = journal;
  if (refused) replaced.set(refused.from, refused.to);
  const placed = new Set(journal.placedOps);
  const live = new Set([...changed].filter((op) => !op.isErased && (op.block || placed.has(op))));
  const isCovered = (op: Operation): boolean =>
    isUnder(
      op,
      ({ parentOp }) => parentOp,
      (outer) => live.has(outer) && (isShownWhole(outer) || !texts.last(outer)),
    );
  const wasCovered = (op: Operation): boolean =>
    isUnder(
      op,
      (inner) => texts.lastParent(inner),
      (outer) => outer.isErased || (live.has(outer) && texts.wasShownWhole(outer)),
    );

  const wouldGo = refused?.from.definingOp === root ? [root] : [];
  const erased = [...journal.erasedOps, ...wouldGo].filter((op) => !wasCovered(op));
  const before = inBlockOrder(erased).flatMap((op) => texts.last(op) ?? []);
  const [after, moved]: [string[], string[]] = [[], []];
  for (const op of inBlockOrder([...live].filter((each) => !isCovered(each)))) {
    const [was, is] = [texts.last(op), texts.current(op, mayBeInvalid)];
    if (was === is && placed.has(op)) moved.push(is);
    if (was === is) continue;
    if (was && !wasCovered(op)) before.push(was);
    after.push(is);
  }
  const isOnlyErasure = after.length + moved.length + replaced.size === 0 && !mayBeInvalid;
  const producers = [...new Set(operands.flatMap(({ definingOp }) => definingOp ?? []))].slice(0, MAX_CONTEXT_OPS);
  const context = (isOnlyErasure ? [] : inBlockOrder([...producers, root]))
    .filter((op) => !op.isErased && !live.has(op) && !wouldGo.includes(op))
    .flatMap((op) => texts.last(op) ?? []);
  return {
    context,
    before,
    after,
    moved,
    replaced: [...replaced].map(([from, to]) => [texts.nameOf(from), texts.nameOf(to)]),
  };
}

/** Tells `texts` of a rewrite: of the ops that it touched, and of those around them whose text shows them. */
export function catchUp(texts: OpTexts, journal: Journal): void {
  const { touched, altered, erasedOps, reshapedBlocks } = journal;
  const stale = new Set([
    ...touched,
    ...altered,
    ...erasedOps,
    ...reshapedBlocks.flatMap(({ parentOp }) => parentOp ?? []),
  ]);
  for (const op of stale)
    for (const parent of [op.parentOp, texts.lastParent(op)])
      if (parent && (isShownWhole(parent) || texts.wasShownWhole(parent))) stale.add(parent);
  for (const op of stale) texts.refresh(op);
}
