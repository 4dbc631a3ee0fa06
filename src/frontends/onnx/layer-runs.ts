import { BOOL, FLOAT64, INT32, INT64 } from "../../builder/element-types.ts";
import { product } from "../../dialects/kit.ts";
import { findRuns, type Item, type ItemInput, type Run } from "../repeats.ts";
import { elementTypeOf } from "./format/element-types.ts";
import type { AttributeProto, GraphProto, NodeProto, TensorProto } from "./format/model.ts";
import { qualifiedName } from "./operators.ts";

const LEAST_LAYER_NODES = 5;
/** Integers this few are axes and shapes, which an operator may have to know. */
const MAX_SHAPE_ELEMENTS = 64;
/** The others compute the same whichever of their outputs are wanted. */
const DEPEND_ON_OUTPUTS = ["Split", "BatchNormalization"];

/** The nodes of a graph, arranged so that equal layers show. */
export interface LayerRuns {
  /** The initializers, and what nodes only name: the values of `Constant`, and of `Identity` on those. */
  readonly constants: ReadonlyMap<string, TensorProto>;
  /** The other nodes, in an order that can be imported. */
  readonly nodes: readonly NodeProto[];
  readonly runs: readonly Run[];
}

function constantOf(node: NodeProto, constants: ReadonlyMap<string, TensorProto>): TensorProto | undefined {
  const name = qualifiedName(node);
  if (name === "Identity" && node.attributes.size === 0) return constants.get(node.inputs[0]);
  return name === "Constant" && node.attributes.size === 1 ? node.attributes.get("value")?.tensor : undefined;
}

/** Tools put what only prepares a weight, such as its dequantizing, at the front. It moves to the one node that reads it. */
function withWeightsInPlace(nodes: readonly NodeProto[], constants: ReadonlyMap<string, TensorProto>): NodeProto[] {
  const reads = new Map<string, number>();
  for (const { inputs } of nodes) for (const name of inputs) reads.set(name, (reads.get(name) ?? 0) + 1);
  const waiting = new Map<string, NodeProto[]>();
  const ordered: NodeProto[] = [];
  for (const node of nodes) {
    const preparesWeight = node.inputs.every((name) => name === "" || constants.has(name) || waiting.has(name));
    const withInputs = [...node.inputs.flatMap((name) => waiting.get(name) ?? []), node];
    const [output, ...others] = node.outputs;
    if (preparesWeight && node.inputs.length > 0 && others.length === 0 && reads.get(output) === 1)
      waiting.set(output, withInputs);
    else ordered.push(...withInputs);
  }
  return ordered;
}

const spellNumbers = (numbers: Iterable<number | bigint>): string =>
  Array.from(numbers, (value) => (Object.is(value, -0) ? "-0" : value)).join();

/** Gives each tensor a number of its own. Its name will not do: those in attributes often have none. */
type Identify = (tensor: TensorProto) => number;

function spellTensor(tensor: TensorProto, isWeight: boolean, identify: Identify): string {
  const { typeCode, shape, data, sparse } = tensor;
  const type = elementTypeOf(typeCode);
  const isSmall = product(shape) <= MAX_SHAPE_ELEMENTS;
  // Weights of 64 bits may be demoted, which is only done to plain constants.
  const mustBeEqual =
    !isWeight || sparse || type === INT64 || type === FLOAT64 || (isSmall && (type === INT32 || type === BOOL));
  if (!mustBeEqual) return `${typeCode}[${shape}]`;
  return isSmall && !sparse && !("location" in data)
    ? `${typeCode}[${shape}]${spellNumbers(data)}`
    : `#${identify(tensor)}`;
}

function spellAttribute({ integers, floats, strings, tensor, typeCode }: AttributeProto, identify: Identify): string {
  const elements = tensor ? spellTensor(tensor, false, identify) : "";
  return `${integers};${spellNumbers(floats)};${JSON.stringify(strings)};${typeCode};${elements}`;
}

const holdsGraph = ({ attributes }: NodeProto): boolean => [...attributes.values()].some(({ graph }) => graph);

function itemsOf(nodes: readonly NodeProto[], constants: ReadonlyMap<string, TensorProto>): Item[] {
  const kinds = new Map<string, number>();
  const produced = new Map<string, ItemInput>();
  const identities = new Map<TensorProto, number>();
  const identify: Identify = (tensor) => identities.get(tensor) ?? identities.set(tensor, identities.size).size - 1;
  return nodes.map((node, position) => {
    let text = `${qualifiedName(node)} ${node.overload} ${DEPEND_ON_OUTPUTS.includes(node.opType) ? node.outputs.length : ""}`;
    for (const [name, attribute] of node.attributes) text += ` ${name}=${spellAttribute(attribute, identify)}`;
    const inputs = node.inputs.map((name) => {
      const constant = constants.get(name);
      text += constant ? ` ${spellTensor(constant, true, identify)}` : name ? " %" : " -";
      return (
        produced.get(name) ?? { value: name, producer: -1, output: 0, isWeights: constant && constant.shape.length > 1 }
      );
    });
    for (const [output, name] of node.outputs.entries())
      if (name)
        produced.set(name, {
          value: name,
          producer: position,
          output,
          isDequantized: node.opType === "DequantizeLinear",
        });
    const kind = kinds.get(text) ?? position;
    kinds.set(text, kind);
    return { kind, inputs };
  });
}

/** Nothing if `graph` has no run of equal layers. One whose nodes hold graphs reads more than its inputs say, and has none. */
export function layerRunsOf(graph: GraphProto, isGiven: (name: string) => boolean): LayerRuns | undefined {
  if (graph.nodes.length < 2 * LEAST_LAYER_NODES || graph.nodes.some(holdsGraph)) return undefined;
  const constants = new Map(
    graph.initializers.filter(({ name }) => !isGiven(name)).map((tensor) => [tensor.name, tensor]),
  );
  const others = graph.nodes.filter((node) => {
    const constant = constantOf(node, constants);
    if (constant) constants.set(node.outputs[0], constant);
    return !constant;
  });
  const nodes = withWeightsInPlace(others, constants);
  const runs = findRuns(itemsOf(nodes, constants), LEAST_LAYER_NODES);
  return runs.length > 0 ? { constants, nodes, runs } : undefined;
}
