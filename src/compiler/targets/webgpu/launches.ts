import * as cf from "../../../dialects/cf/ops.ts";
import { type Builder, Cloner, type Operation, rankedMemRef, required, type Value } from "../../../dialects/kit.ts";
import * as memref from "../../../dialects/memref/ops.ts";
import * as tessera from "../../../dialects/tessera/ops.ts";
import type { Symbols } from "../../../ir/symbol-names.ts";
import type { Algebra } from "../../../terms/algebra.ts";
import { Emitter } from "../../../terms/emitter.ts";
import { type Guard, sizesOf, type Term } from "../../../terms/term.ts";
import { workOf } from "../../schedule/emit/work.ts";
import type { Group, Member } from "./groups.ts";
import { Kernel, type Part } from "./kernels/kernel.ts";
import { checksPart } from "./kernels/map.ts";
import type { GpuPlanner } from "./kernels/planner.ts";

/** The checks in `ops`, in the order in which a shader numbers them. */
export function checksIn(ops: readonly Operation[]): Operation[] {
  const checks: Operation[] = [];
  for (const op of ops)
    op.walk((inner) => {
      if (inner.def === cf.Assert) checks.push(inner);
    });
  return checks;
}

/** What the blocks of one module share. */
export interface Tools {
  readonly algebra: Algebra;
  readonly planner: GpuPlanner;
  readonly symbols: Symbols;
  /** By their text. */
  readonly names: Map<string, string>;
}

/** Writes the launches of one block of the host's code. They share the sizes that they compute. */
export class LaunchWriter {
  private readonly host: Emitter;

  constructor(
    private readonly tools: Tools,
    start: Builder,
  ) {
    this.host = new Emitter(tools.algebra, start);
  }

  private groupsOf({ loops, groups }: Part): Term {
    const { algebra } = this.tools;
    return algebra.select(algebra.and(...sizesOf(loops).map((size) => algebra.compare("sgt", size, 0))), groups, 0);
  }

  /** Each of `parts` takes the workgroups after those of the one before. Gives how many they are together. */
  private write(kernel: Kernel, parts: readonly Part[]): Term {
    const { algebra } = this.tools;
    let start = algebra.integer(0);
    for (const part of parts) {
      const count = this.groupsOf(part);
      if (parts.length === 1) part.write(kernel, "group");
      else {
        const own = kernel.let(`group - ${kernel.low(start)}`);
        kernel.block(`if ${own} < ${kernel.low(count)}`, () => part.write(kernel, own));
      }
      start = algebra.add(start, count);
    }
    return start;
  }

  /** One launch of `parts`, which do what `members` do, and store only the buffers of `stored`. */
  private launch(parts: readonly Part[], members: readonly Member[], stored: readonly object[]): void {
    const { host } = this;
    const { algebra, symbols, names } = this.tools;
    const checks = checksIn(members.map(({ op }) => op));
    const numberOf = ({ message, location }: Guard): number =>
      checks.findIndex((check) => String(check.location) === String(location) && cf.Assert.view(check).msg === message);
    const kernel = new Kernel(algebra, stored, numberOf);
    const groups = this.write(kernel, parts);
    const shader = kernel.text(parts[0].threads);
    // A profile adds up launches by name, and the CPU's kernels are of the same kinds.
    const name = names.get(shader) ?? symbols.freshName(`gpu_${parts[0].kind}`);
    names.set(shader, name);
    const nests = members.map(({ nest }) => nest);
    const { operations, bytes } = workOf(algebra, nests);
    const operands = {
      groups: host.index(groups),
      work: [operations, bytes].map(host.scalar),
      numbers: kernel.numbers.map(host.scalar),
      buffers: [...kernel.buffers.keys()].map((buffer) => (buffer as Value).as(rankedMemRef)),
    };
    const b = host.builder.located(nests[nests.length - 1].location);
    const body = b.region([], (inner) => {
      const cloner = new Cloner();
      const unstored = nests.flatMap(({ buffer }) => (stored.includes(buffer) ? [] : (buffer as Value)));
      const own = unstored.map(({ definingOp }) => inner.clone(required(definingOp, "allocation"), cloner).result);
      for (const { op } of members) inner.clone(op, cloner);
      for (const buffer of own) inner.create(memref.Dealloc, { memref: buffer.as(rankedMemRef) });
      inner.create(tessera.Yield, { values: [] });
    });
    const plan = parts.map((part) => part.plan).join("; beside ");
    b.create(tessera.Launch, { kernel: name, plan, shader, accesses: [...kernel.buffers.values()], ...operands, body });
  }

  private launchApart({ guests, members, work }: Group): void {
    const { planner } = this.tools;
    for (const guest of guests) this.launch([planner.plan(guest, false)], [guest], [guest.nest.buffer]);
    this.launch([planner.plan(work, false)], members, [work.nest.buffer]);
  }

  private launchTogether({ guests, members, withGuests: { work, riders } }: Group): void {
    const { algebra, planner } = this.tools;
    const parts = riders.map(({ nest, isStored }) =>
      isStored ? planner.plan({ nest }, true) : checksPart(algebra, nest),
    );
    const stored = [work, ...riders.filter(({ isStored }) => isStored)].map(({ nest }) => nest.buffer);
    const all = [...guests, ...members].sort((a, b) => (a.op.isBefore(b.op) ? -1 : 1));
    this.launch([planner.plan(work, true), ...parts], all, stored);
  }

  /** `b` must not come before an earlier launch. */
  launchGroup(b: Builder, group: Group): void {
    const { roles, isAttention } = group.work;
    this.host.builder = b;
    if (!roles) this.launchApart(group);
    else
      this.host.branch(
        this.tools.planner.hasFewRows(roles, isAttention),
        () => this.launchTogether(group),
        () => this.launchApart(group),
        false,
      );
  }
}
