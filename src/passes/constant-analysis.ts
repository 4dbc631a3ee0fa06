import {
  type Attribute,
  allDefined,
  anyAttr,
  anyType,
  type Block,
  constantAttribute,
  defineOp,
  evaluatorOf,
  foldOp,
  IntegerAttr,
  isGraphRegion,
  Jump,
  NO_MACHINE,
  type Operation,
  poison,
  type Region,
  required,
  Value,
} from "../dialects/kit.ts";
import type { FlowEdge } from "../dialects/shared/region-flow.ts";
import { calleeOf } from "./call-graph.ts";
import { isDiscardable, symbolsUsedBy } from "./symbol-dce.ts";

/** A constant, and the dialect that can build it. */
export interface KnownConstant {
  readonly value: Attribute;
  readonly dialect: string;
}

/** A value with no fact has not been reached yet. Facts only move from none to a constant to "varies". */
type Fact = KnownConstant | "varies";

/** Shows a fold a constant that the IR does not hold yet. */
const Assumed = defineOp("sccp.assumed", {
  summary: "A value that is taken to be constant",
  attributes: { value: anyAttr },
  results: { result: anyType },
  traits: ["constant", "pure"],
  constantValue: ({ value }) => value,
});

/** Finds the constants inside an op, taking code to be unreachable until control is shown to reach it. */
export class ConstantAnalysis {
  private readonly facts = new Map<Value, Fact>();
  private readonly liveBlocks = new Set<Block | undefined>();
  private readonly liveCalls = new Map<Operation, Set<Operation>>();
  /** The callables that may be called from somewhere unknown. */
  private readonly escaping = new Set<Operation>();
  private readonly pending = new Set<Operation>();

  constructor(private readonly root: Operation) {
    root.walk((op) => {
      const called = calleeOf(op);
      for (const symbol of symbolsUsedBy(op)) if (symbol !== called) this.escaping.add(symbol);
    });
    for (const region of root.regions) {
      this.vary(region.captures);
      this.enterFromAnywhere(region);
    }
    for (const op of this.pending) {
      this.pending.delete(op);
      if (op.uses.every(({ value }) => this.facts.has(value))) this.visit(op);
    }
  }

  constantOf(value: Value): KnownConstant | undefined {
    const fact = this.facts.get(value);
    return fact === "varies" ? undefined : fact;
  }

  private join(value: Value, fact: Fact | undefined): void {
    const known = this.facts.get(value);
    if (!fact || known === "varies" || (known && fact !== "varies" && known.value === fact.value)) return;
    this.facts.set(value, known ? "varies" : fact);
    for (const user of value.users) if (this.liveBlocks.has(user.block)) this.pending.add(user);
  }

  private vary(values: readonly Value[]): void {
    for (const value of values) this.join(value, "varies");
  }

  private pass(sources: readonly Value[], targets: readonly Value[]): void {
    for (const [i, target] of targets.entries())
      this.join(target, sources[i]?.type === target.type ? this.facts.get(sources[i]) : "varies");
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
    this.vary(entry?.arguments ?? []);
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
    const folded = op.has("constant") ? [op.result] : this.foldOnFacts(op);
    for (const result of op.results) {
      const outcome = folded?.[result.index];
      const value = outcome instanceof Value ? constantAttribute(outcome) : outcome;
      const source = op.operands.map((operand) => this.constantOf(operand)).find((known) => known?.value === value);
      this.join(result, value ? (source ?? { value, dialect: op.def.dialect }) : "varies");
    }
  }

  private foldOnFacts(op: Operation): ReturnType<typeof foldOp> {
    const { operands, uses, location } = op;
    for (const use of uses) {
      const value = this.constantOf(use.value)?.value;
      if (value) use.set(Assumed.instantiate({ value, result: use.value.type }, location).result);
    }
    try {
      return foldOp(op);
    } finally {
      for (const use of uses) use.set(operands[use.index]);
    }
  }

  private readonly knownInteger = (value: Value): bigint | undefined => {
    const known = this.constantOf(value)?.value;
    return known instanceof IntegerAttr ? known.value : undefined;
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
    this.vary([...op.results, ...inputs].filter((value) => !fed.has(value)));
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
