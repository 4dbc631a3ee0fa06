import { type Block, capturingUses } from "../ir/block.ts";
import { type Diagnostic, opError } from "../ir/diagnostics.ts";
import { DominatorTree, dominates, isReachable } from "../ir/dominance.ts";
import type { Operation } from "../ir/operation.ts";
import type { Use, Value } from "../ir/value.ts";
import { crossedIsolation, dominanceError, isolationError, verifyBlockEnd } from "../ir/verifier.ts";
import { verifyAgainstRegions, verifyOwnParts } from "../ir/verify-op.ts";
import type { Journal } from "./journal.ts";

type Problem = Diagnostic | undefined;

/** Rebuilding a larger region's dominator tree after each edit would be quadratic, so the pass's verifier does it. */
const MAX_BLOCKS_FOR_TREE = 64;

function isCheapToCheck({ value, owner }: Use): boolean {
  const region = value.block?.region;
  if (!region || value.block === owner.block || value.block === region.entry || DominatorTree.ifCurrent(region))
    return true;
  let block = region.entry;
  for (let count = 0; block && count < MAX_BLOCKS_FOR_TREE; count++) block = block.next;
  return block === undefined;
}

function checkUse(use: Use): Problem {
  const { owner, value } = use;
  if (owner.isErased || owner.use(use.index) !== use) return undefined;
  if (value.definingOp?.isErased) return opError(owner, `uses the result of the erased op '${value.definingOp.name}'`);
  if (isCheapToCheck(use) && !dominates(value, owner) && (!owner.block || isReachable(owner.block)))
    return dominanceError(use);
  const isolated = value.block !== owner.block && crossedIsolation(use);
  return isolated ? isolationError(use, isolated) : undefined;
}

function checkUsers(values: readonly Value[]): Problem {
  for (const value of values)
    for (let use = value.firstUse; use; use = use.nextUse) {
      const problem = checkUse(use);
      if (problem) return problem;
    }
  return undefined;
}

function checkOperands(op: Operation): Problem {
  let problem: Problem;
  for (let i = 0; i < op.operandCount; i++) problem ??= checkUse(op.use(i));
  return problem;
}

/** Moving `blocks` can only break what they take from outside. */
function checkCaptures(blocks: readonly Block[]): Problem {
  let problem: Problem;
  for (const use of capturingUses(blocks)) problem ??= checkUse(use);
  return problem;
}

function checkAltered(op: Operation, root: Operation): Problem {
  if (op.isErased) return undefined;
  if (!root.contains(op)) return opError(op, "was left outside the program");
  const problem = verifyOwnParts(op) ?? checkOperands(op);
  if (problem) return problem;
  const holder = op.def.is.terminator ? op.parentOp : undefined;
  const blockEnd = op.next || !op.block ? undefined : verifyBlockEnd(op.block);
  return (
    blockEnd ??
    (op.previous?.def.is.terminator ? verifyOwnParts(op.previous) : undefined) ??
    (holder && verifyOwnParts(holder))
  );
}

function checkAgainstRegions(op: Operation | undefined): Problem {
  return op && !op.isErased && op.regions.length > 0 ? verifyAgainstRegions(op) : undefined;
}

function checkReshaped(block: Block, root: Operation): Problem {
  const holder = block.parentOp;
  if (!holder || holder.isErased || !root.contains(holder)) return undefined;
  let problem = verifyBlockEnd(block) ?? verifyOwnParts(holder);
  if (block.predecessors.length <= MAX_BLOCKS_FOR_TREE)
    for (const branch of block.predecessors) problem ??= verifyOwnParts(branch);
  return problem;
}

/**
 * Checks only what a rewrite touched: that nothing erased is still used, that new and changed ops verify, and that
 * definitions still dominate their uses. Symbols and affine validity are left to the verifier that follows the pass.
 */
export function checkRewrite(journal: Journal, root: Operation): Problem {
  let problem: Problem;
  for (const op of journal.erasedOps) if (op.isUsed) problem ??= checkUsers(op.results);
  for (const value of journal.retiredValues)
    if (value.firstUse) problem ??= opError(value.firstUse.owner, "uses a block argument that was erased");
  for (const { region, predecessors } of journal.removedBlocks)
    if (!region && predecessors.length > 0) problem ??= opError(predecessors[0], "branches to a block that was erased");
  for (const op of journal.altered) problem ??= checkAltered(op, root);
  for (const block of journal.reshapedBlocks) problem ??= checkReshaped(block, root);
  for (const use of journal.redirectedUses) problem ??= checkUse(use);
  for (const op of journal.placedOps) {
    if (op.isErased) continue;
    problem ??= checkUsers(op.results);
    for (const region of op.regions) problem ??= checkCaptures(region.blocks);
  }
  for (const block of journal.movedBlocks) problem ??= checkCaptures([block]) ?? checkUsers(block.arguments);
  for (const op of journal.altered)
    problem ??= checkAgainstRegions(op) ?? (op.def.is.terminator ? checkAgainstRegions(op.parentOp) : undefined);
  for (const block of journal.reshapedBlocks) problem ??= checkAgainstRegions(block.parentOp);
  return problem;
}
