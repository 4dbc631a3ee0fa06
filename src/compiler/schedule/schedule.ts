import * as cf from "../../dialects/cf/ops.ts";
import {
  ancestorIn,
  type Block,
  Builder,
  isEffectFree,
  type Operation,
  required,
  type Value,
} from "../../dialects/kit.ts";
import * as memref from "../../dialects/memref/ops.ts";
import * as tessera from "../../dialects/tessera/ops.ts";
import { eraseDeadOps } from "../../rewrite/dead-ops.ts";
import { Algebra } from "../../terms/algebra.ts";
import { integerOf, sizesOf } from "../../terms/term.ts";
import { type Decisions, defineDecision } from "../decisions.ts";
import { type Nest, termsOf } from "../dispatch/nest.ts";
import { DispatchReader } from "../dispatch/reader.ts";
import { plainLoops } from "../dispatch/to-loops.ts";
import { functionsOf } from "../functions.ts";
import type { Target } from "../target.ts";
import { Library } from "./emit/library.ts";
import { Launcher } from "./launcher.ts";
import { WeightPacker } from "./layout/weights.ts";
import { KernelPlanner } from "./planner.ts";
import { describePlan, type RowGroup } from "./plans/plan.ts";
import { asRowGroup, mayJoinGroup } from "./plans/row-groups.ts";

const PICK_KERNEL = defineDecision("pick-kernel", {
  summary: "Gives a dispatch a tiled, vectorized kernel, by the plan that is its reason",
  otherwise: "It runs as plain loops, on one thread",
});
const GROUP_ROWS = defineDecision("group-rows", {
  summary: "Runs a dispatch in the kernel of the one before it, a block of rows at a time",
  otherwise: "What passes between them is stored",
});

/** Planning and emitting walk terms recursively. A longer chain of ops than this runs as plain loops. */
const MAX_DEPTH = 800;

const outputOf = (dispatch: Operation): Value => tessera.Dispatch.view(dispatch).dest;

/** The one later op that reads what `dispatch` writes, if the buffer is allocated and freed just for those two. */
function onlyReaderOf(dispatch: Operation): Operation | undefined {
  const { definingOp, block, users } = outputOf(dispatch);
  const frees = users.filter(({ def }) => def === memref.Dealloc);
  const others = users
    .filter(({ def }) => def !== memref.Dealloc)
    .map((user) => ancestorIn(dispatch.block?.region, user));
  const [reader, ...more] = new Set(others.filter((user) => user !== dispatch));
  const isPrivate =
    definingOp?.def === memref.Alloc && block === dispatch.block && frees.length === 1 && frees[0].block === block;
  return isPrivate && more.length === 0 && reader && dispatch.isBefore(reader) ? reader : undefined;
}

/** Whether a dispatch may run after `op` instead of before it. */
export const commutesWithDispatches = (op: Operation): boolean =>
  op.def === cf.Assert || op.def === memref.Alloc || (op.regions.length === 0 && isEffectFree(op));

export const isTooDeep = (nest: Nest): boolean => termsOf(nest).some(({ depth }) => depth > MAX_DEPTH);

/** Whether `dispatch` writes a buffer that did not exist when `earlier` ran. */
function writesNewBuffer(dispatch: Operation, earlier: Operation): boolean {
  const allocation = outputOf(dispatch).definingOp;
  return allocation?.def === memref.Alloc && allocation.block === earlier.block && earlier.isBefore(allocation);
}

/** Dispatches that become one kernel. Several are a `group`. */
interface Launch {
  readonly members: readonly { readonly op: Operation; readonly nest: Nest }[];
  readonly group?: RowGroup;
}

/** What the blocks of one module share. */
interface Tools {
  readonly algebra: Algebra;
  readonly decisions: Decisions;
  readonly reader: DispatchReader;
  readonly packer: WeightPacker;
  readonly planner: KernelPlanner;
  readonly library: Library;
}

/** Replaces the dispatches of one block by launches. */
class BlockScheduler {
  private readonly launcher: Launcher;
  /** Dispatches that wait to see whether the next one joins their group, and the frees that must then wait for them. */
  private waiting: Launch = { members: [] };
  private heldBack: Operation[] = [];

  constructor(
    private readonly tools: Tools,
    private readonly block: Block,
  ) {
    this.launcher = new Launcher(tools.algebra, tools.library, new Builder(block));
  }

  /** Runs `action` with what the dispatches `ops` know. It gets text that is equal for equal facts. */
  private withFactsOf<T>(ops: readonly Operation[], action: (facts: string) => T): T {
    const { algebra, reader } = this.tools;
    return algebra.scoped(() => action(ops.map((op) => reader.assumeFacts(op)).join()));
  }

