import type { Block, Region } from "./block.ts";
import {
  type Diagnostic,
  DiagnosticError,
  errorAt,
  type Note,
  opError,
  plainError,
  toDiagnostic,
} from "./diagnostics.ts";
import { verifyDiscardableAttributes } from "./discardable-attributes.ts";
import { dominates, isReachable } from "./dominance.ts";
import { unknownLocation } from "./location.ts";
import type { Operation } from "./operation.ts";
import { perDefinition } from "./per-definition.ts";
import { verifySymbolTable } from "./symbols.ts";
import type { Use } from "./value.ts";
import { verifyAgainstRegions, verifyOwnParts } from "./verify-op.ts";

type Problem = Diagnostic | undefined;

function mayLackTerminator({ region, parentOp }: Block): boolean {
  if (!region?.hasOneBlock) return !region;
  return !parentOp?.def.isRegistered || parentOp.has("noTerminator");
}

/** Checks how `block` ends and where it branches to. */
export function verifyBlockEnd(block: Block): Problem {
  const { last, parentOp } = block;
  if (!last) {
    const location = parentOp?.location ?? unknownLocation;
    return mayLackTerminator(block) ? undefined : errorAt(location, "empty block: expect at least a terminator");
  }
  if (last.successors.some((successor) => successor.region !== block.region))
    return opError(last, "branching to block of a different region");
  if (!last.def.isRegistered || last.def.is.terminator || mayLackTerminator(block)) return undefined;
  return plainError(last, `block with no terminator, has '${last.name}'`);
}

function verifyRegionShape(region: Region, owner: Operation): Problem {
  if (region.isEmpty) return undefined;
  if (owner.has("graphRegions") && !region.hasOneBlock)
    return opError(owner, `expects graph region #${owner.regions.indexOf(region)} to have 0 or 1 blocks`);
  if (region.body.predecessors.length > 0)
    return errorAt(owner.location, "entry block of region may not have predecessors");
  return undefined;
}

/** The nearest op around `use` that is isolated from above and does not hold the definition. */
export function crossedIsolation({ owner, value }: Use): Operation | undefined {
  const home = value.block?.region;
  for (let op: Operation | undefined = owner; op && op.block?.region !== home; ) {
    op = op.parentOp;
    if (op?.def.is.isolatedFromAbove) return op;
  }
  return undefined;
}

export function isolationError(use: Use, isolated: Operation): Diagnostic {
  const note = { message: "required by region isolation constraints", location: isolated.location };
  return opError(use.owner, "using value defined outside the region", note);
}

function describeDefinition({ owner, value }: Use): Note {
  const [home, here] = [value.block?.region, owner.block?.region];
  const relation =
    home === here
      ? "in the same region"
      : home?.contains(owner.block)
        ? "in a parent region"
        : here?.contains(value.block)
          ? "in a child region"
          : "neither in a parent nor in a child region";
  if (value.definingOp) {
    const place = value.block === owner.block ? "in the same block" : relation;
    return { message: `operand defined here (op ${place})`, location: value.location };
  }
  const number = value.block && home?.blocks.indexOf(value.block);
  const location = value.block?.first?.location ?? unknownLocation;
  return { message: `operand defined as a block argument (block #${number} ${relation})`, location };
}

export function dominanceError(use: Use): Diagnostic {
  return plainError(use.owner, `operand #${use.index} does not dominate this use`, describeDefinition(use));
}

/** Whether the definition simply comes earlier in the same block. Only other uses can break isolation or dominance. */
function isLocal({ owner, value }: Use): boolean {
  return value.block === owner.block && (value.definingOp?.isBefore(owner) ?? true);
}

function verifyIsolation(uses: readonly Use[]): Problem {
  for (const use of uses) {
    const isolated = crossedIsolation(use);
    if (isolated) return isolationError(use, isolated);
  }
  return undefined;
}

function verifyDominance(uses: readonly Use[]): Problem {
  const wrong = uses.find(({ owner, value }) => owner.block && isReachable(owner.block) && !dominates(value, owner));
  return wrong && dominanceError(wrong);
}

const scopeHooksOf = perDefinition(({ spec }) => ({ check: spec.verifyScope, usesSymbols: "verifySymbols" in spec }));

/**
 * Adds the uses inside `op` that are not local to `distant`, except those of ops that are isolated from above, and the
 * ops that refer to symbols of an enclosing table to `symbolUsers`.
 */
function verifyStructure(op: Operation, distant: Use[], symbolUsers: Operation[]): Problem {
  const { check, usesSymbols } = scopeHooksOf(op.def);
  if (usesSymbols) symbolUsers.push(op);
  const problem =
    verifyDiscardableAttributes(op) ?? verifyOwnParts(op) ?? (check && toDiagnostic(op, check(op.def.view(op))));
  if (problem || op.regions.length === 0) return problem;
  return verifyInside(op, distant, op.def.is.symbolTable ? [] : symbolUsers);
}

function verifyInside(op: Operation, distant: Use[], symbolUsers: Operation[]): Problem {
  let problem: Problem;
  const isolated: Operation[] = [];
  for (const region of op.regions) {
    problem ??= verifyRegionShape(region, op);
    for (let block = region.entry; block && !problem; block = block.next) {
      for (let inner = block.first; inner && !problem; inner = inner.next) {
        if (inner.next && inner.successors.length > 0)
          return plainError(inner, "operation with block successors must terminate its parent block");
        for (let i = 0; i < inner.operandCount; i++) if (!isLocal(inner.use(i))) distant.push(inner.use(i));
        if (inner.regions.length > 0 && inner.def.is.isolatedFromAbove) isolated.push(inner);
        else problem = verifyStructure(inner, distant, symbolUsers);
      }
      problem ??= verifyBlockEnd(block);
    }
  }
  for (const inner of isolated) problem ??= verifyApart(inner, symbolUsers);
  if (op.def.is.isolatedFromAbove) problem ??= verifyIsolation(distant);
  if (op.def.is.symbolTable) problem ??= toDiagnostic(op, verifySymbolTable(op, symbolUsers));
  return problem ?? verifyAgainstRegions(op);
}

function verifyApart(op: Operation, symbolUsers: Operation[]): Problem {
  const distant: Use[] = [];
  return verifyStructure(op, distant, symbolUsers) ?? verifyDominance(distant);
}

/** The first fault in `op` and all that it holds. */
export function findProblem(op: Operation): Problem {
  return verifyApart(op, []);
}

/** Throws a `DiagnosticError` unless `op` and all that it holds are valid. */
export function verify(op: Operation): void {
  const problem = findProblem(op);
  if (problem) throw new DiagnosticError(problem);
}
