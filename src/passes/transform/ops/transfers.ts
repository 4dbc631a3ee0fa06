import { eraseDeadStores } from "../../transfers/dead-stores.ts";
import { hoistTransfers } from "../../transfers/hoist.ts";
import { defineOp, opHandle, TARGET_FORMAT, unitAttr } from "../kit.ts";
import { replacing } from "./structured.ts";

export const HoistTransfers = defineOp("transform.structured.hoist_redundant_vector_transfers", {
  summary: "Keeps in a vector the part of a buffer that each iteration of a loop reads, or reads and writes",
  ...replacing,
  attributes: { verify_non_zero_trip: unitAttr },
  results: { transformed: opHandle },
  applyToEach(target, { verify_non_zero_trip }, { rewriter }) {
    hoistTransfers(rewriter, target, { provesEntry: verify_non_zero_trip });
    return [target];
  },
});

export const EraseDeadStores = defineOp("transform.memref.erase_dead_alloc_and_stores", {
  summary: "Forwards vector writes to reads, and erases the writes and allocations that nothing reads",
  operands: { target: opHandle },
  format: TARGET_FORMAT,
  applyToEach: (target, _, { rewriter }) => eraseDeadStores(rewriter, target),
});
