import { refuse } from "../../builder/refusal.ts";
import { type FunctionProto, type GraphProto, graphsIn } from "./format/model.ts";
import { functionKey } from "./operators.ts";

const MAX_CALL_DEPTH = 64;
const MAX_NODES = 1_000_000;

/** Calls are imported in place, so this refuses those that would never end or would multiply past all use. */
export function checkCalls(main: GraphProto, functions: ReadonlyMap<string, FunctionProto>): void {
  const counts = new Map<GraphProto, number>();
  const nodeCount = (graph: GraphProto, callers: readonly GraphProto[]): number => {
    if (callers.length > MAX_CALL_DEPTH) refuse(`calls are nested more than ${MAX_CALL_DEPTH} deep`);
    let count = 0;
    for (const node of graphsIn(graph).flatMap(({ nodes }) => nodes)) {
      const body = functions.get(functionKey(node))?.body;
      if (body && (body === graph || callers.includes(body))) refuse(`'${node.opType}': the function calls itself`);
      count += 1 + (body ? (counts.get(body) ?? nodeCount(body, [...callers, graph])) : 0);
    }
    counts.set(graph, count);
    return count;
  };
  if (nodeCount(main, []) > MAX_NODES)
    refuse(`with its functions inlined, the model has more than the limit of ${MAX_NODES} nodes`);
}
