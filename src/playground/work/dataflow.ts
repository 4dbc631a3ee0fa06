import { compileTo } from "../../compiler/compile.ts";
import * as tensor from "../../dialects/tensor/ops.ts";
import * as tessera from "../../dialects/tessera/ops.ts";
import { FloatAttr, IntegerAttr } from "../../ir/attributes.ts";
import { type Diagnostic, DiagnosticError } from "../../ir/diagnostics.ts";
import { FileLocation, type Location, NameLocation } from "../../ir/location.ts";
import type { Operation } from "../../ir/operation.ts";
import { symbolName } from "../../ir/symbols.ts";
import { TensorType } from "../../ir/types.ts";
import type { Value } from "../../ir/value.ts";
import { findProblem } from "../../ir/verifier.ts";
import { context, parseProgram, type Submission } from "./program.ts";

/** An op with all that is inside it, or a block argument. */
export interface FlowNode {
  readonly title: string;
  readonly types: string;
  /** Its line in the input, where it has one. */
  readonly line: number | undefined;
  /** The positions of the nodes that it reads. */
  inputs: readonly number[];
  /** Set if it is drawn only on request. */
  isClutter?: boolean;
  fault?: "use" | "definition";
  /** Such as `dispatch 3`. */
  group?: string;
}

export interface Dataflow {
  readonly nodes: readonly FlowNode[];
  readonly dispatchCount: number;
  /** Why there are no dispatches. */
  readonly failure?: string;
}

const MAX_NAMED_BODY_OPS = 3;
const NO_NODE = -1;

/** What the input calls a value. An argument is located at its name, and an op just after the names of its results. */
function nameAt(location: Location, isArgument: boolean): string | undefined {
  // An exporter's name is a path, whose end tells the most.
  if (location instanceof NameLocation) return location.name.split("/").slice(-2).join("/");
  const at = location.position;
  const { before = "", text = "" } = at?.source?.excerpt(at.line, at.column) ?? {};
  return (isArgument ? /^%[\w$.-]+/.exec(text.slice(before.length)) : /%[^=]*?(?=\s*=\s*$)/.exec(before))?.[0];
}

function titleOf(op: Operation): string {
  const value = op.ask("constantValue");
  if (value instanceof IntegerAttr || value instanceof FloatAttr) return `${op.name} ${String(value).split(" : ")[0]}`;
  const body = op.regions[0]?.entry?.ops.slice(0, -1).map(({ name }) => name.replace(/^\w+\./, "")) ?? [];
  const shown = body.length > MAX_NAMED_BODY_OPS ? [...body.slice(0, MAX_NAMED_BODY_OPS), "…"] : body;
  return op.name + (shown.length > 0 ? ` {${shown.join(", ")}}` : "");
}

function nodeFor(title: string, values: readonly Value[], location: Location, isArgument: boolean): FlowNode {
  const types = [nameAt(location, isArgument), values.map(({ type }) => type).join(", ")].filter(Boolean).join(" : ");
  return { title, types, line: location.position?.source && location.position.line, inputs: [] };
}

/** Constants and empty tensors outnumber the ops that do the work, and say nothing of how data flows. */
function isClutter(op: Operation): boolean {
  return op.def === tensor.Empty || op.has("constant");
}

/** The operand that a verifier's message gives by number, or whose definition a note points at. */
function blamedOperand({ op, message, notes }: Diagnostic): Value | undefined {
  const number = /operand #(\d+)/.exec(message)?.[1];
  return op?.operands.find((value, i) =>
    number ? i === Number(number) : notes.some(({ location }) => String(location) === String(value.location)),
  );
}

/** The nodes of a module in program order. Only functions, and ops around a fault, are opened up. */
class Collector {
  readonly nodes: FlowNode[] = [];
  /** The ops of the nodes that stand for all that is inside them. */
  readonly closed = new Map<number, Operation>();
  private readonly producers = new Map<Value, number>();
  private readonly reads = new Map<FlowNode, Value[]>();
  private readonly use: Operation | undefined;
  private readonly definition: Value | undefined;

