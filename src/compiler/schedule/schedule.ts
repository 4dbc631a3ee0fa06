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
import { eraseDeadOps } from "../../rewrite/dead-ops.ts";
import { Algebra } from "../../terms/algebra.ts";
import type { Term } from "../../terms/term.ts";
import { type Decisions, defineDecision } from "../decisions.ts";
import { functionsOf } from "../functions.ts";
import { Globals } from "../plan/globals.ts";
import type { Target } from "../target.ts";
import { type BuiltKernel, isConstant, Launcher } from "./launcher.ts";
import { KernelLibrary } from "./library.ts";
import { splitLoops } from "./loops.ts";
import { type Nest, NestLifter } from "./nest.ts";
import { asRowGroup, mayJoinGroup, type RowGroup } from "./row-groups.ts";

const PICK_KERNEL = defineDecision("pick-kernel", {
  summary: "Tiles and vectorizes a dispatch",
  otherwise: "It runs as plain loops",
});

const outputOf = (loop: Operation): Value => required(loop.regions[0].body.terminator.previous, "store").operand(1);

/** The one later op that reads what `loop` writes, if the buffer is allocated and freed just for those two. */
function onlyReaderOf(loop: Operation): Operation | undefined {
  const buffer = outputOf(loop);
  const [frees, others] = [true, false].map((wanted) =>
    buffer.users.filter(({ def }) => (def === memref.Dealloc) === wanted),
  );
  const [reader, ...more] = new Set(
    others.map((user) => ancestorIn(loop.block?.region, user)).filter((user) => user !== loop),
  );
  const isPrivate =
    buffer.definingOp?.def === memref.Alloc &&
    buffer.block === loop.block &&
    frees.length === 1 &&
    frees[0].block === loop.block;
  return isPrivate && more.length === 0 && reader && loop.isBefore(reader) ? reader : undefined;
}

/** Whether a loop may run after `op` instead of before it. */
const commutesWithLoops = (op: Operation): boolean =>
  op.def === cf.Assert || op.def === memref.Alloc || (op.regions.length === 0 && isEffectFree(op));

/** Some loops as nests, and as a group if they can be one. */
interface Trial {
  readonly nests: readonly Nest[];
  readonly group: RowGroup | undefined;
}

/** Replaces the parallel loops of one function by launches. */
class Scheduler {
  private readonly algebra = new Algebra();
  private readonly lifter = new NestLifter(this.algebra);
  /** Loops that wait to see whether the next one joins their group, and the frees that must then wait for them. */
  private waiting: Operation[] = [];
  private heldBack: Operation[] = [];
  /** Of the waiting loops. */
  private trial: Trial | undefined;
  private built = new Map<string, BuiltKernel>();

  constructor(
    private readonly target: Target,
    private readonly globals: Globals,
    private readonly library: KernelLibrary,
    private readonly decisions: Decisions,
  ) {}

  private sizesOf(loop: Operation): Term[] {
    return required(this.lifter.sizesOfNest(loop), "nest");
  }

  private nestsOf(loops: readonly Operation[]): Nest[] {
    return loops.map((loop) => splitLoops(this.algebra, this.lifter.nestOf(loop, this.sizesOf(loop))));
  }

  private tryGroup(loops: readonly Operation[]): Trial {
    const { algebra } = this;
    return algebra.whereNotEmpty(this.sizesOf(loops[loops.length - 1]), () => {
      const nests = this.nestsOf(loops);
      const mayJoin = nests.every((nest) => mayJoinGroup(nest, isConstant));
      return { nests, group: mayJoin ? asRowGroup(algebra, nests) : undefined };
    });
  }

  /** Launches the waiting loops just before `anchor`. */
  private flush(anchor: Operation): void {
    const [loops, last, trial] = [this.waiting, this.waiting.at(-1), this.trial];
    if (!last) return;
    const host = new Launcher(
      this.algebra,
      Builder.before(anchor).located(last.location),
      this.target,
      this.globals,
      this.library,
      this.built,
    );
    host.unlessEmpty(this.sizesOf(last), () => {
      const nests = trial?.nests ?? this.nestsOf(loops);
      if (nests.length === 1) host.launchNest(nests[0]);
      else host.launchGroup(required(trial?.group, "group"), nests);
    });
    for (const free of this.heldBack) free.moveBefore(anchor);
    const inScratch = loops.slice(0, -1).map(outputOf);
    for (const loop of loops) loop.erase();
    for (const buffer of inScratch)
      for (const op of [...buffer.users, required(buffer.definingOp, "allocation")]) op.erase();
    [this.waiting, this.heldBack] = [[], []];
  }

  private visitLoop(loop: Operation): void {
    const last = this.waiting.at(-1);
    const joined = last && onlyReaderOf(last) === loop ? this.tryGroup([...this.waiting, loop]) : undefined;
    if (!joined?.group) this.flush(loop);
    this.waiting.push(loop);
    const mayGrow = onlyReaderOf(loop) !== undefined;
    this.trial = joined?.group ? joined : mayGrow ? this.tryGroup(this.waiting) : undefined;
    if (!mayGrow || !this.trial?.group) this.flush(required(loop.next, "terminator"));
  }

  private scheduleNested(block: Block): void {
    const { built } = this;
    this.built = new Map();
    this.algebra.scoped(() => this.scheduleBlock(block));
    this.built = built;
  }

  scheduleBlock(block: Block): void {
    for (const op of block.ops) {
      if (op.isErased) continue;
      if (
        this.lifter.sizesOfNest(op) &&
        this.decisions.take(PICK_KERNEL, op.location, "its iterations are independent")
      )
        this.visitLoop(op);
      else if (op.def === memref.Dealloc && this.waiting.length > 0) this.heldBack.push(op);
      else {
        if (!op.next || !commutesWithLoops(op)) this.flush(op);
        this.lifter.follow(op);
        for (const inner of op.regions.flatMap((region) => region.blocks)) this.scheduleNested(inner);
      }
    }
  }
}

/** Turns each parallel loop into a tiled, vectorized kernel for `target`, and packs the weights that it reads. */
export function schedule(module: Operation, target: Target, decisions: Decisions): void {
  const globals = new Globals(module);
  const library = new KernelLibrary(globals);
  for (const fn of functionsOf(module)) {
    new Scheduler(target, globals, library, decisions).scheduleBlock(fn.regions[0].body);
    eraseDeadOps(fn.regions[0].body);
  }
}
