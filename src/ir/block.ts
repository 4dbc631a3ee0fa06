import { type Location, unknownLocation } from "./location.ts";
import { observer } from "./observer.ts";
import type { Operation } from "./operation.ts";
import type { Type } from "./types.ts";
import { BlockArgument, type Use, type Value } from "./value.ts";

/** Positions leave gaps, so that an insertion rarely renumbers and "comes before" is one comparison. */
const POSITION_GAP = 64;

export class Block {
  region: Region | undefined = undefined;
  previous: Block | undefined = undefined;
  next: Block | undefined = undefined;
  first: Operation | undefined = undefined;
  last: Operation | undefined = undefined;
  arguments: readonly BlockArgument[] = [];
  /** The terminators that branch here, once for each edge. */
  readonly predecessors: Operation[] = [];
  /** Scratch space for the printer. */
  label = -1;

  constructor(argumentTypes: readonly Type[] = [], location: Location = unknownLocation) {
    this.arguments = argumentTypes.map((type, i) => new BlockArgument(type, this, i, location));
  }

  get parentOp(): Operation | undefined {
    return this.region?.parentOp;
  }

  get isEntry(): boolean {
    return this.region?.entry === this;
  }

  /** A snapshot. To only read, follow `first` and `next`. */
  get ops(): Operation[] {
    const ops: Operation[] = [];
    for (let op = this.first; op; op = op.next) ops.push(op);
    return ops;
  }

  /** The last op, which valid IR has in every block that needs a terminator. */
  get terminator(): Operation {
    if (!this.last) throw new Error("internal error: an empty block has no terminator");
    return this.last;
  }

  get successors(): readonly Block[] {
    return this.last?.successors ?? [];
  }

  addArgument<T extends Type>(
    type: T,
    location: Location = unknownLocation,
    at = this.arguments.length,
  ): BlockArgument<T> {
    const argument = new BlockArgument(type, this, at, location);
    this.setArguments(this.arguments.toSpliced(at, 0, argument));
    return argument;
  }

  /** The erased arguments must end up unused. */
  eraseArguments(where: (argument: BlockArgument) => boolean): void {
    const erased = new Set(this.arguments.filter(where));
    for (const argument of erased) observer?.retired(argument);
    this.setArguments(this.arguments.filter((argument) => !erased.has(argument)));
  }

  private setArguments(next: readonly BlockArgument[]): void {
    const previous = this.arguments;
    this.arguments = next;
    for (let i = 0; i < next.length; i++) next[i].index = i;
    observer?.remember(() => this.setArguments(previous));
    observer?.reshaped(this, false);
  }

  /** Puts `op` before `anchor`, or at the end. An op that is in a block moves. */
  insert(op: Operation, anchor?: Operation): void {
    if (op === anchor) return;
    op.block?.detach(op);
    const previous = anchor ? anchor.previous : this.last;
    op.block = this;
    op.previous = previous;
    op.next = anchor;
    if (previous) previous.next = op;
    else this.first = op;
    if (anchor) anchor.previous = op;
    else this.last = op;
    assignPosition(op);
    if (op.successors.length > 0) this.region?.noteEdgesChanged();
    observer?.remember(() => this.detach(op));
    observer?.placed(op);
  }

  /** Takes `op` out and leaves its operands alone. It must be inserted again or erased. */
  detach(op: Operation): void {
    const { previous, next } = op;
    if (previous) previous.next = next;
    else this.first = next;
    if (next) next.previous = previous;
    else this.last = previous;
    op.block = op.previous = op.next = undefined;
    if (op.successors.length > 0) this.region?.noteEdgesChanged();
    observer?.remember(() => this.insert(op, next));
    if (!next) observer?.reshaped(this, false);
  }

  /** Moves `op` and all that follows it into a new block after this one. */
  splitBefore(op: Operation | undefined): Block {
    const tail = new Block();
    this.region?.insert(tail, this.next);
    for (let moved = op, next: Operation | undefined; moved; moved = next) {
      next = moved.next;
      tail.insert(moved);
    }
    return tail;
  }

  /** Moves the ops into `target`, before `anchor` or at its end, with `values` for the arguments, and erases this block. */
  inlineInto(target: Block, anchor: Operation | undefined, values: readonly Value[] = []): void {
    for (const argument of this.arguments) if (argument.isUsed) argument.replaceUsesWith(values[argument.index]);
    while (this.first) target.insert(this.first, anchor);
    this.erase();
  }

  erase(): void {
    while (this.last) this.last.erase();
    for (const argument of this.arguments) observer?.retired(argument);
    this.region?.detach(this);
  }

