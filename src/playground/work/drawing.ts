import { type Edge, Graph, layout } from "@dagrejs/dagre";
import type { Dataflow, FlowNode } from "./dataflow.ts";

/** Layout takes more than linear time, and nobody reads thousands of nodes at once, so a large graph has pages. */
const PAGE_NODES = 60;
const MAX_LABEL_LENGTH = 56;
const [CHARACTER_WIDTH, NODE_PADDING, NODE_HEIGHT, TAG_HEIGHT] = [7.2, 24, 44, 16];

/** A rectangle around the point `x`, `y`. */
export interface Box {
  readonly x: number;
  readonly y: number;
  readonly width: number;
  readonly height: number;
}

export interface DrawnNode extends Omit<FlowNode, "inputs" | "group"> {
  readonly box: Box;
  /** The page that it belongs to, if that is another. */
  readonly otherPage: number | undefined;
}

export interface Drawing extends Omit<Dataflow, "nodes"> {
  readonly page: number;
  readonly pageCount: number;
  readonly nodeCount: number;
  readonly width: number;
  readonly height: number;
  readonly nodes: readonly DrawnNode[];
  readonly groups: readonly { readonly name: string; readonly box: Box }[];
  readonly edges: readonly { readonly points: readonly { x: number; y: number }[]; readonly isFaulty: boolean }[];
}

const clipped = (text: string): string =>
  text.length > MAX_LABEL_LENGTH ? `${text.slice(0, MAX_LABEL_LENGTH - 1)}…` : text;
const pageOf = (position: number): number => Math.floor(position / PAGE_NODES);

/** Lays out one page, with the nodes that feed it from others. By default it is the page of the fault, or the first. */
export function draw({ nodes, ...rest }: Dataflow, wantedPage: number | undefined): Drawing {
  const pageCount = Math.max(1, Math.ceil(nodes.length / PAGE_NODES));
  const faultPage = pageOf(
    Math.max(
      nodes.findIndex(({ fault }) => fault === "use"),
      0,
    ),
  );
  const page = Math.min(wantedPage ?? faultPage, pageCount - 1);
  const own = [...nodes.keys()].filter((position) => pageOf(position) === page);
  const shown = [...new Set([...own, ...own.flatMap((position) => nodes[position].inputs)])];
  const groups = new Set(own.flatMap((position) => nodes[position].group ?? []));

  const graph = new Graph({ compound: true });
  graph.setGraph({ nodesep: 20, edgesep: 12, ranksep: 40, marginx: 16, marginy: 16 });
  for (const name of groups) graph.setNode(name, {});
  const labelled = shown.map((position) => {
    const { title, types, line, fault } = nodes[position];
    const label = { title: clipped(title), types: clipped(types), line, fault };
    const width = Math.max(label.title.length, label.types.length) * CHARACTER_WIDTH + NODE_PADDING;
    graph.setNode(String(position), { width, height: NODE_HEIGHT + (fault ? TAG_HEIGHT : 0) });
    return { position, label };
  });
  for (const position of own) {
    const { group, inputs } = nodes[position];
    if (group) graph.setParent(String(position), group);
    for (const input of inputs) graph.setEdge(String(input), String(position), {});
  }
  if (shown.length > 0) layout(graph);

  const boxOf = (key: string | number): Box => graph.node(String(key));
  const { width = 0, height = 0 } = graph.graph();
  return {
    ...rest,
    page,
    pageCount,
    nodeCount: nodes.length,
    width,
    height,
    nodes: labelled.map(({ position, label }) => ({
      ...label,
      box: boxOf(position),
      otherPage: pageOf(position) === page ? undefined : pageOf(position),
    })),
    groups: Array.from(groups, (name) => ({ name, box: boxOf(name) })),
    edges: graph.edges().map((edge: Edge) => ({
      points: graph.edge(edge).points,
      isFaulty: nodes[Number(edge.v)].fault === "definition" && nodes[Number(edge.w)].fault === "use",
    })),
  };
}
