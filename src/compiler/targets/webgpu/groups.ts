// Each launch costs tens of microseconds, so a product takes the dispatches before it into its own kernel.
import { ancestorIn, type Operation, type Value } from "../../../dialects/kit.ts";
import * as memref from "../../../dialects/memref/ops.ts";
import type { Algebra } from "../../../terms/algebra.ts";
import { allLoadsIn, allReductionsIn, dependsOn, integerOf, type Term, type Variable } from "../../../terms/term.ts";
import { type Decisions, defineDecision } from "../../decisions.ts";
import { type Nest, termsOf } from "../../dispatch/nest.ts";
import { isConstant } from "../../schedule/buffers.ts";
import { inlined, isInvertible, loadsOf } from "./inlining.ts";
import { asAttention } from "./kernels/attention.ts";
import type { GpuPlanner, Work } from "./kernels/planner.ts";
import type { Roles } from "./kernels/roles.ts";

const FUSE_ATTENTION = defineDecision("fuse-attention", {
  summary: "On a GPU, computes scores, their softmax and its product with the values in one kernel",
  otherwise: "The scores are stored",
});
const PAIR_PRODUCTS = defineDecision("pair-products", {
  summary: "On a GPU, computes a product in the kernel of another, which alone reads it, element for element",
  otherwise: "It is stored by a kernel of its own",
});
const JOIN_ROW_SUMS = defineDecision("join-row-sums", {
  summary: "On a GPU, takes a sum for each row, such as a mean, in the kernel that alone reads it along the row",
  otherwise: "It is stored by a kernel of its own",
});
const RIDE_ALONG = defineDecision("ride-along", {
  summary: "On a GPU, runs a dispatch in the launch of a product of few rows, which computes what it reads of it",
  otherwise: "It has a launch of its own",
});

/** How far back a product looks for dispatches. */
const WINDOW = 16;
/** The most that a launch with riders may load for one element, and store to, and bind besides constants. */
const MOST = { loads: 48, outputs: 3, buffers: 8 };

/** A dispatch that runs on the GPU. */
export interface Member extends Work {
  readonly op: Operation;
}

/** A dispatch that has workgroups of its own in the launch of a product. */
export interface Rider {
  readonly nest: Nest;
  /** If not, nothing else reads it, and only its checks are left. */
  readonly isStored: boolean;
}

/** What takes the place of a dispatch. */
export interface Group {
  /** The dispatches that `work` does, in order. It runs where the last of them was. */
  readonly members: readonly Member[];
  readonly work: Work;
  /** Dispatches before them, which have their own launches unless the product has few rows. */
  readonly guests: readonly Member[];
  /** What the one launch then does. */
  readonly withGuests: { readonly work: Work; readonly riders: readonly Rider[] };
}

const bufferOf = ({ nest }: Member): Value => nest.buffer as Value;

const variesOnlyWith = ({ variables }: Term, loops: readonly Variable[]): boolean =>
  [...variables].every((variable) => loops.includes(variable));

const checksInSums = ({ value }: Nest): boolean =>
  allReductionsIn([value]).some(({ reduction }) => reduction.guards.length > 0);

/** The ops of its own block that use what `member` stores, besides itself and a free. */
function usersOf(member: Member): (Operation | undefined)[] {
  const users = bufferOf(member).users.filter(({ def }) => def !== memref.Dealloc);
  return users.map((user) => ancestorIn(member.op.block?.region, user)).filter((user) => user !== member.op);
}

const isOnlyFor = (member: Member, readers: readonly Member[]): boolean =>
  usersOf(member).every((user) => readers.some(({ op }) => op === user));

/** Whether `member` is the first to use a buffer that was allocated in its block, after `earlier` if that is given. */
function writesNewBuffer(member: Member, earlier?: Member): boolean {
  const { definingOp: allocation, block } = bufferOf(member);
  if (allocation?.def !== memref.Alloc || block !== member.op.block) return false;
  return earlier ? earlier.op.isBefore(allocation) : usersOf(member).every((user) => user && member.op.isBefore(user));
}

