import { BinaryWriter, WireType } from "@bufbuild/protobuf/wire";
import { type CompileOptions, compileAndLoad } from "../api/compile.ts";
import { type ElementType, publicType } from "../builder/element-types.ts";
import { encodeNumbers, range, required } from "../dialects/kit.ts";
import { ELEMENT_TYPES } from "../frontends/onnx/format/element-types.ts";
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
  SHAPE,
  SPARSE_TENSOR,
  TENSOR,
  TENSOR_TYPE,
  TYPE,
  VALUE_INFO,
} from "../frontends/onnx/format/fields.ts";
import { decodeModel } from "../frontends/onnx/format/model.ts";
import { needsSpecializing, specializations } from "../frontends/onnx/specialize.ts";
import { arrayClassOf, type TensorData } from "../runtime/elements.ts";
import { elementReader } from "../tools/calls/tensor-text.ts";

// Writes small ONNX models. A type is spelled `float32[2,n]`, or `float32[*]` for any rank, and a tensor `float32[2,2] 1 2 3 4`.

type Field = readonly [number: number, value: number | bigint | string | Uint8Array | { readonly float: number }];
/** A whole number is an int, and `{ float }` a float. `{ tensor }` has no name, and `{ reference }` is an attribute of the function around it. */
type Attribute =
  number | readonly number[] | string | { float: number } | { tensor: string } | { reference: string } | GraphSpec;
/** `z = Add(x, y)`, perhaps with attributes. */
type NodeSpec = string | readonly [string, Readonly<Record<string, Attribute>>];

export interface GraphSpec {
  readonly inputs?: Readonly<Record<string, string>>;
  /** In place of its elements, a tensor may have `@location offset`. */
  readonly constants?: Readonly<Record<string, string>>;
  /** For each name: the values, their indices and the whole shape. */
  readonly sparse?: Readonly<Record<string, readonly [values: string, indices: string, shape: readonly number[]]>>;
  readonly nodes: readonly NodeSpec[];
  /** Names, each perhaps followed by its type. By default, the last node's outputs. */
  readonly outputs?: readonly string[];
}

export interface ModelSpec extends GraphSpec {
  readonly opset?: number;
  /** By name, in the domain `local`. */
  readonly functions?: Readonly<Record<string, GraphSpec>>;
}

function message(...fields: readonly Field[]): Uint8Array {
  const writer = new BinaryWriter();
  for (const [number, value] of fields)
    if (typeof value === "string") writer.tag(number, WireType.LengthDelimited).string(value);
    else if (value instanceof Uint8Array) writer.tag(number, WireType.LengthDelimited).bytes(value);
    else if (typeof value === "object") writer.tag(number, WireType.Bit32).float(value.float);
    else writer.tag(number, WireType.Varint).int64(value);
  return writer.finish();
}

const repeated = (number: number, values: readonly Field[1][]): Field[] => values.map((value) => [number, value]);

function parseTensor(text: string): { code: number; type: ElementType; sizes: string[]; words: string[] } {
  const [, name, sizes, rest] = required(/^(\w+)\[(.*)\](.*)$/.exec(text), "tensor");
  const [code, type] = required(
    [...ELEMENT_TYPES].find(([, each]) => each.name === name),
    "type",
  );
  return { code, type, sizes: sizes.match(/[^,]+/g) ?? [], words: rest.match(/\S+/g) ?? [] };
}

function valueInfo(name: string, text?: string): Uint8Array {
  if (!text) return message([VALUE_INFO.name, name]);
  const { code, sizes } = parseTensor(text);
  const dims = sizes.map((size) =>
    message(/^\d/.test(size) ? [DIMENSION.dim_value, Number(size)] : [DIMENSION.dim_param, size]),
  );
  const shape = sizes[0] === "*" ? [] : [message(...repeated(SHAPE.dim, dims))];
  const type = message([TENSOR_TYPE.elem_type, code], ...repeated(TENSOR_TYPE.shape, shape));
  return message([VALUE_INFO.name, name], [VALUE_INFO.type, message([TYPE.tensor_type, type])]);
}

function initializer(name: string, text: string): Uint8Array {
  const { code, type, sizes, words } = parseTensor(text);
  const entry = (key: string, value: string): Field => [
    TENSOR.external_data,
    message([ENTRY.key, key], [ENTRY.value, value]),
  ];
  const data: Field[] = words[0]?.startsWith("@")
    ? [entry("location", words[0].slice(1)), entry("offset", words[1]), [TENSOR.data_location, EXTERNAL]]
    : [[TENSOR.raw_data, encodeNumbers(type.mlir, words.map(Number))]];
  return message(...repeated(TENSOR.dims, sizes.map(Number)), [TENSOR.data_type, code], [TENSOR.name, name], ...data);
}

