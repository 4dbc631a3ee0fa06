import { refuse } from "../../../builder/refusal.ts";
import { startsAsOnnx } from "./detect.ts";
import {
  ATTRIBUTE,
  DIMENSION,
  ENTRY,
  EXTERNAL,
  FUNCTION,
  GRAPH,
  MODEL,
  NODE,
  OPSET,
  OPTIONAL_TYPE,
  SHAPE,
  SPARSE_TENSOR,
  TENSOR,
  TENSOR_TYPE,
  TYPE,
  VALUE_INFO,
} from "./fields.ts";
import { Message } from "./message.ts";
import { inDependencyOrder } from "./order.ts";

// The parts of onnx.proto that inference needs.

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
  /** If it is sparse: where its elements go in a tensor of zeros, and that tensor's shape. */
  readonly sparse?: { readonly indices: TensorProto; readonly shape: readonly number[] };
}

/** A number, a symbol, or nothing for a size that is neither known nor named. */
export type DeclaredSize = number | string | undefined;

export interface ValueInfo {
  readonly name: string;
  /** 0 for anything but a tensor. */
  readonly typeCode: number;
  readonly shape?: readonly DeclaredSize[];
  /** Whether it is an input that has an initializer, which a caller may override. */
  readonly isInitialized?: boolean;
}