/** Forms the groups of dispatches that follow each other with nothing between them that touches memory. */
export class Grouper {
  private readonly taken = new Set<Member>();

  constructor(
    private readonly algebra: Algebra,
    private readonly decisions: Decisions,
    private readonly planner: GpuPlanner,
    /** Runs an action with what some dispatches know. */
    private readonly knowing: <T>(members: readonly Member[], action: () => T) => T,
  ) {}

  /** Those of `run` before its last that have no group yet, latest first, and whether each can wait for the last. */
  private candidatesIn(run: readonly Member[]): { member: Member; canWait: boolean }[] {
    const candidates = run.slice(0, -1).map((member, at) => ({
      member,
      canWait: writesNewBuffer(member) && run.slice(at + 1).every((later) => writesNewBuffer(later, member)),
    }));
    return candidates.filter(({ member }) => !this.taken.has(member)).reverse();
  }

  private canVanishInto(member: Member, readers: readonly Member[]): boolean {
    const hasChecks = member.nest.guards.length > 0 || checksInSums(member.nest);
    return !hasChecks && isOnlyFor(member, readers) && isInvertible(this.algebra, member.nest);
  }

  /** Inlines what leads to the rows of `last`, back to another product, and sees whether that makes attention. */
  private attention(
    last: Member,
    roles: Roles,
    waiting: readonly Member[],
  ): Pick<Group, "members" | "work"> | undefined {
    const members = [last];
    let { nest } = last;
    for (const member of waiting) {
      const loads = loadsOf(nest, member.nest.buffer);
      if (loads.length === 0 || loads.some((load) => dependsOn(load, roles.columns))) continue;
      if (!this.canVanishInto(member, members)) continue;
      members.unshift(member);
      nest = this.knowing(members, () => inlined(this.algebra, nest, member.nest));
      if (member.roles) break;
    }
    const isAttention = members.length > 1 && this.knowing(members, () => asAttention(this.algebra, nest, roles));
    if (!isAttention || !this.decisions.take(FUSE_ATTENTION, nest.location, "its rows are a softmax")) return undefined;
    return { members, work: { nest, roles, isAttention: true } };
  }

  private pair(last: Member, roles: Roles, waiting: readonly Member[]): Pick<Group, "members" | "work"> | undefined {
    const isTwin = (member: Member): boolean => {
      const [load, ...others] = loadsOf(last.nest, member.nest.buffer);
      const isAlike = member.nest.loops.every(({ size }, i) => size === last.nest.loops[i]?.size);
      return (
        isAlike && load?.indices[0] === last.nest.address && others.length === 0 && this.canVanishInto(member, [last])
      );
    };
    const twin = waiting.find((member) => member.roles?.products.length === 1 && isTwin(member));
    if (!twin || roles.products.length > 1) return undefined;
    const members = [twin, last];
    const work = this.knowing(members, () => this.planner.workOf(inlined(this.algebra, last.nest, twin.nest)));
    const isPair = work.roles?.products.length === 2 && work.roles.rows.length === roles.rows.length;
    return isPair && this.decisions.take(PAIR_PRODUCTS, twin.nest.location, "both have the same rows and columns")
      ? { members, work }
      : undefined;
  }

  private rowSums(last: Member, waiting: readonly Member[]): Pick<Group, "members" | "work"> | undefined {
    const isRead = (member: Member): boolean =>
      member.nest.value.reduces && loadsOf(last.nest, member.nest.buffer).length > 0;
    const sums = waiting.find((member) => !member.roles && isRead(member) && this.canVanishInto(member, [last]));
    if (!sums) return undefined;
    const members = [sums, last];
    const nest = this.knowing(members, () => inlined(this.algebra, last.nest, sums.nest));
    const rows = nest.loops.slice(0, -1);
    const isOfRows = allReductionsIn([nest.value]).every((sum) => variesOnlyWith(sum, rows));
    return isOfRows && this.decisions.take(JOIN_ROW_SUMS, sums.nest.location, "both go along the same rows")
      ? { members, work: { nest } }
      : undefined;
  }

