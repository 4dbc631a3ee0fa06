import { type Operation, opError, type Region, type Use, type Value, type Verdict } from "../kit.ts";

/** What is known of an integer: its sign-extended value, or nothing if it could be any. */
export type KnownInteger = (value: Value) => bigint | undefined;

/** One way for control to pass into, between or out of an op's regions. */
export interface FlowEdge {
  /** The op itself, or a terminator in one of its regions. */
  readonly from: Operation;
  /** Left out, control leaves the op. */
  readonly to?: Region;
  /** The operands of `from` that are passed on. */
  readonly sources: readonly Use[];
  /** The region arguments or results that receive them, in the same order. */
  readonly targets: readonly Value[];
  /** False if the known values rule this edge out. Left out, it may always be taken. */
  mayBeTaken?(known: KnownInteger): boolean;
}

declare module "../../ir/op-spec.ts" {
  interface Capabilities {
    /** Every edge. A region argument or result that is the target of none gets its value from the op itself. */
    regionFlow: readonly FlowEdge[];
  }
}

/** The edges from the return-like terminators of `region` to the results of its op. */
export function exitEdges(region: Region, results: readonly Value[]): FlowEdge[] {
  const edges: FlowEdge[] = [];
  for (let block = region.entry; block; block = block.next)
    if (block.last?.has("returnLike")) edges.push({ from: block.last, sources: block.last.uses, targets: results });
  return edges;
}

/** The flow of an op that runs one of its regions once, and gives what that yields. An empty region does nothing. */
export function alternativesFlow(
  op: Operation,
  choose: (known: KnownInteger) => Region | undefined = () => undefined,
): FlowEdge[] {
  const edges = op.regions.map(
    (region): FlowEdge => ({
      from: op,
      to: region.isEmpty ? undefined : region,
      sources: [],
      targets: [],
      mayBeTaken: (known) => (choose(known) ?? region) === region,
    }),
  );
  for (const region of op.regions) edges.push(...exitEdges(region, op.results));
  return edges;
}

function mismatchOn({ sources, targets }: FlowEdge): string | undefined {
  if (sources.length !== targets.length)
    return `region branch point has ${sources.length} operands, but region successor needs ${targets.length} inputs`;
  const i = targets.findIndex(({ type }, at) => type !== sources[at].value.type);
  if (i < 0) return undefined;
  return `successor operand type #${i} '${sources[i].value.type}' should match successor input type #${i} '${targets[i].type}'`;
}

/** For `verifyRegions`: what passes along each edge of the op's `regionFlow` fits its target. */
export function verifyRegionFlow({ op }: { readonly op: Operation }): Verdict {
  for (const edge of op.ask("regionFlow") ?? []) {
    const mismatch = mismatchOn(edge);
    if (!mismatch) continue;
    const from = edge.from === op ? "parent" : `Operation ${edge.from.name}`;
    const to = edge.to ? `Region #${op.regions.indexOf(edge.to)}` : "parent";
    const note = { message: "region branch point", location: edge.from.location };
    return opError(op, `along control flow edge from ${from} to ${to}: ${mismatch}`, note);
  }
  return undefined;
}
