import * as affine from "../../dialects/affine/control-ops.ts";
import type { Builder, Operation, Rewriter, Use, Value } from "../../dialects/kit.ts";
import * as scf from "../../dialects/scf/ops.ts";
import * as vector from "../../dialects/vector/ops.ts";
import { append } from "../../ir/groups.ts";
import { Aliasing, WORLD } from "../affine/dependences/aliasing.ts";
import { ValueBounds } from "../analysis/value-bounds.ts";
import { hoistInvariantsOf } from "../loop-invariant-code-motion.ts";
import { withCarried } from "../scf/carried.ts";
import {
  type Access,
  accessesIn,
  areDisjoint,
  type BufferTransfer,
  footprintOf,
  isSamePlace,
  isWhole,
  transferOf,
} from "./accesses.ts";

export interface HoistTransfersOptions {
  /** Leaves alone a loop that may not run. Otherwise the caller promises that the transfers are in bounds even then. */
  readonly provesEntry?: boolean;
}

/** A read, and the later write of the same elements. */
interface Pair {
  readonly read: BufferTransfer;
  readonly write: BufferTransfer;
}

function isSureToRun(loop: Operation): boolean {
  const bounds = new ValueBounds();
  const counted = scf.For.match(loop);
  if (counted)
    return (
      bounds.provesLess(counted.lowerBound, counted.upperBound) &&
      (!counted.unsignedCmp || bounds.provesAtMost(0, counted.lowerBound))
    );
  const resultsAt = (side: affine.Side): ReturnType<ValueBounds["resultsOf"]> =>
    bounds.resultsOf(affine.boundOf(affine.For.view(loop), side));
  return resultsAt("lower").every((lower) => resultsAt("upper").every((upper) => bounds.provesLess(lower, upper)));
}

const ACCUMULATING: ReadonlySet<unknown> = new Set([vector.Contraction, vector.OuterProduct, vector.MultiDimReduction]);

/** Where an operand goes, if each of its lanes goes only into the same lane. An unregistered op is taken to be so. */
function lanewiseSuccessors(use: Use): readonly Value[] | undefined {
  const { owner, index } = use;
  const isAccumulator = ACCUMULATING.has(owner.def) && index === (owner.def === vector.MultiDimReduction ? 1 : 2);
  if (isAccumulator || owner.has("elementwise") || !owner.def.isRegistered) return owner.results;
  const edges = (owner.has("terminator") ? owner.parentOp : owner)?.ask("regionFlow") ?? [];
  const targets = edges.flatMap((edge) => edge.targets[edge.sources.indexOf(use)] ?? []);
  return targets.length > 0 ? targets : undefined;
}

/** A lane that is out of bounds is padding again in each iteration, so it can be carried only if no other sees it. */
function hidesPadding({ read, write }: Pair): boolean {
  if (isWhole(read)) return true;
  const reached = new Set<Value>([read.value]);
  for (const value of reached)
    for (const use of value.uses) {
      if (use.owner === write.op && use.index === 0) continue;
      const successors = lanewiseSuccessors(use);
      if (!successors) return false;
      for (const next of successors) reached.add(next);
    }
  return true;
}

/** What the ops of one loop do to memory. */
class LoopAccesses {
  private readonly byMemory = new Map<Access["memory"], Access[]>();

  constructor(
    loop: Operation,
    private readonly aliasing: Aliasing,
  ) {
    // As in mlir-opt, an unregistered op is taken to touch only the buffers that it is given.
    const accesses = accessesIn(loop).filter(({ op, memory }) => memory !== WORLD || op.def.isRegistered);
    for (const access of accesses) append(this.byMemory, access.memory, access);
  }

  /** The other accesses that may touch an element of `transfer`. */
  overlapping(transfer: BufferTransfer): Access[] {
    const own = footprintOf(transfer);
    return [...this.byMemory].flatMap(([memory, accesses]) =>
      this.aliasing.mayAlias(memory, transfer.base)
        ? accesses.filter(({ op, footprint }) => op !== transfer.op && !areDisjoint(own, footprint))
        : [],
    );
  }
}

function pairOf(read: BufferTransfer, others: readonly Access[]): Pair | undefined {
  const write = others.length === 1 ? transferOf(others[0].op) : undefined;
  if (!write?.isWrite || write.op.block !== read.op.block || write.op.isBefore(read.op)) return undefined;
  return isSamePlace(read, write) && hidesPadding({ read, write }) ? { read, write } : undefined;
}

/** for { write(f(read(m)), m) } -> write(for iter_args(read(m)) { yield f }, m) */
function carry(b: Builder, loop: Operation, pairs: readonly Pair[]): void {
  const ownCount = loop.resultCount;
  for (const { read } of pairs) read.op.moveBefore(loop);
  const added = pairs.map(({ read, write }) => ({ init: read.value, yielded: write.value }));
  const carrier = withCarried(b, loop, added);
  const carried = carrier.regions[0].body.arguments.slice(-pairs.length);
  for (const [i, { read, write }] of pairs.entries()) {
    read.value.replaceUsesWith(carried[i], ({ owner }) => owner !== carrier);
    write.op.moveAfter(carrier);
    write.op.setOperand(0, carrier.resultAt(ownCount + i));
  }
}

function hoistFrom(rewriter: Rewriter, loop: Operation, aliasing: Aliasing): void {
  const isOutside = (value: Value): boolean => !loop.contains(value.block?.parentOp);
  const accesses = new LoopAccesses(loop, aliasing);
  const pairs: Pair[] = [];
  for (const op of loop.regions[0].body.ops) {
    const read = transferOf(op);
    if (!read || read.isWrite || !op.operands.every(isOutside)) continue;
    const others = accesses.overlapping(read);
    const pair = pairOf(read, others);
    if (pair) pairs.push(pair);
    else if (!others.some(({ isWrite }) => isWrite))
      rewriter.apply("hoist-transfer-read", op, () => op.moveBefore(loop));
  }
  if (pairs.length > 0) rewriter.apply("hoist-transfer-pairs", loop, (b) => carry(b, loop, pairs));
}

/**
 * Moves each read of a buffer that is the same in every iteration before its loop. If the loop also writes those elements
 * back, it carries the vector instead, which is written once afterwards. Inner loops come first.
 */
export function hoistTransfers(rewriter: Rewriter, root: Operation, { provesEntry }: HoistTransfersOptions = {}): void {
  const aliasing = new Aliasing("apart");
  const loops: Operation[] = [];
  root.walkPostOrder((op) => op !== root && op.ask("loop") && loops.push(op));
  for (const loop of loops) {
    hoistInvariantsOf(loop, rewriter);
    const isCounted = loop.def === scf.For || loop.def === affine.For;
    if (isCounted && (!provesEntry || isSureToRun(loop))) hoistFrom(rewriter, loop, aliasing);
  }
}