  /** The launch `sofar` of `members`, with `guest` too, unless that would cost more than a launch does. */
  private withGuest(
    sofar: Group["withGuests"],
    members: readonly Member[],
    guest: Member,
  ): Group["withGuests"] | undefined {
    const { algebra } = this;
    const { work } = sofar;
    const nests = [work.nest, ...sofar.riders.map(({ nest }) => nest)];
    const readers = nests.filter((nest) => loadsOf(nest, guest.nest.buffer).length > 0);
    if (readers.length > 0 && !isInvertible(algebra, guest.nest)) return undefined;
    const [nest, ...others] = nests.map((each) => (readers.includes(each) ? inlined(algebra, each, guest.nest) : each));
    if (guest.nest.value.reduces && readers.length > 0) {
      // A workgroup takes a row's sums once, before its products.
      const rows = nest.loops.filter((loop) => !work.roles?.columns.includes(loop));
      const moved = ({ value }: Nest): number =>
        allReductionsIn([value]).filter((sum) => !variesOnlyWith(sum, rows)).length;
      if (work.isAttention || readers.some((each) => each !== work.nest) || moved(nest) > moved(work.nest))
        return undefined;
    }
    const riders = sofar.riders.map((rider, i) => ({ ...rider, nest: others[i] }));
    const isStored = !isOnlyFor(guest, members) || readers.length === 0 || checksInSums(guest.nest);
    if (isStored || guest.nest.guards.length > 0) riders.unshift({ nest: guest.nest, isStored });
    const outputs = [nest, ...riders.filter((rider) => rider.isStored).map((rider) => rider.nest)];
    const loads = [nest, ...riders.map((rider) => rider.nest)].map((each) => allLoadsIn(termsOf(each)));
    const inputs = new Set(loads.flat().flatMap(({ source }) => (isConstant(source) ? [] : source)));
    const isSmall =
      loads.every(({ length }) => length <= MOST.loads) &&
      outputs.length <= MOST.outputs &&
      inputs.size + outputs.length <= MOST.buffers;
    const keepsKind = !work.isAttention || (work.roles && asAttention(algebra, nest, work.roles));
    return isSmall && keepsKind ? { work: { ...work, nest }, riders } : undefined;
  }

  /** The group of the last dispatch of `run`. */
  private groupOf(run: readonly Member[]): Group {
    const last = run[run.length - 1];
    const { roles } = last;
    const candidates = last.nest.value.reduces ? this.candidatesIn(run) : [];
    const waiting = candidates.flatMap(({ member, canWait }) => (canWait ? member : []));
    const fused = roles
      ? (this.attention(last, roles, waiting) ?? this.pair(last, roles, waiting))
      : this.rowSums(last, waiting);
    const { members, work } = fused ?? { members: [last], work: last };
    const guests: Member[] = [];
    let withGuests: Group["withGuests"] = { work, riders: [] };
    const mayHaveFewRows = work.roles && integerOf(this.planner.hasFewRows(work.roles, work.isAttention)) !== 0n;
    for (const { member, canWait } of mayHaveFewRows ? candidates : []) {
      if (members.includes(member)) continue;
      const all = [member, ...guests, ...members];
      const joined = canWait && !member.roles && this.knowing(all, () => this.withGuest(withGuests, all, member));
      if (!joined || !this.decisions.take(RIDE_ALONG, member.nest.location, "it comes just before the product")) break;
      guests.unshift(member);
      withGuests = joined;
    }
    return { members, work, guests, withGuests };
  }

  /** In the order in which they run. */
  groupsOf(run: readonly Member[]): Group[] {
    const groups: Group[] = [];
    for (let end = run.length; end > 0; end--) {
      if (this.taken.has(run[end - 1])) continue;
      const group = this.groupOf(run.slice(Math.max(end - WINDOW, 0), end));
      for (const member of [...group.members, ...group.guests]) this.taken.add(member);
      groups.push(group);
    }
    return groups.reverse();
  }
}