/** A single value is a list of one, so the two forms of each kind read alike. */
export interface AttributeProto {
  readonly integers: readonly bigint[];
  readonly floats: readonly number[];
  readonly strings: readonly string[];
  readonly tensor?: TensorProto;
  readonly graph?: GraphProto;
  /** For a tensor type, its element type. */
  readonly typeCode?: number;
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

const MAX_GRAPH_DEPTH = 64;

const domainOf = (name: string): string => (name === "ai.onnx" ? "" : name);

function dataOf(tensor: Message): TensorProto["data"] {
  if (tensor.integer(TENSOR.data_location) === EXTERNAL) {
    const entries = new Map(
      tensor.messages(TENSOR.external_data).map((entry) => [entry.string(ENTRY.key), entry.string(ENTRY.value)]),
    );
    return {
      location: entries.get("location") ?? "",
      offset: Number(entries.get("offset") ?? 0),
      length: entries.has("length") ? Number(entries.get("length")) : undefined,
    };
  }
  const lists = [
    tensor.floats(TENSOR.float_data),
    tensor.int32s(TENSOR.int32_data),
    tensor.integers(TENSOR.int64_data),
    tensor.doubles(TENSOR.double_data),
    tensor.integers(TENSOR.uint64_data),
  ];
  return lists.find(({ length }) => length > 0) ?? tensor.chunks(TENSOR.raw_data).at(-1) ?? [];
}

function tensorOf(tensor: Message): TensorProto {
  const shape = tensor.integers(TENSOR.dims).map(Number);
  return { name: tensor.string(TENSOR.name), typeCode: tensor.integer(TENSOR.data_type), shape, data: dataOf(tensor) };
}

function sparseTensorOf(sparse: Message): TensorProto {
  const [values, indices] = [SPARSE_TENSOR.values, SPARSE_TENSOR.indices].map((field) =>
    tensorOf(sparse.message(field) ?? new Message(new Uint8Array())),
  );
  return { ...values, sparse: { indices, shape: sparse.integers(SPARSE_TENSOR.dims).map(Number) } };
}

function valueInfoOf(info: Message): ValueInfo {
  const type = info.message(VALUE_INFO.type);
  // An optional tensor is taken to be there.
  const tensor = (type?.message(TYPE.optional_type)?.message(OPTIONAL_TYPE.elem_type) ?? type)?.message(
    TYPE.tensor_type,
  );
  // Some exporters write an unknown size as -1, or as the symbol "?".
  const sizeOf = (dim: Message): DeclaredSize =>
    dim.has(DIMENSION.dim_value) && dim.integer(DIMENSION.dim_value) >= 0
      ? dim.integer(DIMENSION.dim_value)
      : dim.string(DIMENSION.dim_param).replace(/^\?$/, "") || undefined;
  return {
    name: info.string(VALUE_INFO.name),
    typeCode: tensor?.integer(TENSOR_TYPE.elem_type) ?? 0,
    shape: tensor?.message(TENSOR_TYPE.shape)?.messages(SHAPE.dim).map(sizeOf),
  };
}

function attributesOf(attributes: readonly Message[], depth: number): Attributes {
  return new Map(
    attributes.map((attribute) => [
      attribute.string(ATTRIBUTE.name),
      {
        integers: [...attribute.integers(ATTRIBUTE.i), ...attribute.integers(ATTRIBUTE.ints)],
        floats: [...attribute.floats(ATTRIBUTE.f), ...attribute.floats(ATTRIBUTE.floats)],
        strings: [...attribute.strings(ATTRIBUTE.s), ...attribute.strings(ATTRIBUTE.strings)],
        tensor:
          attribute.messages(ATTRIBUTE.t).map(tensorOf).at(-1) ??
          attribute.messages(ATTRIBUTE.sparse_tensor).map(sparseTensorOf).at(-1),
        typeCode: attribute.message(ATTRIBUTE.tp)?.message(TYPE.tensor_type)?.integer(TENSOR_TYPE.elem_type),
        graph: attribute.messages(ATTRIBUTE.g).map((graph) => graphOf(graph, depth + 1))[0],
        reference: attribute.string(ATTRIBUTE.ref_attr_name),
      },
    ]),
  );
}

function nodeOf(node: Message, depth: number): NodeProto {
  return {
    inputs: node.strings(NODE.input),
    outputs: node.strings(NODE.output),
    name: node.string(NODE.name),
    opType: node.string(NODE.op_type),
    attributes: attributesOf(node.messages(NODE.attribute), depth),
    domain: domainOf(node.string(NODE.domain)),
    overload: node.string(NODE.overload),
  };
}

function graphOf(graph: Message, depth: number): GraphProto {
  if (depth > MAX_GRAPH_DEPTH) throw new Error(`graphs are nested more than ${MAX_GRAPH_DEPTH} deep`);
  const initializers = [
    ...graph.messages(GRAPH.initializer).map(tensorOf),
    ...graph.messages(GRAPH.sparse_initializer).map(sparseTensorOf),
  ];
  const initialized = new Set(initializers.map(({ name }) => name));
  const inputs = graph.messages(GRAPH.input).map(valueInfoOf);
  return {
    nodes: inDependencyOrder(graph.messages(GRAPH.node).map((node) => nodeOf(node, depth))),
    initializers,
    inputs: inputs.map((input) => (initialized.has(input.name) ? { ...input, isInitialized: true } : input)),
    outputs: graph.messages(GRAPH.output).map(valueInfoOf),
    others: graph.messages(GRAPH.value_info).map(valueInfoOf),
  };
}

const opsetsOf = (imports: readonly Message[]): Opsets =>
  new Map(imports.map((opset) => [domainOf(opset.string(OPSET.domain)), opset.integer(OPSET.version)]));

function functionOf(fn: Message): FunctionProto {
  const [inputs, outputs] = [FUNCTION.input, FUNCTION.output].map((field) =>
    fn.strings(field).map((name) => ({ name, typeCode: 0 })),
  );
  const nodes = inDependencyOrder(fn.messages(FUNCTION.node).map((node) => nodeOf(node, 0)));
  return {
    opType: fn.string(FUNCTION.name),
    domain: domainOf(fn.string(FUNCTION.domain)),
    overload: fn.string(FUNCTION.overload),
    body: { nodes, initializers: [], inputs, outputs, others: fn.messages(FUNCTION.value_info).map(valueInfoOf) },
    defaults: attributesOf(fn.messages(FUNCTION.attribute_proto), 0),
    opsets: opsetsOf(fn.messages(FUNCTION.opset_import)),
  };
}

function modelOf(bytes: Uint8Array): ModelProto | undefined {
  const model = new Message(bytes);
  const [graph, opsets] = [model.message(MODEL.graph), opsetsOf(model.messages(MODEL.opset_import))];
  if (!graph || opsets.size === 0) return undefined;
  return { graph: graphOf(graph, 0), opsets, functions: model.messages(MODEL.functions).map(functionOf) };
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
