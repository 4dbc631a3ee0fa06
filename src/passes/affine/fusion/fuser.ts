import { For } from "../../../dialects/affine/ops.ts";
import { ancestorIn, type Block, Builder, type Operation, type Rewriter, type Value } from "../../../dialects/kit.ts";
import { type Aliasing, isAllocation, type Memory, WORLD } from "../dependences/aliasing.ts";
import { allocationIn, conflictingPairs } from "../dependences/conflicts.ts";
import { appliedOf, isDescribedExactly, rangeOf } from "../dependences/domain.ts";
import { isStore, type Touch } from "../dependences/touches.ts";
import { findOps, isFor, promoteIfSingle, setBound } from "../loops.ts";
import { bestSlice } from "./cost.ts";
import { sinkSequentialLoops } from "./interchange.ts";
import {
  closeUnderDependences,
  coversSource,
  feedbackOf,
  independentDepth,
  isSelfContained,
  runOnce,
  seesTargetWrites,
  staysInSource,
} from "./legality.ts";
import { isLocal, Neighbours, opsBeside } from "./neighbours.ts";
import { type FastMemory, PrivateBuffers } from "./private-buffers.ts";
import { commonLoops, type Slice, sliceOf } from "./slice.ts";

export interface FusionOptions {
  /** The fraction by which a fusion may add work. */
  readonly tolerance: number;
  /** Whether to fuse as deep as is legal, whatever it costs. */
  readonly isMaximal: boolean;
  readonly fastMemory?: FastMemory;
}

/** Each fusion looks at all of both nests, so a nest of more ops takes no more part. */
const MAX_NEST_OPS = 500;

/** Whether the solver knows exactly when each op of `nest` runs. */
function isPlainNest(nest: Operation): boolean {
  if (!isFor(nest) || nest.isErased || nest.resultCount > 0) return false;
  const ops = findOps(nest, () => true);
  const isPlain = (op: Operation): boolean => (isFor(op) ? isDescribedExactly(rangeOf(op)) : op.regions.length === 0);
  return ops.length <= MAX_NEST_OPS && ops.every(isPlain);
}

const memoriesOf = (touches: readonly Touch[]): Memory[] => [...new Set(touches.map(({ memory }) => memory))];

/** Fuses the nests of one block. */
export class Fuser {
  private readonly neighbours: Neighbours;
  private readonly buffers: PrivateBuffers;
  /** For each target, the producers that it has a slice of. */
  private readonly copiedInto = new Map<Operation, Set<Operation>>();
  /** Memrefs that have lost users. */
  private readonly relieved = new Set<Value>();

  constructor(
    private readonly rewriter: Rewriter,
    private readonly block: Block,
    private readonly aliasing: Aliasing,
    private readonly options: FusionOptions,
  ) {
    this.neighbours = new Neighbours(aliasing);
    this.buffers = new PrivateBuffers(rewriter, block, options.fastMemory);
  }

  /** Fuses into `target` the earlier nests that store what it loads, and that at most `maxUsers` ops depend on. */
  fuseProducersInto(target: Operation, maxUsers: number): void {
    if (!isPlainNest(target)) return;
    sinkSequentialLoops(this.rewriter, target, this.neighbours.touchesOf(target), this.aliasing);
    this.neighbours.forget(target);
    const fused = this.copiedInto.get(target) ?? new Set<Operation>();
    this.copiedInto.set(target, fused);
    const fuses = (source: Operation): boolean => !fused.has(source) && this.fuseProducer(source, target, maxUsers);
    for (let source = this.producersOf(target).find(fuses); source; source = this.producersOf(target).find(fuses))
      fused.add(source);
  }

  /** Fuses into `target` the nests that load what it loads, and have no dependence on it. */
  fuseSiblingsInto(target: Operation): void {
    const tried = new Set([target]);
    while (isPlainNest(target)) {
      const beside = [...opsBeside(target, "next").reverse(), ...opsBeside(target, "previous")];
      const others = beside.filter((op) => isFor(op) && !tried.has(op));
      const isFused = this.sharedInputsOf(target).some((memory) =>
        others.some((sibling) => {
          const loads = this.neighbours.accesses(sibling, "loads", memory);
          return (
            loads.length === 1 &&
            !tried.has(sibling) &&
            tried.add(sibling) &&
            this.fuseSibling(sibling, loads[0], target)
          );
        }),
      );
      if (!isFused) return;
    }
  }

