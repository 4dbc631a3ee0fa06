import { refuse } from "../../../builder/refusal.ts";
import { startsAsOnnx } from "./detect.ts";
import { Message } from "./message.ts";

// The parts of onnx.proto that inference needs. The numbers are its field numbers.

export interface ExternalData {
  readonly location: string;
  readonly offset: number;
  readonly length?: number;
}

export interface TensorProto {
  readonly name: string;
  readonly typeCode: number;
  readonly shape: readonly number[];
  /** Little-endian bytes, a list of numbers, or a place in another file. */
  readonly data: Uint8Array | (number | bigint)[] | ExternalData;
}

/** A number, a symbol, or nothing for a size that is neither known nor named. */
export type DeclaredSize = number | string | undefined;

export interface ValueInfo {
  readonly name: string;
  /** 0 for anything but a tensor. */
  readonly typeCode: number;
  readonly shape?: readonly DeclaredSize[];
}

/** A single value is a list of one, so the two forms of each kind read alike. */
export interface AttributeProto {
  readonly integers: readonly bigint[];
  readonly floats: readonly number[];
  readonly strings: readonly string[];
  readonly tensor?: TensorProto;
  readonly graph?: GraphProto;
  /** In a function's body: the function's attribute that gives the value. */
  readonly reference: string;
}

export type Attributes = ReadonlyMap<string, AttributeProto>;

export interface NodeProto {
  readonly name: string;
  readonly domain: string;
  readonly opType: string;
  readonly overload: string;
  /** An empty name leaves an optional input or output out. */
  readonly inputs: readonly string[];
  readonly outputs: readonly string[];
  readonly attributes: Attributes;
}

export interface GraphProto {
  readonly nodes: readonly NodeProto[];
  readonly initializers: readonly TensorProto[];
  readonly inputs: readonly ValueInfo[];
  readonly outputs: readonly ValueInfo[];
  readonly others: readonly ValueInfo[];
}

/** The version of each domain. */
export type Opsets = ReadonlyMap<string, number>;

export interface FunctionProto extends Pick<NodeProto, "domain" | "opType" | "overload"> {
  readonly body: GraphProto;
  readonly defaults: Attributes;
  readonly opsets: Opsets;
}

export interface ModelProto {
  readonly graph: GraphProto;
  readonly opsets: Opsets;
  readonly functions: readonly FunctionProto[];
}

const EXTERNAL = 1;
const MAX_GRAPH_DEPTH = 64;

const domainOf = (name: string): string => (name === "ai.onnx" ? "" : name);

function dataOf(tensor: Message): TensorProto["data"] {
  if (tensor.integer(14) === EXTERNAL) {
    const entries = new Map(tensor.messages(13).map((entry) => [entry.string(1), entry.string(2)]));
    return {
      location: entries.get("location") ?? "",
      offset: Number(entries.get("offset") ?? 0),
      length: entries.has("length") ? Number(entries.get("length")) : undefined,
    };
  }
  const lists = [tensor.floats(4), tensor.int32s(5), tensor.integers(7), tensor.doubles(10), tensor.integers(11)];
  return lists.find(({ length }) => length > 0) ?? tensor.chunks(9).at(-1) ?? [];
}

function tensorOf(tensor: Message): TensorProto {
  const shape = tensor.integers(1).map(Number);
  return { name: tensor.string(8), typeCode: tensor.integer(2), shape, data: dataOf(tensor) };
}

function valueInfoOf(info: Message): ValueInfo {
  const type = info.message(2);
  // An optional tensor is taken to be there.
  const tensor = (type?.message(9)?.message(1) ?? type)?.message(1);
  // Some exporters write an unknown size as -1, or as the symbol "?".
  const sizeOf = (dim: Message): DeclaredSize =>
    dim.has(1) && dim.integer(1) >= 0 ? dim.integer(1) : dim.string(2).replace(/^\?$/, "") || undefined;
  return {
    name: info.string(1),
    typeCode: tensor?.integer(1) ?? 0,
    shape: tensor?.message(2)?.messages(1).map(sizeOf),
  };
}

