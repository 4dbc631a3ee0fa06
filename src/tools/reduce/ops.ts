import { StringAttr } from "../../ir/attributes.ts";
import type { Block } from "../../ir/block.ts";
import { required } from "../../ir/lists.ts";
import type { Operation } from "../../ir/operation.ts";
import type { Value } from "../../ir/value.ts";
import { type Draft, isLeaf, type StandIn } from "./draft.ts";
import { signatureOf } from "./functions.ts";
import { allOps, type Edit, type Strategy, strategy } from "./strategy.ts";

/** An unregistered op at the end of a block may be a terminator too. */
function endsBlock(op: Operation): boolean {
  return op.def.isRegistered ? op.has("terminator") : !op.next && !op.parentOp?.has("noTerminator");
}

/** The ops inside `module`, by how deep they are nested. */
export function levelsOf(module: Operation): Operation[][] {
  const inside = (op: Operation): Operation[] => op.regions.flatMap(({ blocks }) => blocks.flatMap(({ ops }) => ops));
  const levels: Operation[][] = [];
  for (let level = inside(module); level.length > 0; level = level.flatMap(inside)) levels.push(level);
  return levels;
}

/** Users go before producers, so that only the values that outlive them all need a stand-in. */
function erasing(kind: StandIn, tidy?: (draft: Draft) => void): Edit<Operation> {
  return (ops, draft) => {
    for (const op of ops.toReversed()) draft.erase(op, kind);
    tidy?.(draft);
  };
}

const eraseUnusedLeaves = (draft: Draft): void => draft.eraseOrphans(isLeaf);

/**
 * Cuts out runs of ops at one depth. What is left computes on new parameters and returns what it used to pass on, so
 * any run that misses the fault can go, and the search is a bisection. Constants stay until nothing uses them.
 */
export function dropOpsAt(depth: number): Strategy {
  return strategy(
    "dropping ops",
    (module) => levelsOf(module)[depth]?.filter((op) => !endsBlock(op) && !isLeaf(op)) ?? [],
    erasing("parameter", (draft) => {
      draft.returnOrphans();
      eraseUnusedLeaves(draft);
    }),
    erasing("neighbour", eraseUnusedLeaves),
  );
}

const innerOps = (module: Operation): Operation[] => allOps(module).slice(1);

export const replaceOps: Strategy = strategy(
  "replacing ops",
  (module) => innerOps(module).filter((op) => !endsBlock(op) && (isLeaf(op) || op.isUsed)),
  erasing("parameter"),
  erasing("neighbour"),
  erasing("constant"),
);

/** Puts the ops of `body` in the place of `op`, and what it yields in the place of the results. */
function replaceByBody(op: Operation, body: Block, args: readonly Value[], draft: Draft): void {
  const exit = body.last && endsBlock(body.last) && !body.last.isUsed ? body.last : undefined;
  body.inlineInto(required(op.block, "block"), op, args);
  for (const [i, { value }] of exit?.uses.entries() ?? [])
    if (op.results[i]?.type === value.type) op.results[i].replaceUsesWith(value);
  exit?.erase();
  draft.erase(op, "parameter");
}

export const unwrapRegions: Strategy = strategy(
  "unwrapping regions",
  (module) =>
    innerOps(module).flatMap((op) =>
      signatureOf(op) || op.has("terminator")
        ? []
        : op.regions.flatMap((region) => (region.hasOneBlock ? { op, body: region.body } : [])),
    ),
  (sites, draft) => {
    for (const { op, body } of sites.toReversed()) {
      if (op.isErased) continue;
      const args = body.arguments.map((arg) => (arg.isUsed ? draft.standIn(op, arg.type, "parameter") : arg));
      replaceByBody(op, body, args, draft);
    }
    eraseUnusedLeaves(draft);
  },
);

export const inlineOnlyCalls: Strategy = strategy(
  "inlining calls",
  (module) => innerOps(module).filter((op) => signatureOf(op) && op.regions[0].hasOneBlock),
  (callees, draft) => {
    for (const callee of callees) {
      const [user, ...others] = draft.referencesTo(callee);
      const call = user?.ask("call");
      if (!call || others.length > 0 || callee.contains(user)) continue;
      replaceByBody(user, callee.regions[0].body, call.args, draft);
      callee.erase();
    }
  },
);

/** A function becomes a declaration, and an `else` goes. */
export const emptyRegions: Strategy = strategy(
  "emptying regions",
  (module) =>
    innerOps(module).flatMap((op) =>
      op.regions.flatMap((region, i) =>
        region.isEmpty || op.def.regionSlots[i]?.[1] === "oneBlock" ? [] : { op, region },
      ),
    ),
  (sites, draft) => {
    for (const { op, region } of sites.toReversed()) {
      draft.eraseBlocks(region.blocks);
      if (signatureOf(op)) op.setAttribute("sym_visibility", StringAttr.get("private"));
    }
  },
);
