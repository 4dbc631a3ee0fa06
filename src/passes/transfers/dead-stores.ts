import { type Block, everyEffect, type Operation, type Rewriter, type Value } from "../../dialects/kit.ts";
import { isMasked } from "../../dialects/vector/maskable.ts";
import { Aliasing, isAllocation } from "../affine/dependences/aliasing.ts";
import { underlying, viewedBy } from "../buffers/aliasing.ts";
import { opsInside } from "../ops-inside.ts";
import {
  type Access,
  accessesIn,
  areDisjoint,
  type BufferTransfer,
  type Footprint,
  footprintOf,
  isSamePlace,
  isWhole,
  transferOf,
} from "./accesses.ts";

/** Only this many of the latest writes are remembered, which keeps the time linear. */
const MAX_WRITES = 64;

/** A write whose elements still hold what it wrote. */
interface Written extends BufferTransfer {
  readonly footprint: Footprint;
  isRead: boolean;
}

/** write(v, m); read(m) -> write(v, m); v, and write(v, m); write(w, m) -> write(w, m) */
function forwardWritesIn(rewriter: Rewriter, block: Block, aliasing: Aliasing): void {
  let writes: Written[] = [];
  for (const op of block.ops) {
    const transfer = transferOf(op);
    const earlier = transfer && writes.find((write) => isSamePlace(write, transfer));
    if (earlier && !transfer.isWrite && isWhole(transfer)) {
      const stored = earlier.op.operand(0);
      if (rewriter.apply("forward-transfer-write", op, () => op.replaceWith([stored]))) continue;
    }
    if (earlier && transfer.isWrite && !earlier.isRead)
      rewriter.apply("erase-overwritten-transfer", earlier.op, () => earlier.op.erase());
    const meets = (write: Written, { memory, footprint }: Access): boolean =>
      aliasing.mayAlias(write.base, memory) && !areDisjoint(write.footprint, footprint);
    for (const access of writes.length > 0 ? accessesIn(op) : []) {
      if (access.isWrite) writes = writes.filter((write) => !meets(write, access));
      else for (const write of writes) write.isRead ||= meets(write, access);
    }
    if (transfer?.isWrite)
      writes = [...writes.slice(1 - MAX_WRITES), { ...transfer, footprint: footprintOf(transfer), isRead: false }];
  }
}

/** The ops that only write or free `buffer`, and its views after their own users. Nothing if another op uses one. */
function writersOf(buffer: Value, allocation: Value): Operation[] | undefined {
  const writers: Operation[] = [];
  for (const user of new Set(buffer.users)) {
    const isView = user.resultCount === 1 && viewedBy(user.result) === buffer;
    const isWriter =
      user.resultCount === 0 &&
      !user.has("terminator") &&
      everyEffect(user, ({ kind, on }) => on !== undefined && (underlying(on) === allocation) !== (kind === "read"));
    const inner = isView ? writersOf(user.result, allocation) : [];
    if (!inner || !(isView || isWriter)) return undefined;
    for (const op of inner) writers.push(op);
    writers.push((isMasked(user) && user.parentOp) || user);
  }
  return writers;
}

function eraseIfUnread(rewriter: Rewriter, allocation: Value, op: Operation): void {
  const writers = writersOf(allocation, allocation);
  if (!writers) return;
  rewriter.apply("erase-unread-allocation", op, () => {
    for (const each of [...writers, op]) if (!each.isErased) each.erase();
  });
}

/** Within each block, forwards vector writes to reads and drops overwritten ones. Then drops buffers that nothing reads. */
export function eraseDeadStores(rewriter: Rewriter, root: Operation): void {
  const aliasing = new Aliasing("unknown");
  for (const op of [root, ...opsInside(root)])
    for (const block of op.regions.flatMap(({ blocks }) => blocks)) forwardWritesIn(rewriter, block, aliasing);
  // A later buffer may be the only reader of an earlier one.
  for (const op of opsInside(root).toReversed())
    if (!op.isErased && op.resultCount === 1 && isAllocation(op.result)) eraseIfUnread(rewriter, op.result, op);
}