function attributeFields(value: Attribute): Field[] {
  if (typeof value !== "object") return [[typeof value === "string" ? ATTRIBUTE.s : ATTRIBUTE.i, value]];
  if ("float" in value) return [[ATTRIBUTE.f, value]];
  if ("tensor" in value) return [[ATTRIBUTE.t, initializer("", value.tensor)]];
  if ("reference" in value) return [[ATTRIBUTE.ref_attr_name, value.reference]];
  return "nodes" in value ? [[ATTRIBUTE.g, graph(value)]] : repeated(ATTRIBUTE.ints, value);
}

function parseNode(spec: NodeSpec): { outputs: string[]; fields: Field[] } {
  const [text, attributes = {}] = typeof spec === "string" ? [spec] : spec;
  const [, results, domain = "", opType, operands] = required(/^(.*) = (?:(.*)\.)?(\w+)\((.*)\)$/.exec(text), "node");
  const [outputs, inputs] = [results, operands].map((list) => (list ? list.split(/, ?/) : []));
  const encoded = Object.entries(attributes).map(([name, value]) =>
    message([ATTRIBUTE.name, name], ...attributeFields(value)),
  );
  return {
    outputs,
    fields: [
      ...repeated(NODE.input, inputs),
      ...repeated(NODE.output, outputs),
      [NODE.op_type, opType],
      ...repeated(NODE.attribute, encoded),
      [NODE.domain, domain],
    ],
  };
}

const nodesOf = ({ nodes }: GraphSpec): Uint8Array[] => nodes.map((node) => message(...parseNode(node).fields));
const outputsOf = ({ nodes, outputs }: GraphSpec): readonly string[] =>
  outputs ?? parseNode(nodes[nodes.length - 1]).outputs;

function graph(spec: GraphSpec): Uint8Array {
  return message(
    ...repeated(GRAPH.node, nodesOf(spec)),
    ...repeated(
      GRAPH.sparse_initializer,
      Object.entries(spec.sparse ?? {}).map(([name, [values, indices, shape]]) =>
        message(
          [SPARSE_TENSOR.values, initializer(name, values)],
          [SPARSE_TENSOR.indices, initializer("", indices)],
          ...repeated(SPARSE_TENSOR.dims, shape),
        ),
      ),
    ),
    ...repeated(
      GRAPH.initializer,
      Object.entries(spec.constants ?? {}).map(([name, text]) => initializer(name, text)),
    ),
    ...repeated(
      GRAPH.input,
      Object.entries(spec.inputs ?? {}).map(([name, type]) => valueInfo(name, type)),
    ),
    ...repeated(
      GRAPH.output,
      outputsOf(spec).map((output) => valueInfo(output.split(" ")[0], output.split(" ")[1])),
    ),
  );
}

export function onnxModel(spec: ModelSpec): Uint8Array {
  const opsets = Object.entries({ "": spec.opset ?? 24, "com.microsoft": 1, local: 1 });
  const functions = Object.entries(spec.functions ?? {}).map(([name, body]) =>
    message(
      [FUNCTION.name, name],
      ...repeated(FUNCTION.input, Object.keys(body.inputs ?? {})),
      ...repeated(FUNCTION.output, outputsOf(body)),
      ...repeated(FUNCTION.node, nodesOf(body)),
      [FUNCTION.domain, "local"],
    ),
  );
  return message(
    [MODEL.ir_version, 10],
    [MODEL.graph, graph(spec)],
    ...repeated(
      MODEL.opset_import,
      opsets.map(([domain, version]) => message([OPSET.domain, domain], [OPSET.version, version])),
    ),
    ...repeated(MODEL.functions, functions),
  );
}

function dataOf(text: string): TensorData {
  const { type, sizes, words } = parseTensor(text);
  const name = String(publicType(type));
  const { buffer } = encodeNumbers(type.mlir, words.map(Number)).slice();
  return { type: name, shape: sizes.map(Number), data: new (arrayClassOf(name))(buffer) };
}

/** Compiles for these inputs as a session does, from the most general module on. */
async function resultsOf(
  bytes: Uint8Array,
  feeds: Record<string, TensorData>,
  options?: CompileOptions,
): Promise<TensorData[]> {
  let failure: unknown;
  for (const specialization of specializations(decodeModel(bytes).graph.inputs, feeds))
    try {
      const model = await compileAndLoad(bytes, { ...specialization, ...options, threads: 1, allowNative: true });
      return await Promise.all((await model.run(feeds)).map((result) => result.toData()));
    } catch (error) {
      if (!needsSpecializing(error)) throw error;
      failure = error;
    }
  throw failure;
}

/** Compiles and runs a model, and gives each output as `[2,2] 1 2 3 4`, rounded to four decimals. */
export async function runOnnx(spec: ModelSpec, inputs: readonly string[], options?: CompileOptions): Promise<string[]> {
  const names = Object.keys(spec.inputs ?? {});
  const feeds = Object.fromEntries(inputs.map((text, i) => [names[i], dataOf(text)]));
  const results = await resultsOf(onnxModel(spec), feeds, options);
  return results.map((result) => {
    const elements = range(result.data.length).map(elementReader(result));
    return [`[${result.shape}]`, ...elements.map((element) => Number(Number(element).toFixed(4)))].join(" ");
  });
}
