import { ancestorIn, type Block, Builder, type Operation, type Value } from "../../../dialects/kit.ts";
import * as memref from "../../../dialects/memref/ops.ts";
import * as tessera from "../../../dialects/tessera/ops.ts";
import { Symbols } from "../../../ir/symbol-names.ts";
import { Algebra } from "../../../terms/algebra.ts";
import { allLoadsIn, type Readable, sizesOf, staticSize } from "../../../terms/term.ts";
import { type Decisions, defineDecision } from "../../decisions.ts";
import { type Nest, termsOf } from "../../dispatch/nest.ts";
import { DispatchReader } from "../../dispatch/reader.ts";
import { functionsOf } from "../../functions.ts";
import { originOf } from "../../schedule/buffers.ts";
import { commutesWithDispatches, isTooDeep } from "../../schedule/schedule.ts";
import { type Group, Grouper, type Member } from "./groups.ts";
import { GpuPlanner } from "./kernels/planner.ts";
import { LaunchWriter, type Tools } from "./launches.ts";
import { inexpressibleIn } from "./wgsl/writer.ts";

const RUN_ON_GPU = defineDecision("run-on-gpu", {
  summary: "Gives a dispatch a shader",
  otherwise: "It runs on the CPU",
});
const STAY_ON_CPU = defineDecision("stay-on-cpu", {
  summary: "Runs a dispatch of a module for the GPU on the CPU. Its tensors move there and back as needed",
  otherwise: "The same: it has no shader",
});

/** Whether the next op to use the buffer of `dispatch` is scalar code of the host's, such as the loop of a scan. */
function isNextForHost(dispatch: Operation): boolean {
  const users = tessera.Dispatch.view(dispatch).dest.users.map((user) => ancestorIn(dispatch.block?.region, user));
  const later = users.filter((user): user is Operation => user !== undefined && dispatch.isBefore(user));
  const next = later.length > 0 && later.reduce((a, b) => (a.isBefore(b) ? a : b));
  if (!next || !(next.regions.length > 0 || next.def === memref.Load || next.def === memref.Store)) return false;
  let isScalar = true;
  next.walk(({ def }) => {
    isScalar &&= def !== tessera.Dispatch && def !== tessera.Launch;
  });
  return isScalar;
}

/** Replaces by launches the dispatches of a module that WGSL can express. */
class GpuScheduler {
  private readonly algebra = new Algebra();
  private readonly reader = new DispatchReader(this.algebra);
  private readonly tools: Tools;
  private readonly grouper: Grouper;
  private hasViews = false;

  constructor(
    module: Operation,
    private readonly decisions: Decisions,
  ) {
    const { algebra } = this;
    const planner = new GpuPlanner(algebra, decisions);
    this.tools = { algebra, planner, symbols: new Symbols(module), names: new Map() };
    this.grouper = new Grouper(algebra, decisions, planner, (members, action) => this.knowing(members, action));
    module.walk(({ def }) => {
      this.hasViews ||= def === memref.View;
    });
  }

  private knowing<T>(members: readonly Pick<Member, "op">[], action: () => T): T {
    return this.algebra.scoped(() => {
      for (const { op } of members) this.reader.assumeFacts(op);
      return action();
    });
  }

  private reasonForCpu(op: Operation, nest: Nest): string | undefined {
    if (isTooDeep(nest)) return "its chain of ops is too long";
    const terms = [...termsOf(nest), ...sizesOf(nest.loops)];
    const missing = inexpressibleIn(terms);
    if (missing) return `WGSL has no ${missing}`;
    if (!terms.some(({ isData }) => isData) && isNextForHost(op))
      return "it only fills a buffer for the host's own code";
    const mayBeView = (buffer: Readable): boolean => !["own", "constant"].includes(originOf(buffer));
    const buffers = [nest.buffer, ...allLoadsIn(terms).map(({ source }) => source)];
    return this.hasViews && buffers.some(mayBeView) ? "a buffer may be a view that begins inside a word" : undefined;
  }

  /** Nothing if the dispatch stays on the CPU. */
  private memberOf(op: Operation): Member | undefined {
    return this.knowing([{ op }], () => {
      const nest = this.reader.nestOf(op);
      // Scheduling for the CPU drops it.
      if (nest.loops.some(({ size }) => (staticSize(size) ?? 1) < 1)) return undefined;
      const reason = this.reasonForCpu(op, nest);
      if (reason) this.decisions.take(STAY_ON_CPU, op.location, reason);
      if (reason || !this.decisions.take(RUN_ON_GPU, op.location, "WGSL can express it")) return undefined;
      return { op, ...this.tools.planner.workOf(nest) };
    });
  }

  private replace(group: Group, writer: LaunchWriter): void {
    const all = [...group.guests, ...group.members];
    const { op: last } = all[all.length - 1];
    const { op: first } = all.reduce((a, b) => (a.op.isBefore(b.op) ? a : b));
    const frees: Operation[] = [];
    for (let op: Operation | undefined = first; op && op !== last; op = op.next)
      if (op.def === memref.Dealloc) frees.push(op);
    for (const free of frees) free.moveAfter(last);
    this.knowing(all, () => writer.launchGroup(Builder.before(last), group));
    for (const { op } of all) op.erase();
    for (const { nest } of all) {
      const { users, definingOp } = nest.buffer as Value;
      if (definingOp?.def === memref.Alloc && users.every(({ def }) => def === memref.Dealloc))
        for (const op of [...users, definingOp]) op.erase();
    }
  }

  scheduleBlock(block: Block): void {
    const writer = new LaunchWriter(this.tools, new Builder(block));
    const run: Member[] = [];
    for (const op of block.ops) {
      const member = op.def === tessera.Dispatch ? this.memberOf(op) : undefined;
      if (member) run.push(member);
      else if (!op.next || !(op.def === memref.Dealloc || commutesWithDispatches(op))) {
        for (const group of this.grouper.groupsOf(run.splice(0))) this.replace(group, writer);
        if (op.def !== tessera.Dispatch)
          for (const inner of op.regions.flatMap((region) => region.blocks)) this.scheduleBlock(inner);
      }
    }
  }
}

export function scheduleOnGpu(module: Operation, decisions: Decisions): void {
  const scheduler = new GpuScheduler(module, decisions);
  for (const fn of functionsOf(module)) scheduler.scheduleBlock(fn.regions[0].body);
}