function attributesOf(attributes: readonly Message[], depth: number): Attributes {
  return new Map(
    attributes.map((attribute) => [
      attribute.string(1),
      {
        integers: [...attribute.integers(3), ...attribute.integers(8)],
        floats: [...attribute.floats(2), ...attribute.floats(7)],
        strings: [...attribute.strings(4), ...attribute.strings(9)],
        tensor: attribute.messages(5).map(tensorOf).at(-1),
        graph: attribute.messages(6).map((graph) => graphOf(graph, depth + 1))[0],
        reference: attribute.string(21),
      },
    ]),
  );
}

function nodeOf(node: Message, depth: number): NodeProto {
  return {
    inputs: node.strings(1),
    outputs: node.strings(2),
    name: node.string(3),
    opType: node.string(4),
    attributes: attributesOf(node.messages(5), depth),
    domain: domainOf(node.string(7)),
    overload: node.string(8),
  };
}

function graphOf(graph: Message, depth: number): GraphProto {
  if (depth > MAX_GRAPH_DEPTH) throw new Error(`graphs are nested more than ${MAX_GRAPH_DEPTH} deep`);
  return {
    nodes: graph.messages(1).map((node) => nodeOf(node, depth)),
    initializers: graph.messages(5).map(tensorOf),
    inputs: graph.messages(11).map(valueInfoOf),
    outputs: graph.messages(12).map(valueInfoOf),
    others: graph.messages(13).map(valueInfoOf),
  };
}

const opsetsOf = (imports: readonly Message[]): Opsets =>
  new Map(imports.map((opset) => [domainOf(opset.string(1)), opset.integer(2)]));

function functionOf(fn: Message): FunctionProto {
  const [inputs, outputs] = [4, 5].map((field) => fn.strings(field).map((name) => ({ name, typeCode: 0 })));
  const nodes = fn.messages(7).map((node) => nodeOf(node, 0));
  return {
    opType: fn.string(1),
    domain: domainOf(fn.string(10)),
    overload: fn.string(13),
    body: { nodes, initializers: [], inputs, outputs, others: fn.messages(12).map(valueInfoOf) },
    defaults: attributesOf(fn.messages(11), 0),
    opsets: opsetsOf(fn.messages(9)),
  };
}

function modelOf(bytes: Uint8Array): ModelProto | undefined {
  const model = new Message(bytes);
  const [graph, opsets] = [model.message(7), opsetsOf(model.messages(8))];
  if (!graph || opsets.size === 0) return undefined;
  return { graph: graphOf(graph, 0), opsets, functions: model.messages(25).map(functionOf) };
}

export function refuseLfsPointer(bytes: Uint8Array): void {
  if (new TextDecoder().decode(bytes.subarray(0, 32)).startsWith("version https://git-lfs"))
    refuse("the file is a Git LFS pointer, not the data itself: fetch it with 'git lfs pull'");
}

/** Decodes a model. Its weights stay views of `bytes`. */
export function decodeModel(bytes: Uint8Array): ModelProto {
  if (bytes.length === 0) refuse("the file is empty");
  refuseLfsPointer(bytes);
  let reason = "the file is truncated: it has no graph, or no opsets";
  try {
    const model = modelOf(bytes);
    if (model) return model;
  } catch (error) {
    if (!(error instanceof Error)) throw error;
    reason = error instanceof RangeError ? "the file is truncated" : `the file is damaged: ${error.message}`;
  }
  return refuse(startsAsOnnx(bytes) ? reason : "the file is not an ONNX model");
}

/** `graph`, and every graph that its nodes hold. */
export function graphsIn(graph: GraphProto): GraphProto[] {
  const attributes = graph.nodes.flatMap((node) => [...node.attributes.values()]);
  return [graph, ...attributes.flatMap((attribute) => (attribute.graph ? graphsIn(attribute.graph) : []))];
}
