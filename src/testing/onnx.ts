import { BinaryWriter, WireType } from "@bufbuild/protobuf/wire";
import { type CompileOptions, compileAndLoad } from "../api/compile.ts";
import type { ElementType } from "../builder/element-types.ts";
import { encodeNumbers, required } from "../dialects/kit.ts";
import { ELEMENT_TYPES } from "../frontends/onnx/format/element-types.ts";

// Writes small ONNX models. A type is spelled `float32[2,n]`, and a tensor `float32[2,2] 1 2 3 4`.

type Field = readonly [number: number, value: number | bigint | string | Uint8Array | { readonly float: number }];
/** A whole number is an int, and `{ float }` a float. `{ reference }` is an attribute of the function around it. */
type Attribute = number | readonly number[] | string | { float: number } | { reference: string } | GraphSpec;
/** `z = Add(x, y)`, perhaps with attributes. */
type NodeSpec = string | readonly [string, Readonly<Record<string, Attribute>>];

export interface GraphSpec {
  readonly inputs?: Readonly<Record<string, string>>;
  /** In place of its elements, a tensor may have `@location offset`. */
  readonly constants?: Readonly<Record<string, string>>;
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
  if (!text) return message([1, name]);
  const { code, sizes } = parseTensor(text);
  const dims = sizes.map((size) => message(/^\d/.test(size) ? [1, Number(size)] : [2, size]));
  return message([1, name], [2, message([1, message([1, code], [2, message(...repeated(1, dims))])])]);
}

function initializer(name: string, text: string): Uint8Array {
  const { code, type, sizes, words } = parseTensor(text);
  const data: Field[] = words[0]?.startsWith("@")
    ? [
        [13, message([1, "location"], [2, words[0].slice(1)])],
        [13, message([1, "offset"], [2, words[1]])],
        [14, 1],
      ]
    : [[9, encodeNumbers(type.mlir, words.map(Number))]];
  return message(...repeated(1, sizes.map(Number)), [2, code], [8, name], ...data);
}

function attributeFields(value: Attribute): Field[] {
  if (typeof value !== "object") return [[typeof value === "string" ? 4 : 3, value]];
  if ("float" in value) return [[2, value]];
  if ("reference" in value) return [[21, value.reference]];
  return "nodes" in value ? [[6, graph(value)]] : repeated(8, value);
}

function parseNode(spec: NodeSpec): { outputs: string[]; fields: Field[] } {
  const [text, attributes = {}] = typeof spec === "string" ? [spec] : spec;
  const [, results, domain = "", opType, operands] = required(/^(.*) = (?:(.*)\.)?(\w+)\((.*)\)$/.exec(text), "node");
  const [outputs, inputs] = [results, operands].map((list) => (list ? list.split(/, ?/) : []));
  const encoded = Object.entries(attributes).map(([name, value]) => message([1, name], ...attributeFields(value)));
  return {
    outputs,
    fields: [...repeated(1, inputs), ...repeated(2, outputs), [4, opType], ...repeated(5, encoded), [7, domain]],
  };
}

const nodesOf = ({ nodes }: GraphSpec): Uint8Array[] => nodes.map((node) => message(...parseNode(node).fields));
const outputsOf = ({ nodes, outputs }: GraphSpec): readonly string[] =>
  outputs ?? parseNode(nodes[nodes.length - 1]).outputs;

function graph(spec: GraphSpec): Uint8Array {
  return message(
    ...repeated(1, nodesOf(spec)),
    ...repeated(
      5,
      Object.entries(spec.constants ?? {}).map(([name, text]) => initializer(name, text)),
    ),
    ...repeated(
      11,
      Object.entries(spec.inputs ?? {}).map(([name, type]) => valueInfo(name, type)),
    ),
    ...repeated(
      12,
      outputsOf(spec).map((output) => valueInfo(output.split(" ")[0], output.split(" ")[1])),
    ),
  );
}

export function onnxModel(spec: ModelSpec): Uint8Array {
  const opsets = Object.entries({ "": spec.opset ?? 24, "com.microsoft": 1, local: 1 });
  const functions = Object.entries(spec.functions ?? {}).map(([name, body]) =>
    message(
      [1, name],
      ...repeated(4, Object.keys(body.inputs ?? {})),
      ...repeated(5, outputsOf(body)),
      ...repeated(7, nodesOf(body)),
      [10, "local"],
    ),
  );
  return message(
    [1, 10],
    [7, graph(spec)],
    ...repeated(
      8,
      opsets.map(([domain, version]) => message([1, domain], [2, version])),
    ),
    ...repeated(25, functions),
  );
}

/** Compiles and runs a model, and gives each output as `[2,2] 1 2 3 4`, rounded to four decimals. */
export async function runOnnx(spec: ModelSpec, inputs: readonly string[], options?: CompileOptions): Promise<string[]> {
  const model = await compileAndLoad(onnxModel(spec), { ...options, threads: 1 });
  const given = inputs
    .map(parseTensor)
    .map(({ sizes, words }) => ({ shape: sizes.map(Number), data: words.map(Number) }));
  const results = await Promise.all((await model.run(given)).map((result) => result.toData()));
  return results.map(({ shape, data }) =>
    [`[${shape}]`, ...[...data].map((element) => Number(Number(element).toFixed(4)))].join(" "),
  );
}
