import type { Block, Region } from "./block.ts";
import type { Operation } from "./operation.ts";
import type { Value } from "./value.ts";

/** A block, and the values for its arguments. */
export interface Target {
  readonly block: Block;
  readonly args: readonly Value[];
}

declare module "./op-spec.ts" {
  interface Capabilities {
    /** Changes a branch in place, given a target for each of its successors. */
    retarget: (targets: readonly Target[]) => void;
  }
}

export function targetsOf(branch: Operation): Target[] {
  const { operands, successors } = branch;
  return (branch.ask("successorOperands") ?? []).map(({ start, count }, i) => ({
    block: successors[i],
    args: operands.slice(start, start + count),
  }));
}

/** Whether `region` may have several blocks. */
export function mayHoldBranches(region: Region | undefined): boolean {
  const owner = region?.parentOp;
  return (
    !owner?.has("singleBlock") &&
    !owner?.has("graphRegions") &&
    !owner?.def.regionSlots.some(([, kind]) => !kind.startsWith("any"))
  );
}
