import {
  ancestorIn,
  definePass,
  isEffectFree,
  type Operation,
  type Region,
  type Rewriter,
} from "../../dialects/kit.ts";
import { opsInside } from "../ops-inside.ts";

/** The regions of `op`, if it is a choice between them. */
function conditionalRegions(op: Operation): Region[] {
  const edges = op.ask("regionFlow") ?? [];
  const entries = edges.filter(({ from }) => from === op);
  const repeats = edges.some(({ from, to }) => to && from !== op);
  return entries.length > 1 && !repeats ? entries.flatMap(({ to }) => to ?? []) : [];
}

function isOnlyUsedIn(op: Operation, region: Region): boolean {
  for (const result of op.results)
    for (let use = result.firstUse; use; use = use.nextUse) if (!ancestorIn(region, use.owner)) return false;
  return true;
}

function sinkInto(region: Region, rewriter: Rewriter): void {
  const pending: Operation[] = [];
  region.walk((op) => pending.push(op));
  for (let user = pending.pop(); user; user = pending.pop())
    for (const { definingOp: op } of user.operands) {
      if (!op || region.contains(op.block) || op.contains(region.parentOp)) continue;
      if (!isEffectFree(op) || !isOnlyUsedIn(op, region)) continue;
      if (rewriter.apply("sink-into-region", op, () => region.body.insert(op, region.body.first))) pending.push(op);
    }
}

export const controlFlowSink = definePass({
  name: "control-flow-sink",
  summary: "Moves ops without effects into the one conditional region that uses them",
  run(root, rewriter) {
    for (const region of opsInside(root).flatMap(conditionalRegions)) sinkInto(region, rewriter);
  },
});
