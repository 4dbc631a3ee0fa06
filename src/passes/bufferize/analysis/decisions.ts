import type { Operation, Use, Value } from "../../../dialects/kit.ts";
import type { Outcome, Summary } from "../model.ts";
import { entryOf, refuseIf, tensorUses } from "../tensors.ts";
import { type Access, conflicts, isRacy, readAccess, writeAccess } from "./conflicts.ts";
import type { Facts } from "./facts.ts";
import { Intervals } from "./intervals.ts";

/** Tensors that may share a buffer. No write among them conflicts with a read among them. */
class Group {
  readonly members: Value[] = [];
  readonly reads = new Intervals<Access>();
  readonly writes = new Intervals<Access>();
  isReadOnly = false;
  isRead = false;
  isRacy = false;

  get size(): number {
    return this.members.length + this.reads.items.length + this.writes.items.length;
  }
}

/** A read that would have seen a write, had an operand been in place. */
export interface Conflict {
  readonly read: Use;
  readonly write: Use;
}

const CONSTRAINED = "not bufferizable under the given constraints:";

/** Decides, one operand at a time, whether an op may work on the operand's own buffer. */
export class Decisions implements Outcome {
  private readonly groups = new Map<Value, Group>();
  /** In the order in which they were decided. */
  readonly inPlace: Set<Use> = new Set();
  readonly conflicts: Conflict[] = [];

  constructor(
    private readonly facts: Facts,
    order: readonly Operation[],
    private readonly checksParallelRegions = true,
  ) {
    for (const use of facts.ops.flatMap(tensorUses)) if (facts.modelOf(use.owner).isPinned?.(use)) this.pin(use);
    for (const use of order.flatMap(tensorUses)) {
      if (this.inPlace.has(use)) continue;
      const groups = this.groupsJoinedBy(use);
      if (!this.writesReadOnly(groups) && !this.hasConflict(groups)) this.accept(use, groups);
    }
    facts.findSameBuffers((use) => this.isInPlace(use));
  }

  isInPlace(use: Use): boolean {
    return this.inPlace.has(use);
  }

  isRead(value: Value): boolean {
    return this.facts.isRead(value);
  }

  isWritten(value: Value): boolean {
    return this.groupOf(value).writes.items.length > 0;
  }

  isWritable(value: Value): boolean {
    return !this.groupOf(value).isReadOnly;
  }

  areSame(a: Value, b: Value): boolean {
    return this.facts.areSame(a, b);
  }

  summaryOf(callee: Operation): Summary | undefined {
    return this.facts.summaryOf(callee);
  }

  aliasesOf(value: Value): readonly Value[] {
    return this.groupOf(value).members;
  }

  private pin(use: Use): void {
    const groups = this.groupsJoinedBy(use);
    // The parts that a parallel loop inserts are disjoint, or the program is racy as it stands.
    if (!use.owner.def.spec.parallelUpdate) {
      refuseIf(use.owner, this.hasConflict(groups) && `${CONSTRAINED} cannot avoid RaW conflict`);
      refuseIf(use.owner, this.writesReadOnly(groups) && `${CONSTRAINED} would write to read-only buffer`);
    }
    this.accept(use, groups);
  }

  private groupOf(value: Value): Group {
    return entryOf(this.groups, value, () => {
      const { facts } = this;
      const group = new Group();
      const reads = value.uses.filter((use) => facts.isNeeded(use));
      group.members.push(value);
      group.isReadOnly = facts.isReadOnly(value);
      group.isRead = reads.length > 0;
      if (facts.definitionsOf(value).length > 0) for (const use of reads) group.reads.add(readAccess(facts, use));
      return group;
    });
  }

  /** The groups that become one if `use` is in place, largest first. Its own write is a group too. */
  private groupsJoinedBy(use: Use): Group[] {
    const { facts } = this;
    const groups = new Set([use.value, ...facts.aliases(use)].map((value) => this.groupOf(value)));
    if (facts.writes(use)) {
      const own = new Group();
      own.writes.add(writeAccess(facts, use));
      own.isRacy = this.checksParallelRegions && isRacy(facts, use);
      groups.add(own);
    }
    return [...groups].sort((a, b) => b.size - a.size);
  }

  private writesReadOnly(groups: readonly Group[]): boolean {
    return groups.some(({ isReadOnly }) => isReadOnly) && groups.some(({ writes }) => writes.items.length > 0);
  }

  /** Only accesses of different groups can conflict, and only where they overlap, which keeps long chains linear. */
  private hasConflict(groups: readonly Group[]): boolean {
    const isConflict = (read: Use, write: Use): boolean => {
      const isFound = conflicts(this.facts, read, write);
      if (isFound) this.conflicts.push({ read, write });
      return isFound;
    };
    const clash = (large: Group, small: Group): boolean =>
      small.reads.items.some((read) => large.writes.someOverlapping(read, ({ use }) => isConflict(read.use, use))) ||
      small.writes.items.some((write) => large.reads.someOverlapping(write, ({ use }) => isConflict(use, write.use)));
    if (groups.some(({ isRacy }) => isRacy) && groups.some(({ isRead }) => isRead)) return true;
    return groups.some((large, i) => groups.slice(i + 1).some((small) => clash(large, small)));
  }

  private accept(use: Use, [large, ...others]: readonly Group[]): void {
    this.inPlace.add(use);
    for (const small of others) {
      for (const member of small.members) {
        large.members.push(member);
        this.groups.set(member, large);
      }
      for (const read of small.reads.items) large.reads.add(read);
      for (const write of small.writes.items) large.writes.add(write);
      large.isReadOnly ||= small.isReadOnly;
      large.isRead ||= small.isRead;
      large.isRacy ||= small.isRacy;
    }
  }
}