  constructor(module: Operation, problem: Diagnostic | undefined) {
    this.use = problem?.op;
    this.definition = problem && blamedOperand(problem);
    this.visit(module);
    for (const [node, values] of this.reads)
      node.inputs = [...new Set(values.flatMap((value) => this.producers.get(value) ?? []))];
  }

  private add(node: FlowNode, values: readonly Value[]): void {
    if (this.definition && values.includes(this.definition)) node.fault ??= "definition";
    for (const value of values) this.producers.set(value, this.nodes.length);
    this.nodes.push(node);
  }

  private visit(op: Operation): void {
    const isScope = op.has("isolatedFromAbove");
    const holds = (inner: Operation | undefined): boolean => inner !== op && op.contains(inner);
    const isOpen = isScope || holds(this.use) || holds(this.definition?.block?.first);
    const isFaulty = op === this.use || op === this.definition?.definingOp;
    if (isFaulty || !isScope) {
      const node = nodeFor(titleOf(op), op.results, op.location, false);
      node.isClutter = !isFaulty && isClutter(op);
      if (op === this.use) node.fault = "use";
      if (!isOpen) this.closed.set(this.nodes.length, op);
      this.reads.set(node, [...op.operands, ...(isOpen ? [] : op.regions.flatMap((region) => region.captures))]);
      this.add(node, op.results);
    }
    if (!isOpen) return;
    const symbol = symbolName(op);
    for (const block of op.regions.flatMap((region) => region.blocks)) {
      for (const argument of block.arguments)
        this.add(nodeFor(`argument of ${symbol ? `@${symbol}` : op.name}`, [argument], argument.location, true), [
          argument,
        ]);
      for (const inner of block.ops) this.visit(inner);
    }
  }
}

/**
 * Compiles `module` as far as fusion. A dispatch has the location of the last op that went into it, so each node's ops
 * get a location that names the node. Gives the numbers of the dispatches that end at each node.
 */
function dispatchesByNode(module: Operation, closed: Collector["closed"], program: Submission): Map<number, number[]> {
  for (const [line, op] of closed) {
    const location = new FileLocation({ file: "", line, column: 0 });
    op.walk((inner) => Object.assign(inner, { location }));
  }
  compileTo(context, module, "fuse", program);
  const dispatches = new Map<number, number[]>();
  let count = 0;
  module.walk((op) => {
    if (op.def !== tessera.Dispatch) return;
    const at = op.location.position;
    const node = at?.file === "" ? at.line : NO_NODE;
    dispatches.set(node, [...(dispatches.get(node) ?? []), ++count]);
  });
  return dispatches;
}

/** An op on tensors with no dispatch of its own was fused into its users, and is shown with the first of them. */
function assignGroups(nodes: readonly FlowNode[], fusable: Set<number>, dispatches: Map<number, number[]>): void {
  for (let position = nodes.length - 1; position >= 0; position--) {
    const [node, own] = [nodes[position], dispatches.get(position)];
    if (own) node.group = own.length > 1 ? `dispatches ${own[0]}–${own.at(-1)}` : `dispatch ${own[0]}`;
    for (const input of node.inputs) if (fusable.has(input)) nodes[input].group = node.group ?? nodes[input].group;
  }
}

export async function dataflowOf(program: Submission): Promise<Dataflow> {
  const module = await parseProgram(program, { verify: false });
  const problem = findProblem(module);
  const { nodes, closed } = new Collector(module, problem);
  if (problem) return { nodes, dispatchCount: 0, failure: `error: ${problem.message}` };
  const onTensors = [...closed].filter(([, op]) => op.results.some(({ type }) => type instanceof TensorType));
  try {
    const dispatches = dispatchesByNode(module, closed, program);
    assignGroups(nodes, new Set(onTensors.map(([position]) => position)), dispatches);
    return { nodes, dispatchCount: [...dispatches.values()].flat().length };
  } catch (error) {
    if (!(error instanceof DiagnosticError)) throw error;
    return { nodes, dispatchCount: 0, failure: `This cannot be compiled: ${error.diagnostic.message}` };
  }
}