  /** Gives whether the dispatches got a kernel. */
  private launchKernel({ members, group }: Launch, b: Builder, facts: string): boolean {
    const { algebra, decisions, packer, planner } = this.tools;
    const nests = members.map(({ nest }) => nest);
    const last = nests[nests.length - 1];
    if (isTooDeep(last)) return false;
    const areFilled = sizesOf(last.loops).map((size) => algebra.compare("sgt", size, 0));
    const isFilled = algebra.and(...areFilled);
    if (integerOf(isFilled) === 0n) return true;
    for (const condition of areFilled) algebra.assume(condition);
    packer.builder = b;
    const plan = group ? planner.planGroup(group, nests) : planner.planNest(last);
    if (!decisions.take(PICK_KERNEL, last.location, () => describePlan(plan))) return false;
    this.launcher.launchIf(b, isFilled, plan, facts);
    return true;
  }

  private runBefore(launch: Launch, anchor: Operation): void {
    const ops = launch.members.map(({ op }) => op);
    const b = Builder.before(anchor).located(ops[ops.length - 1].location);
    const isLaunched = this.withFactsOf(ops, (facts) => this.launchKernel(launch, b, facts));
    if (!isLaunched) for (const op of ops) plainLoops(b.located(op.location), op);
    const inScratch = isLaunched ? ops.slice(0, -1).map(outputOf) : [];
    for (const op of ops) op.erase();
    for (const buffer of inScratch)
      for (const op of [...buffer.users, required(buffer.definingOp, "allocation")]) op.erase();
  }

  /** Runs the waiting dispatches just before `anchor`. */
  private flush(anchor: Operation): void {
    if (this.waiting.members.length === 0) return;
    for (const free of this.heldBack) free.moveBefore(anchor);
    this.runBefore(this.waiting, this.heldBack[0] ?? anchor);
    this.waiting = { members: [] };
    this.heldBack = [];
  }

  private groupWith(op: Operation, nest: Nest): RowGroup | undefined {
    const { algebra, decisions } = this.tools;
    const joined = [...this.waiting.members, { op, nest }];
    const group = this.withFactsOf(
      joined.map((each) => each.op),
      () => {
        for (const size of sizesOf(nest.loops)) algebra.assume(algebra.compare("sgt", size, 0));
        return asRowGroup(
          algebra,
          joined.map((each) => each.nest),
        );
      },
    );
    return group && decisions.take(GROUP_ROWS, op.location, "it reads, row for row, what the one before wrote")
      ? group
      : undefined;
  }

  private visitDispatch(op: Operation): void {
    const nest = this.withFactsOf([op], () => this.tools.reader.nestOf(op));
    const last = this.waiting.members.at(-1)?.op;
    const mayJoin = !isTooDeep(nest) && mayJoinGroup(nest);
    const readsLast = last && onlyReaderOf(last) === op;
    const next = required(op.next, "terminator");
    // Exporters compute attention's values between its softmax and the product that reads both.
    if (last && !readsLast && !mayJoin && writesNewBuffer(op, last)) {
      this.runBefore({ members: [{ op, nest }] }, next);
      return;
    }
    const group = readsLast && mayJoin ? this.groupWith(op, nest) : undefined;
    if (!group) this.flush(op);
    this.waiting = { members: [...this.waiting.members, { op, nest }], group };
    if (!mayJoin || !onlyReaderOf(op)) this.flush(next);
  }

  run(): void {
    for (const op of this.block.ops) {
      if (op.isErased) continue;
      if (op.def === tessera.Dispatch) this.visitDispatch(op);
      else if (op.def === memref.Dealloc && this.waiting.members.length > 0) this.heldBack.push(op);
      else {
        if (!op.next || !commutesWithDispatches(op)) this.flush(op);
        if (op.def === tessera.Launch) continue;
        for (const inner of op.regions.flatMap((region) => region.blocks)) new BlockScheduler(this.tools, inner).run();
      }
    }
  }
}

/** Turns each dispatch into the launch of a tiled, vectorized kernel for `target`, and packs the weights that it reads. */
export function schedule(module: Operation, target: Target, decisions: Decisions): void {
  const algebra = new Algebra();
  const packer = new WeightPacker(algebra, target, decisions);
  const planner = new KernelPlanner(algebra, target, decisions, packer);
  const tools = {
    algebra,
    decisions,
    packer,
    planner,
    reader: new DispatchReader(algebra),
    library: new Library(module, algebra, target),
  };
  for (const fn of functionsOf(module)) {
    new BlockScheduler(tools, fn.regions[0].body).run();
    eraseDeadOps(fn.regions[0].body);
  }
}
