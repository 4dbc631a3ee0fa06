import {
  allDefined,
  type Block,
  evaluatorOf,
  isGraphRegion,
  Jump,
  NO_MACHINE,
  type Operation,
  poison,
  type Region,
  required,
  type Value,
} from "../../dialects/kit.ts";
import type { FlowEdge } from "../../dialects/shared/region-flow.ts";
import { calleeOf } from "../call-graph.ts";
import { isDiscardable, symbolsUsedBy } from "../symbol-dce.ts";

export type FactOf<Fact> = (value: Value) => Fact;

/** What an analysis knows of values, and how ops pass that on. */
export interface Domain<Fact> {
  /** The fact that holds whatever `value` is. */
  unknown(value: Value): Fact;
  /** What holds if either does. It must be `known` itself if that covers `other`. */
  join(known: Fact, other: Fact): Fact;
  /** The facts of the results of an op without regions. One that is left out is unknown. */
  transfer(op: Operation, factOf: FactOf<Fact>): readonly (Fact | undefined)[];
  /** The fact of a value that an op with regions makes up, such as an induction variable, from those of its operands. */
  assume?(value: Value, factOf: FactOf<Fact>): Fact | undefined;
  /** The one sign-extended integer that `fact` allows, which may rule out a branch. */
  integerOf(fact: Fact): bigint | undefined;
}

/** Where control flow meets, a fact that has grown this often becomes unknown, so that each loop takes few rounds. */
const MAX_GROWTHS = 6;

/**
 * Finds a fact for each value inside an op, through branches, regions and calls. It is optimistic: code is taken to be
 * unreachable, and its values have no fact, until control is shown to reach it.
 */
export class DataFlow<Fact> {
  private readonly facts = new Map<Value, Fact>();
  private readonly growths = new Map<Value, number>();
  private readonly liveBlocks = new Set<Block | undefined>();
  private readonly liveCalls = new Map<Operation, Set<Operation>>();
  /** The callables that may be called from somewhere unknown. */
  private readonly escaping = new Set<Operation>();
  private readonly pending = new Set<Operation>();

  constructor(
    private readonly root: Operation,
    private readonly domain: Domain<Fact>,
  ) {
    root.walk((op) => {
      const called = calleeOf(op);
      for (const symbol of symbolsUsedBy(op)) if (symbol !== called) this.escaping.add(symbol);
    });
    for (const region of root.regions) {
      this.vary(region.captures);
      this.vary(region.entry?.arguments ?? []);
      this.enter(region.entry);
    }
    for (const op of this.pending) {
      this.pending.delete(op);
      if (op.uses.every(({ value }) => this.facts.has(value))) this.visit(op);
    }
  }

  /** Nothing for a value that is never computed, or that is newer than the analysis. */
  factOf(value: Value): Fact | undefined {
    return this.facts.get(value);
  }

  /** Gives whether a fact that was there has grown. */
  private join(value: Value, fact: Fact | undefined): boolean {
    if (fact === undefined) return false;
    const known = this.facts.get(value);
    const joined = known === undefined ? fact : this.domain.join(known, fact);
    if (joined === known) return false;
    this.facts.set(value, joined);
    for (const user of value.users) if (this.liveBlocks.has(user.block)) this.pending.add(user);
    return known !== undefined;
  }

  private vary(values: readonly Value[]): void {
    for (const value of values) this.join(value, this.domain.unknown(value));
  }

  private assume(values: readonly Value[]): void {
    for (const value of values)
      this.join(value, this.domain.assume?.(value, this.reached) ?? this.domain.unknown(value));
  }

  private pass(sources: readonly Value[], targets: readonly Value[]): void {
    for (const [i, target] of targets.entries()) {
      const fact = sources[i]?.type === target.type ? this.facts.get(sources[i]) : this.domain.unknown(target);
      if (!this.join(target, fact)) continue;
      const count = (this.growths.get(target) ?? 0) + 1;
      this.growths.set(target, count);
      if (count >= MAX_GROWTHS) this.vary([target]);
    }
  }