  /** Visits every op inside, parents first. */
  walk(visit: (op: Operation) => void): void {
    for (let op = this.first, next: Operation | undefined; op; op = next) {
      next = op.next;
      op.walk(visit);
    }
  }
}

/** The gap that a run of `count` ops is spread to at least. It stays below `POSITION_GAP`, or no long run would do. */
const wantedGap = (count: number): number => Math.min(count, 2 * (32 - Math.clz32(count)));

function assignPosition(op: Operation): void {
  const { previous, next } = op;
  if (!previous || !next) {
    op.position = previous ? previous.position + POSITION_GAP : next ? next.position - POSITION_GAP : 0;
    return;
  }
  // Spread out the shortest run that is sparse enough; that keeps insertion logarithmic on average.
  let count = 1;
  let end: Operation | undefined = next;
  for (; end && end.position - previous.position <= count * wantedGap(count); end = end.next) count++;
  const step = end ? Math.floor((end.position - previous.position) / (count + 1)) : POSITION_GAP;
  let position = previous.position;
  for (let spread: Operation | undefined = op; spread && spread !== end; spread = spread.next) {
    position += step;
    spread.position = position;
  }
}

export class Region {
  parentOp: Operation | undefined = undefined;
  entry: Block | undefined = undefined;
  last: Block | undefined = undefined;
  /** Rises whenever blocks or branches change, so that analyses know when they are stale. */
  edgeVersion = 0;

  constructor(...blocks: Block[]) {
    for (const block of blocks) this.insert(block);
  }

  /** A snapshot. */
  get blocks(): Block[] {
    const blocks: Block[] = [];
    for (let block = this.entry; block; block = block.next) blocks.push(block);
    return blocks;
  }

  get isEmpty(): boolean {
    return this.entry === undefined;
  }

  get hasOneBlock(): boolean {
    return this.entry !== undefined && this.entry === this.last;
  }

  /** The entry block of a region that is known to have one. */
  get body(): Block {
    if (!this.entry) throw new Error("internal error: an empty region has no body");
    return this.entry;
  }

  noteEdgesChanged(): void {
    this.edgeVersion++;
  }

  /** Puts `block` before `anchor`, or at the end. A block that is in a region moves. */
  insert(block: Block, anchor?: Block): void {
    block.region?.detach(block);
    const previous = anchor ? anchor.previous : this.last;
    block.region = this;
    block.previous = previous;
    block.next = anchor;
    if (previous) previous.next = block;
    else this.entry = block;
    if (anchor) anchor.previous = block;
    else this.last = block;
    this.noteEdgesChanged();
    observer?.remember(() => this.detach(block));
    observer?.reshaped(block, true);
  }

  detach(block: Block): void {
    const { previous, next } = block;
    if (previous) previous.next = next;
    else this.entry = next;
    if (next) next.previous = previous;
    else this.last = previous;
    block.region = block.previous = block.next = undefined;
    this.noteEdgesChanged();
    observer?.remember(() => this.insert(block, next));
    observer?.removed(block, this);
  }

  /** Moves all blocks of `source` here, before `anchor` or at the end. */
  takeBlocks(source: Region, anchor?: Block): void {
    while (source.entry) this.insert(source.entry, anchor);
  }

  /** Whether `block` is in this region, at any depth. */
  contains(block: Block | undefined): boolean {
    for (let inner = block; inner; inner = inner.parentOp?.block) if (inner.region === this) return true;
    return false;
  }

  /** Visits every op inside, parents first. */
  walk(visit: (op: Operation) => void): void {
    for (let block = this.entry; block; block = block.next) block.walk(visit);
  }

  /** The values that are used inside and defined outside, in the order of their first uses. */
  get captures(): Value[] {
    return capturingUses(this.blocks).map(({ value }) => value);
  }
}

/** The first use inside `blocks`, at any depth, of each value that is defined outside them. */
export function capturingUses(blocks: readonly Block[]): Use[] {
  const inside = new Set<Block | undefined>();
  const firstUses = new Map<Value, Use>();
  const visit = (block: Block): void => {
    inside.add(block);
    for (let op = block.first; op; op = op.next) {
      for (let i = 0, count = op.operandCount; i < count; i++) {
        const use = op.use(i);
        if (use.value.block !== block && !firstUses.has(use.value)) firstUses.set(use.value, use);
      }
      for (const region of op.regions) for (let inner = region.entry; inner; inner = inner.next) visit(inner);
    }
  };
  blocks.forEach(visit);
  return [...firstUses.values()].filter(({ value }) => !inside.has(value.block));
}