  finish(): void {
    this.buffers.hoist();
    for (const { definingOp: op, isUsed } of this.relieved)
      if (op && !op.isErased && !isUsed) this.rewriter.eraseDead(op);
  }

  private producersOf(target: Operation): Operation[] {
    if (!isPlainNest(target)) return [];
    const loaded = new Set(memoriesOf(this.neighbours.accesses(target, "loads")));
    const stores = (op: Operation): boolean =>
      this.neighbours.accesses(op, "stores").some(({ memory }) => loaded.has(memory));
    return opsBeside(target, "previous").filter((op) => isFor(op) && stores(op));
  }

  /** What `target` loads of the block's arguments, and then of what earlier ops store. */
  private sharedInputsOf(target: Operation): Memory[] {
    const loaded = new Set(memoriesOf(this.neighbours.accesses(target, "loads")));
    const stored = opsBeside(target, "previous").flatMap((op) => memoriesOf(this.neighbours.accesses(op, "stores")));
    return [...new Set([...this.block.arguments, ...stored.reverse()])].filter((memory) => loaded.has(memory));
  }

  /** Only affine stores say which iteration writes what. */
  private canSlice(source: Operation): boolean {
    return isPlainNest(source) && this.neighbours.touchesOf(source).every(({ isWrite, access }) => access || !isWrite);
  }

  /** A valid slice for each of `loops` as its host. */
  private slicesOf(source: Operation, loops: readonly Operation[], pairs: readonly [Touch, Touch][]): Slice[] {
    return loops.flatMap((_, i) => {
      const slice = sliceOf(source, loops.slice(0, i + 1), pairs);
      if (slice) closeUnderDependences(slice, this.neighbours.touchesOf(source), this.aliasing);
      return slice && staysInSource(slice) ? [slice] : [];
    });
  }

  private choose(slices: readonly Slice[], shared: readonly Touch[]): Slice | undefined {
    return this.options.isMaximal ? slices.at(-1) : bestSlice(slices, shared, this.options.tolerance);
  }

  /** The ops of the block that use `memory`, with repeats. */
  private usersOf(memory: Value, test: (user: Operation) => boolean = () => true): Operation[] {
    return memory.users.filter(test).flatMap((user) => ancestorIn(this.block.region, user) ?? []);
  }

  /** Whether an op after `op`, other than `excepted`, may need what `memory` holds. */
  private isNeededAfter(memory: Memory, op: Operation, excepted: Operation): boolean {
    if (memory !== WORLD && isAllocation(memory) && op.contains(memory.definingOp)) return false;
    if (!isLocal(memory, this.block)) return true;
    return this.usersOf(memory).some((user) => user !== excepted && (user.block !== op.block || op.isBefore(user)));
  }

  private fuseProducer(source: Operation, target: Operation, maxUsers: number): boolean {
    const { neighbours } = this;
    const loaded = new Set(memoriesOf(neighbours.accesses(target, "loads")));
    const feeding = neighbours.accesses(source, "stores").filter(({ memory }) => loaded.has(memory));
    const passed = memoriesOf(feeding);
    const isShared = (memory: Memory): boolean =>
      maxUsers < Infinity && neighbours.usersAfter(source, memory) > maxUsers;
    const point = this.canSlice(source) && !passed.some(isShared) && neighbours.meetingPoint(source, target);
    const slice = point && this.choose(this.producerSlices(source, target, passed), feeding);
    if (!point || !slice) return false;

    const erasesSource = this.replacesSource(slice);
    const local = passed.filter((memory) => this.canBePrivate(memory, slice, erasesSource));
    const recomputed = passed.filter(
      (memory) => !erasesSource && neighbours.accesses(target, "stores", memory).length === 0,
    );
    if (!this.insert("affine-fuse-producer", slice, point, erasesSource)) return false;
    for (const memory of passed) {
      if (memory === WORLD) continue;
      if (isLocal(memory, this.block)) this.relieved.add(memory);
      if (local.includes(memory)) this.buffers.replace(memory, slice.host);
      else if (recomputed.includes(memory) && isSelfContained(memory, slice.host, this.aliasing))
        this.buffers.replaceOnStack(memory, slice.host);
    }
    return true;
  }