  private enter(block: Block | undefined): void {
    if (!block || this.liveBlocks.has(block)) return;
    this.liveBlocks.add(block);
    const isGraph = block.region && isGraphRegion(block.region);
    for (const op of block.ops) {
      this.pending.add(op);
      // A cycle of uses would otherwise never get a fact.
      if (isGraph)
        this.vary(op.operands.filter(({ definingOp }) => definingOp?.block === block && !definingOp.isBefore(op)));
    }
  }

  private enterFromAnywhere({ entry }: Region): void {
    this.assume(entry?.arguments ?? []);
    this.enter(entry);
  }

  private visit(op: Operation): void {
    const flow = op.ask("regionFlow");
    const callee = calleeOf(op);
    if (op.successors.length > 0) this.visitBranch(op);
    else if (op.has("terminator")) this.visitExit(op);
    if (flow) this.visitFlow(op, flow);
    else if (callee && this.root.contains(callee)) this.visitCall(op, callee);
    else if (op.regions.length === 0) this.visitPlain(op);
    else {
      this.vary(op.results);
      const hasOnlyKnownCallers = op.def.spec.callableBody && isDiscardable(op, this.root) && !this.escaping.has(op);
      if (!hasOnlyKnownCallers) for (const region of op.regions) this.enterFromAnywhere(region);
    }
  }

  private visitPlain(op: Operation): void {
    if (op.resultCount === 0) return;
    const facts = this.domain.transfer(op, this.reached);
    for (const result of op.results) this.join(result, facts[result.index] ?? this.domain.unknown(result));
  }

  private readonly reached = (value: Value): Fact => required(this.facts.get(value), "fact");

  private readonly knownInteger = (value: Value): bigint | undefined => {
    const fact = this.facts.get(value);
    return fact === undefined ? undefined : this.domain.integerOf(fact);
  };

  private visitBranch(op: Operation): void {
    const ranges = op.ask("successorOperands");
    const isForwarded = (i: number): boolean =>
      ranges?.some(({ start, count }) => i >= start && i < start + count) === true;
    const inputs = allDefined(op.operands.map((value, i) => (isForwarded(i) ? poison : this.knownInteger(value))));
    const jump = inputs && op.def.spec.evaluate && evaluatorOf(op)(inputs, NO_MACHINE);
    for (const [i, successor] of op.successors.entries()) {
      if (jump instanceof Jump && jump.successor !== i) continue;
      this.pass(
        ranges ? op.operands.slice(ranges[i].start, ranges[i].start + ranges[i].count) : [],
        successor.arguments,
      );
      this.enter(successor);
    }
  }

  private visitExit(op: Operation): void {
    const owner = required(op.parentOp, "owner");
    if (owner !== this.root && owner.def.spec.regionFlow) this.pending.add(owner);
    for (const call of this.liveCalls.get(owner) ?? []) this.returnTo(call, op);
  }

  private returnTo(call: Operation, exit: Operation): void {
    this.pass(exit.has("returnLike") ? exit.operands : [], call.results);
  }

  private visitCall(call: Operation, callee: Operation): void {
    const body = required(callee.ask("callableBody"), "callable body");
    this.liveCalls.set(callee, (this.liveCalls.get(callee) ?? new Set()).add(call));
    this.pass(call.ask("call")?.args ?? [], body.body.arguments);
    this.enter(body.entry);
    for (const block of body.blocks)
      if (this.liveBlocks.has(block) && block.successors.length === 0) this.returnTo(call, block.terminator);
  }

  private visitFlow(op: Operation, edges: readonly FlowEdge[]): void {
    const fed = new Set(edges.flatMap(({ targets }) => targets));
    const inputs = op.regions.flatMap(({ entry }) => entry?.arguments ?? []);
    this.assume([...op.results, ...inputs].filter((value) => !fed.has(value)));
    for (const edge of edges) {
      const isReady =
        this.liveBlocks.has(edge.from.block) && edge.from.uses.every(({ value }) => this.facts.has(value));
      if (!isReady || edge.mayBeTaken?.(this.knownInteger) === false) continue;
      this.pass(
        edge.sources.map(({ value }) => value),
        edge.targets,
      );
      this.enter(edge.to?.entry);
    }
  }
}
