// Programs that reach each kind of kernel of the GPU.
import { mainOf } from "./compiled.ts";
import { weightsOf } from "./layers.ts";
import { generic } from "./linalg.ts";
import type { ModelSpec } from "./onnx.ts";

/** `%r = %a * %b + %c`, of matrices with these sizes. */
export function productOf(rows: string, depth: string, columns: string, element = "f32"): string {
  const [a, b, c] = [`${rows}x${depth}`, `${depth}x${columns}`, `${rows}x${columns}`].map(
    (shape) => `tensor<${shape}x${element}>`,
  );
  return mainOf(
    `%a: ${a}, %b: ${b}, %c: ${c}`,
    c,
    `%r = linalg.matmul ins(%a, %b : ${a}, ${b}) outs(%c : ${c}) -> ${c}`,
  );
}

/** `%x` combined by `op` along one of its two dimensions. */
export function reductionOf(op: string, element: string, dimension: number): string {
  const [x, y] = [`tensor<?x?x${element}>`, `tensor<?x${element}>`];
  const body = `%r = linalg.reduce { arith.${op} } ins(%x : ${x}) outs(%y : ${y}) dimensions = [${dimension}]`;
  return mainOf(`%x: ${x}, %y: ${y}`, y, body);
}

/** The sum of `count` tensors, in one dispatch. */
export function sumOfMany(count: number): string {
  const type = "tensor<?xf32>";
  const names = Array.from({ length: count }, (_, i) => `%x${i}`);
  const sums = names.slice(1).map((_, i) => `%s${i + 1} = arith.addf %s${i}, %e${i + 1} : f32`);
  const body = `(%s0: f32, ${names.slice(1).map((_, i) => `%e${i + 1}: f32`)}, %out: f32):
    ${sums.join("\n")}
    linalg.yield %s${count - 1} : f32`;
  const operands = `ins(${names} : ${names.map(() => type)}) outs(%x0 : ${type})`;
  const sum = generic(`i: ${names.map(() => "i;").join("")}i`, operands, body, type);
  return mainOf(names.map((name) => `${name}: ${type}`).join(), type, `%r = ${sum}`);
}

/** A tensor of seeded floats, as `runOnnx` takes it. */
export const floats = (shape: readonly number[], seed: number): string =>
  `float32[${shape}] ${weightsOf(
    shape.reduce((a, b) => a * b),
    seed,
  ).join(" ")}`;

const WIDTH = 32;

/** A product with weights of four bits, from `WIDTH` features to `columns`. */
function packed(name: string, input: string, columns: number): Pick<ModelSpec, "constants" | "nodes"> {
  const bytes = Array.from({ length: (columns * WIDTH) / 2 }, (_, i) => (i * 89 + name.length * 31) % 256);
  const scales = Array.from({ length: columns }, (_, i) => ((i % 5) + 1) / 64);
  return {
    constants: {
      [`${name}_w`]: `uint8[${columns},1,${WIDTH / 2}] ${bytes.join(" ")}`,
      [`${name}_s`]: `float32[${columns}] ${scales.join(" ")}`,
    },
    nodes: [
      [
        `${name} = com.microsoft.MatMulNBits(${input}, ${name}_w, ${name}_s)`,
        { K: WIDTH, N: columns, block_size: WIDTH },
      ],
    ],
  };
}

const PRODUCTS = [
  packed("qkv", "normed", 2 * WIDTH),
  packed("o", "heads", WIDTH),
  packed("gate", "renormed", WIDTH),
  packed("up", "renormed", WIDTH),
  packed("down", "gated", WIDTH),
];
const [qkv, o, gate, up, down] = PRODUCTS.map(({ nodes }) => nodes);

/** One layer of a decoder as Llama has them, with two heads of 16 that share their keys. */
export const DECODER_LAYER: ModelSpec = {
  inputs: {
    x: `float32[b,s,${WIDTH}]`,
    keys: "float32[b,1,p,16]",
    values: "float32[b,1,p,16]",
    lasts: "int32[b]",
    total: "int32[]",
  },
  constants: Object.assign(
    { gain: floats([WIDTH], 1), cos: floats([200, 8], 2), sin: floats([200, 8], 3) },
    ...PRODUCTS.map(({ constants }) => constants),
  ),
  nodes: [
    "normed = SimplifiedLayerNormalization(x, gain)",
    ...qkv,
    [
      "heads, allKeys, allValues = com.microsoft.GroupQueryAttention(qkv, , , keys, values, lasts, total, cos, sin)",
      { num_heads: 2, kv_num_heads: 1, do_rotary: 1 },
    ],
    ...o,
    "sum = Add(x, o)",
    "renormed = SimplifiedLayerNormalization(sum, gain)",
    ...gate,
    ...up,
    "gated = Mul(gate, up)",
    ...down,
    "y = Add(sum, down)",
  ],
  outputs: ["y", "allKeys", "allValues"],
};

/** Its sums use one operand again for each of a batch, as a product's do. */
export const NORM_AFTER_POSITIONS: ModelSpec = {
  inputs: { x: "float32[b,10,32]" },
  constants: { table: floats([10, 32], 1), scale: floats([32], 2) },
  nodes: ["sum = Add(x, table)", "y = LayerNormalization(sum, scale)"],
};