  /** The legal slices of a source that stores the `passed` memories for `target`, from the shallowest. */
  private producerSlices(source: Operation, target: Operation, passed: readonly Memory[]): Slice[] {
    const { neighbours, aliasing } = this;
    const own = neighbours.touchesOf(source);
    const others = neighbours.touchesOf(target);
    const pairs = [...conflictingPairs(neighbours.accesses(source, "stores"), others, aliasing)];
    if (!pairs.every(([store, other]) => store.isComparableTo(other))) return [];
    const dependents = pairs.map(([, other]) => other);
    const loops = commonLoops(dependents, target);
    const consuming = others.filter(({ memory }) => passed.includes(memory));
    const hosts = loops.slice(0, independentDepth(loops, consuming, aliasing));
    const feedback = feedbackOf(source, own, aliasing);
    return this.slicesOf(source, hosts, pairs).filter(
      (slice) =>
        !seesTargetWrites(slice, own, others, aliasing) &&
        (feedback.length === 0 || (this.replacesSource(slice) && runOnce(slice, feedback))),
    );
  }

  /** Whether the slices do all that is needed of the source. */
  private replacesSource(slice: Slice): boolean {
    const { source, target } = slice;
    const written = memoriesOf(this.neighbours.accesses(source, "stores"));
    return !written.some((memory) => this.isNeededAfter(memory, source, target)) || coversSource(slice);
  }

  /** Whether all that the fused nest reads of `memory` comes from one iteration, and no other op needs what it writes. */
  private canBePrivate(memory: Memory, { source, target }: Slice, erasesSource: boolean): boolean {
    if (!isLocal(memory, this.block)) return false;
    const writers = this.usersOf(memory, isStore);
    if (writers.some((op) => op.block === this.block && op !== source && op.isBefore(target))) return false;
    const isOnlyRewritten = !erasesSource && !writers.includes(target);
    return isOnlyRewritten || !this.isNeededAfter(memory, source, target);
  }

  private fuseSibling(sibling: Operation, load: Touch, target: Operation): boolean {
    const { neighbours } = this;
    const written = memoriesOf(neighbours.accesses(sibling, "stores").filter((each) => !allocationIn(each, sibling)));
    if (!this.canSlice(sibling) || written.length > 1 || neighbours.conflict(sibling, target)) return false;
    const isFirst = sibling.isBefore(target);
    const point = isFirst ? neighbours.meetingPoint(sibling, target) : neighbours.meetingPoint(target, sibling);
    // Nor may a later sibling move ahead of the assertions and calls of the target itself.
    if (!point || (!isFirst && neighbours.touchesOf(target).some(({ memory }) => memory === WORLD))) return false;
    const loads = neighbours.accesses(target, "loads", load.memory);
    const pairs = loads.map((other): [Touch, Touch] => [load, other]);
    const slices = this.slicesOf(sibling, commonLoops(loads, target), pairs).filter(
      (slice) => coversSource(slice) && runOnce(slice, neighbours.touchesOf(sibling)),
    );
    const slice = this.choose(slices, [load]);
    return slice !== undefined && this.insert("affine-fuse-sibling", slice, point, true);
  }

  /** Puts a copy of the source with the slice's ranges into its host, and moves the target before `point`. */
  private insert(rule: string, slice: Slice, point: Operation, erasesSource: boolean): boolean {
    const { source, target, host, ranges } = slice;
    const { body } = For.view(host).region;
    this.neighbours.forget(target);
    const journal = this.rewriter.apply(rule, source, (b) => {
      const place = source.isBefore(target) ? b.atStart(body) : Builder.before(body.terminator);
      const originals = findOps(source, () => true);
      const copies = findOps(place.clone(source), () => true);
      target.moveBefore(point);
      for (const [i, original] of [...originals.entries()].reverse()) {
        if (this.buffers.allocations.has(original)) this.buffers.allocations.add(copies[i]);
        const range = ranges.get(original);
        if (!range) continue;
        setBound(copies[i], "lower", appliedOf(range.lower));
        setBound(copies[i], "upper", appliedOf(range.upper));
      }
      for (const loop of copies.filter(isFor).reverse()) promoteIfSingle(loop);
      if (erasesSource) source.erase();
    });
    return journal !== undefined;
  }
}
