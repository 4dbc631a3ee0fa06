import type {
  ArgumentRef,
  Builder,
  Machine,
  OperandRef,
  Operation,
  OpParser,
  OpPrinter,
  Region,
  ShapedData,
  Type,
  Use,
  Value,
  Verdict,
} from "../kit.ts";
import { exitEdges, type FlowEdge, type KnownInteger } from "./region-flow.ts";

export interface Loop {
  /** The regions that may run many times. */
  readonly regions: readonly Region[];
  readonly inductionVars: readonly Value[];
  /** The operands that start the carried values. */
  readonly inits: readonly Use[];
  /** The block arguments that hold the carried values. */
  readonly iterArgs: readonly Value[];
  /** The terminator's operands that become the next `iterArgs`, if the loop passes them on that way. */
  readonly yielded?: readonly Use[];
  /** The results, if they are the last of the carried values. */
  readonly results?: readonly Value[];
}

/** One iteration's part of a tensor that the iterations of an `scf.forall` share. */
export interface ParallelUpdate {
  readonly dest: Value;
  /** `current` with this part written. The op's operands are read from `machine`. */
  apply(current: ShapedData, machine: Machine): ShapedData;
  /** Builds the same update of `dest` as an ordinary op with a result. */
  build(b: Builder, dest: Value): Value;
}

declare module "../../ir/op-spec.ts" {
  interface Capabilities {
    loop: Loop;
    /** Answered by the ops that may be inside `scf.forall.in_parallel`. */
    parallelUpdate: ParallelUpdate;
  }
}

/** A loop of one block, whose arguments are an induction variable and then the carried values. */
export function countedLoop(op: Operation, inits: readonly Use[]): Loop {
  const { arguments: args, last } = op.regions[0].body;
  return {
    regions: op.regions,
    inductionVars: args.slice(0, 1),
    inits,
    iterArgs: args.slice(1),
    yielded: last?.uses,
    results: op.results,
  };
}

/** The `regionFlow` of a `countedLoop`. */
export function countedLoopFlow(
  op: Operation,
  { regions: [body], inits, iterArgs }: Loop,
  tripCount: (known: KnownInteger) => bigint | undefined = () => undefined,
): FlowEdge[] {
  const mayExceed =
    (count: bigint) =>
    (known: KnownInteger): boolean =>
      (tripCount(known) ?? count + 1n) > count;
  const edges: FlowEdge[] = [
    { from: op, to: body, sources: inits, targets: iterArgs, mayBeTaken: mayExceed(0n) },
    { from: op, sources: inits, targets: op.results, mayBeTaken: (known) => !tripCount(known) },
  ];
  for (const exit of exitEdges(body, op.results))
    edges.push(
      { from: exit.from, to: body, sources: exit.sources, targets: iterArgs, mayBeTaken: mayExceed(1n) },
      exit,
    );
  return edges;
}

/** How often a loop from `lower` up to `upper` runs, unless it would never get there. */
export function tripsBetween(lower: bigint, upper: bigint, step: bigint): bigint | undefined {
  if (upper <= lower) return 0n;
  return step > 0n ? (upper - lower + step - 1n) / step : undefined;
}

/** For `verifyRegions`: the carried values of the op's `loop` agree in number and type. */
export function verifyLoop({ op }: { readonly op: Operation }): Verdict {
  const loop = op.ask("loop");
  if (!loop) return undefined;
  const { iterArgs, results } = loop;
  const inits = loop.inits.map((use) => use.value);
  const yielded = loop.yielded?.length ? loop.yielded.map((use) => use.value) : undefined;
  const count = (what: string, a = iterArgs, b = iterArgs): Verdict =>
    a.length !== b.length && `different number of ${what}: ${a.length} != ${b.length}`;
  const types = (first: string, second: string, a = iterArgs, b = iterArgs): Verdict => {
    const i = a.findIndex(({ type }, at) => type !== b[at].type);
    return i >= 0 && `${i}-th ${first} and ${i}-th ${second} have different type: '${a[i].type}' != '${b[i].type}'`;
  };
  return (
    count("inits and region iter_args", inits, iterArgs) ||
    count("region iter_args and yielded values", iterArgs, yielded) ||
    count("loop results and region iter_args", results, iterArgs) ||
    types("init", "region iter_arg", inits, iterArgs) ||
    types("region iter_arg", "yielded value", iterArgs, yielded) ||
    types("region iter_arg", "loop result", iterArgs, results)
  );
}

/** The carried values of a loop, as written in `keyword(%a = %x, %b = %y) -> (types)`. */
export interface CarriedRefs {
  readonly args: readonly ArgumentRef[];
  readonly inits: readonly OperandRef[];
  readonly types: readonly Type[];
}

/** Gives empty lists if `keyword` does not come next. */
export function parseCarried(p: OpParser, keyword: string, countMismatch: string): CarriedRefs {
  if (!p.eat(keyword)) return { args: [], inits: [], types: [] };
  const assignments = p.assignments();
  p.expect("->");
  const types = p.resultTypes();
  if (types.length !== assignments.length) p.failOp(countMismatch, p.opStart);
  return {
    args: assignments.map(({ name }, i) => ({ ref: name, type: types[i] })),
    inits: assignments.map(({ value }) => value),
    types,
  };
}

/** `prefix(%a = %x, %b = %y)`, or nothing if there are no values. */
export function printAssignments(p: OpPrinter, prefix: string, args: readonly Value[], inits: readonly Value[]): void {
  if (inits.length === 0) return;
  p.write(`${prefix}(`);
  p.separated(inits, (init, i) => p.print`${args[i]} = ${init}`);
  p.write(")");
}
