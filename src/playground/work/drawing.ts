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
  /** Set if it has the text that is searched for. */
  readonly match: "current" | "other" | undefined;
}

export interface Drawing extends Omit<Dataflow, "nodes"> {
  readonly page: number;
  readonly pageCount: number;
  readonly nodeCount: number;
  readonly matchCount: number;
  /** Which of the matches is the current one. */
  readonly match: number;
  readonly width: number;
  readonly height: number;
  readonly nodes: readonly DrawnNode[];
  readonly groups: readonly { readonly name: string; readonly box: Box }[];
  readonly edges: readonly { readonly points: readonly { x: number; y: number }[]; readonly isFaulty: boolean }[];
}

const clipped = (text: string): string =>
  text.length > MAX_LABEL_LENGTH ? `${text.slice(0, MAX_LABEL_LENGTH - 1)}…` : text;
const pageOf = (position: number): number => Math.floor(position / PAGE_NODES);

/** What to draw. */
export interface Wish {
  readonly page?: number;
  readonly withConstants?: boolean;
  readonly search?: string;
  /** Counts round the matches, in either direction. */
  readonly match?: number;
}

function withoutClutter(nodes: readonly FlowNode[]): FlowNode[] {
  const kept = [...nodes.keys()].filter((position) => !nodes[position].isClutter);
  const newPositions = new Map(kept.map((position, i) => [position, i]));
  return kept.map((position) => ({
    ...nodes[position],
    inputs: nodes[position].inputs.flatMap((input) => newPositions.get(input) ?? []),
  }));
}

function positionsMatching(nodes: readonly FlowNode[], search: string): number[] {
  const wanted = search.trim().toLowerCase();
  const textOf = ({ title, types, group = "" }: FlowNode): string => `${title}\n${types}\n${group}`.toLowerCase();
  return wanted ? [...nodes.keys()].filter((position) => textOf(nodes[position]).includes(wanted)) : [];
}

/** Lays out one page, with the nodes that feed it from others. By default it is that of the match, the fault, or the start. */
export function draw({ nodes: all, ...rest }: Dataflow, wish: Wish): Drawing {
  const nodes = wish.withConstants ? all : withoutClutter(all);
  const pageCount = Math.max(1, Math.ceil(nodes.length / PAGE_NODES));
  const matches = positionsMatching(nodes, wish.search ?? "");
  const match = (((wish.match ?? 0) % matches.length) + matches.length) % matches.length || 0;
  const focus = matches[match] ?? nodes.findIndex(({ fault }) => fault === "use");
  const page = Math.min(wish.page ?? pageOf(Math.max(focus, 0)), pageCount - 1);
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
    matchCount: matches.length,
    match,
    width,
    height,
    nodes: labelled.map(({ position, label }) => ({
      ...label,
      box: boxOf(position),
      match: position === matches[match] ? "current" : matches.includes(position) ? "other" : undefined,
      otherPage: pageOf(position) === page ? undefined : pageOf(position),
    })),
    groups: Array.from(groups, (name) => ({ name, box: boxOf(name) })),
    edges: graph.edges().map((edge: Edge) => ({
      points: graph.edge(edge).points,
      isFaulty: nodes[Number(edge.v)].fault === "definition" && nodes[Number(edge.w)].fault === "use",
    })),
  };
}
