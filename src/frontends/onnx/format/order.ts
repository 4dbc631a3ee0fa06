import type { GraphProto, NodeProto } from "./model.ts";

/** The names that a node reads, itself or in its nested graphs. */
function namesRead({ inputs, attributes }: NodeProto): readonly string[] {
  const inGraph = ({ nodes, outputs }: GraphProto): string[] => [
    ...nodes.flatMap(namesRead),
    ...outputs.map(({ name }) => name),
  ];
  let names = inputs;
  for (const { graph } of attributes.values()) if (graph) names = [...names, ...inGraph(graph)];
  return names;
}

/** `nodes`, each after those that it reads. Nodes that are in order stay so, and a cycle is left for the importer. */
export function inDependencyOrder(nodes: readonly NodeProto[]): NodeProto[] {
  const producers = new Map<string, NodeProto>();
  for (const node of nodes) for (const name of node.outputs) if (name) producers.set(name, node);
  const ordered = new Set<NodeProto>();
  const entered = new Set<NodeProto>();
  // A stack of its own, since a chain may be longer than the call stack is deep.
  const pending = nodes.toReversed();
  for (let node = pending.pop(); node; node = pending.pop()) {
    if (entered.has(node)) {
      ordered.add(node);
      continue;
    }
    entered.add(node);
    pending.push(node);
    for (const name of namesRead(node)) {
      const producer = producers.get(name);
      if (producer && !entered.has(producer)) pending.push(producer);
    }
  }
  return [...ordered];
}
