import type { GraphProto, NodeProto, Opsets } from "./format/model.ts";
import type { Operator, Operators } from "./node.ts";
import { ATTENTION } from "./ops/attention.ts";
import { BLOCK_WEIGHTS } from "./ops/block-weights.ts";
import { CONSTANTS } from "./ops/constants.ts";
import { CONTROL_FLOW } from "./ops/control.ts";
import { CONVOLUTIONS } from "./ops/convolution.ts";
import { ELEMENTWISE } from "./ops/elementwise.ts";
import { FUSED } from "./ops/fused.ts";
import { FUSED_ATTENTION } from "./ops/fused-attention.ts";
import { FUSED_QUANTIZED } from "./ops/fused-quantized.ts";
import { GATHERS } from "./ops/gather.ts";
import { LOSSES } from "./ops/loss.ts";
import { PRODUCTS } from "./ops/matmul.ts";
import { NORMALIZATIONS } from "./ops/normalization.ts";
import { PACKING } from "./ops/packing.ts";
import { POOLINGS } from "./ops/pooling.ts";
import { QUANTIZATION } from "./ops/quantization.ts";
import { RANDOM } from "./ops/random.ts";
import { RECURRENT } from "./ops/recurrent.ts";
import { REDUCTIONS } from "./ops/reduction.ts";
import { RESHAPES } from "./ops/reshape.ts";
import { RESIZES } from "./ops/resize.ts";
import { SAMPLINGS } from "./ops/sampling.ts";
import { SELECTIONS } from "./ops/selection.ts";
import { SEQUENCES } from "./ops/sequences.ts";
import { SIGNALS } from "./ops/signal.ts";
import { SLICES } from "./ops/slice.ts";

/** Every operator, by the heading that the manual lists it under. */
export const FAMILIES: Readonly<Record<string, Operators>> = {
  Elementwise: ELEMENTWISE,
  "Constants and shapes": CONSTANTS,
  Reshaping: RESHAPES,
  "Slicing and padding": SLICES,
  "Gather and scatter": GATHERS,
  "Matrix products": PRODUCTS,
  Reductions: REDUCTIONS,
  Normalization: NORMALIZATIONS,
  Convolution: CONVOLUTIONS,
  Pooling: POOLINGS,
  Resampling: { ...RESIZES, ...SAMPLINGS },
  Attention: ATTENTION,
  Recurrence: RECURRENT,
  Quantization: { ...QUANTIZATION, ...PACKING },
  "Sorting and selection": SELECTIONS,
  "Control flow": CONTROL_FLOW,
  "Sequences and optionals": SEQUENCES,
  Signals: SIGNALS,
  "Random numbers": RANDOM,
  Losses: LOSSES,
  "Fused by ONNX Runtime": { ...FUSED, ...FUSED_ATTENTION },
  "Quantized by ONNX Runtime": { ...BLOCK_WEIGHTS, ...FUSED_QUANTIZED },
};

export const OPERATORS: ReadonlyMap<string, Operator> = new Map(Object.values(FAMILIES).flatMap(Object.entries));

/** Before 7, broadcasting had other rules. A version after the last may change what an operator means. */
export const [FIRST_OPSET, LAST_OPSET] = [7, 29];
const MAX_NODES_NAMED = 3;

type Called = Pick<NodeProto, "domain" | "opType" | "overload">;

export const qualifiedName = ({ domain, opType }: Called): string => (domain ? `${domain}.${opType}` : opType);
export const functionKey = (called: Called): string => `${qualifiedName(called)}:${called.overload}`;
export const nameOf = ({ name, outputs, opType }: NodeProto): string => name || outputs.find(Boolean) || opType;

export interface VersionedGraph {
  readonly graph: GraphProto;
  readonly opsets: Opsets;
}

/** A line for each operator in `graphs` that is neither supported nor one of the model's `functions`. */
export function listUnsupported(graphs: readonly VersionedGraph[], functions: ReadonlyMap<string, unknown>): string[] {
  const users = new Map<string, string[]>();
  for (const { graph, opsets } of graphs)
    for (const node of graph.nodes) {
      const version = opsets.get(node.domain);
      const isVersionKnown =
        version !== undefined && (node.domain || (version >= FIRST_OPSET && version <= LAST_OPSET));
      if (functions.has(functionKey(node)) || (OPERATORS.has(qualifiedName(node)) && isVersionKnown)) continue;
      const known = isVersionKnown || node.domain ? "" : `; opsets ${FIRST_OPSET} to ${LAST_OPSET} are supported`;
      const key = `${qualifiedName(node)} (opset ${version ?? "not declared"}${known})`;
      const names = users.get(key) ?? [];
      names.push(`'${nameOf(node)}'`);
      users.set(key, names);
    }
  return [...users].map(([operator, names]) => {
    const more = names.length > MAX_NODES_NAMED ? ` and ${names.length - MAX_NODES_NAMED} more` : "";
    return `${operator} at ${names.slice(0, MAX_NODES_NAMED).join(", ")}${more}`;
  });
}
