import * as func from "../../../../dialects/func/ops.ts";
import { type Block, Builder, type Operation, rankedMemRef, type Value } from "../../../../dialects/kit.ts";
import * as memref from "../../../../dialects/memref/ops.ts";
import * as tessera from "../../../../dialects/tessera/ops.ts";
import { functionsOf } from "../../../functions.ts";

const mayLaunch = ({ def }: Operation): boolean => def === tessera.Launch || def === func.Call;

function holdsLaunch(op: Operation): boolean {
  return mayLaunch(op) || op.regions.some(({ blocks }) => blocks.some(({ ops }) => ops.some(holdsLaunch)));
}

const touchesMemory = ({ def }: Operation): boolean =>
  def === memref.Load || def === memref.Store || def === tessera.Dispatch;

/** For each buffer that the host reads or writes in `root`, whether it writes it. Constants never change. */
function accessesIn(root: Operation): Map<Value, boolean> {
  const accesses = new Map<Value, boolean>();
  root.walk((op) => {
    if (!touchesMemory(op)) return;
    const buffer = op.operand(op.def === memref.Store ? 1 : 0);
    if (!tessera.constantOf(buffer)) accesses.set(buffer, op.def !== memref.Load || (accesses.get(buffer) ?? false));
  });
  return accesses;
}

/** A loop without a launch fetches its buffers once, before it begins, if they exist by then. */
function addFetchesTo(block: Block, outer: ReadonlyMap<Value, boolean>): void {
  /** What has been fetched since the last launch, and whether for writing. */
  const fetched = new Map(outer);
  for (const op of block.ops) {
    const isMixed = op.regions.length > 0 || mayLaunch(op) ? holdsLaunch(op) : false;
    if (isMixed) fetched.clear();
    let hasInner = isMixed;
    for (const [buffer, written] of isMixed ? [] : accessesIn(op)) {
      if (op.contains(buffer.block?.parentOp)) hasInner = true;
      else if (!fetched.has(buffer) || (written && !fetched.get(buffer))) {
        Builder.before(op).create(tessera.Fetch, { buffer: buffer.as(rankedMemRef), written });
        fetched.set(buffer, written);
      }
    }
    if (op.def === memref.Alloc) fetched.set(op.result, false);
    if (hasInner && !mayLaunch(op))
      for (const inner of op.regions.flatMap(({ blocks }) => blocks)) addFetchesTo(inner, fetched);
  }
}

/** Has the host fetch each buffer before it uses it, if a kernel of the GPU may have used it since the last time. */
export function addFetches(module: Operation): void {
  for (const fn of functionsOf(module)) addFetchesTo(fn.regions[0].body, new Map());
}
