// Programs of linalg on tensors, and what mlir-opt makes of them.
import { execFileSync } from "node:child_process";

const ID2 = "affine_map<(i, j) -> (i, j)>";
const generic = (maps, iterators) =>
  `linalg.generic {indexing_maps = [${maps}], iterator_types = [${iterators.map((each) => `"${each}"`)}]}`;

/**
 * `shapes` gives the arguments' shapes for the extents of the loops, and `extents` are those of the static form.
 * `body` gets the arguments' types, and computes %r, which has the type of the last. The op to tile is marked `root`.
 */
const SOURCES = [
  {
    name: "matmul",
    elements: ["i32", "f32"],
    shapes: (m, n, k) => [
      [m, k],
      [k, n],
      [m, n],
    ],
    extents: [19, 37, 70],
    tiles: [
      [8, 32, 64],
      [4, 8, 4],
    ],
    body: ([a, b, c]) => `%r = linalg.matmul {root} ins(%0, %1 : ${a}, ${b}) outs(%2 : ${c}) -> ${c}`,
  },
  {
    name: "batch-matmul",
    elements: ["i32"],
    shapes: (b, m, n, k) => [
      [b, m, k],
      [b, k, n],
      [b, m, n],
    ],
    extents: [3, 9, 17, 10],
    tiles: [[1, 4, 8, 4]],
    body: ([a, b, c]) => `%r = linalg.batch_matmul {root} ins(%0, %1 : ${a}, ${b}) outs(%2 : ${c}) -> ${c}`,
  },
  {
    name: "matvec",
    elements: ["f32"],
    shapes: (m, k) => [[m, k], [k], [m]],
    extents: [35, 131],
    tiles: [[16, 64]],
    body: ([a, b, c], element) => `%zero = arith.constant 0.0 : ${element}
      %init = linalg.fill ins(%zero : ${element}) outs(%2 : ${c}) -> ${c}
      %r = linalg.matvec {root} ins(%0, %1 : ${a}, ${b}) outs(%init : ${c}) -> ${c}`,
  },
  {
    name: "bias-relu",
    elements: ["f32"],
    shapes: (m, n) => [[m, n], [n], [m, n]],
    extents: [11, 45],
    tiles: [[4, 16]],
    body: ([a, b, c]) => `%zero = arith.constant 0.0 : f32
      %r = ${generic([ID2, "affine_map<(i, j) -> (j)>", ID2], ["parallel", "parallel"])} ins(%0, %1 : ${a}, ${b}) outs(%2 : ${c}) attrs = {root} {
      ^bb0(%x: f32, %y: f32, %out: f32):
        %sum = arith.addf %x, %y : f32
        %max = arith.maximumf %sum, %zero : f32
        linalg.yield %max : f32
      } -> ${c}`,
  },
  {
    name: "row-max",
    elements: ["i32"],
    shapes: (m, n) => [[m, n], [m]],
    extents: [10, 300],
    tiles: [[4, 128]],
    body: ([
      a,
      c,
    ]) => `%r = ${generic([ID2, "affine_map<(i, j) -> (i)>"], ["parallel", "reduction"])} ins(%0 : ${a}) outs(%1 : ${c}) attrs = {root} {
      ^bb0(%x: i32, %out: i32):
        %max = arith.maxsi %x, %out : i32
        linalg.yield %max : i32
      } -> ${c}`,
  },
  {
    name: "transpose",
    elements: ["i16"],
    shapes: (m, n) => [
      [n, m],
      [m, n],
    ],
    extents: [20, 35],
    tiles: [[8, 16]],
    body: ([a, c]) => `%r = linalg.transpose ins(%0 : ${a}) outs(%1 : ${c}) permutation = [1, 0] {root}`,
  },
  {
    name: "iota-add",
    elements: ["i64"],
    shapes: (n) => [[n], [n]],
    extents: [600],
    tiles: [[256]],
    body: ([
      a,
      c,
    ]) => `%r = ${generic(Array(2).fill("affine_map<(i) -> (i)>"), ["parallel"])} ins(%0 : ${a}) outs(%1 : ${c}) attrs = {root} {
      ^bb0(%x: i64, %out: i64):
        %i = linalg.index 0 : index
        %wide = arith.index_cast %i : index to i64
        %sum = arith.addi %x, %wide : i64
        linalg.yield %sum : i64
      } -> ${c}`,
  },
  {
    name: "convolution",
    elements: ["f32"],
    shapes: (h, w, kh, kw) => [
      [h + kh - 1, w + kw - 1],
      [kh, kw],
      [h, w],
    ],
    extents: [9, 21, 3, 5],
    tiles: [[4, 8, 2, 3]],
    isVectorizable: false,
    body: ([a, b, c]) => `%r = linalg.conv_2d {root} ins(%0, %1 : ${a}, ${b}) outs(%2 : ${c}) -> ${c}`,
  },
];

const OP = "!transform.any_op";
const tile = (sizes) =>
  `%tiled, %loops:${sizes.length} = transform.structured.tile_using_for %op tile_sizes [${sizes}] : (${OP}) -> (${Array(sizes.length + 1).fill(OP)})`;
const vectorize = (sizes) => `${tile(sizes)}\n transform.structured.vectorize %tiled vector_sizes [${sizes}] : ${OP}`;
const BUFFERIZE = "--one-shot-bufferize=bufferize-function-boundaries";
const CLEAN = ["--canonicalize", "--cse"];

const LOWERINGS = [
  { name: "tiled", script: tile, passes: CLEAN },
  { name: "vectorized", script: vectorize, passes: CLEAN },
  { name: "bufferized", script: tile, passes: [...CLEAN, BUFFERIZE, ...CLEAN] },
  {
    name: "vectorized and bufferized",
    script: vectorize,
    passes: [
      ...CLEAN,
      `${BUFFERIZE} function-boundary-type-conversion=identity-layout-map`,
      ...CLEAN,
      "--drop-equivalent-buffer-results",
    ],
  },
  {
    name: "loops",
    script: tile,
    passes: [
      ...CLEAN,
      BUFFERIZE,
      "--buffer-results-to-out-params=modify-public-functions",
      "--convert-linalg-to-loops",
      "--lower-affine",
      ...CLEAN,
    ],
    isStaticOnly: true,
  },
];

function lower(source, { script, passes }, sizes) {
  const input = `module attributes {transform.with_named_sequence} {\n${source}
    transform.named_sequence @__transform_main(%root: ${OP} {transform.readonly}) {
      %op = transform.structured.match attributes {root} in %root : (${OP}) -> ${OP}
      ${script(sizes)}
      transform.yield
    }
  }`;
  const output = execFileSync("mlir-opt-22", ["--transform-interpreter", ...passes], { input, encoding: "utf8" });
  return output
    .replace(/^ {2}transform\.named_sequence.*?^ {2}\}\n/ms, "")
    .replace(" attributes {transform.with_named_sequence}", "");
}

function* formsOf({ name, elements, shapes, extents, tiles, body, isVectorizable = true }) {
  for (const element of elements)
    for (const isDynamic of [true, false]) {
      const types = shapes(...extents).map(
        (shape) => `tensor<${shape.map((size) => `${isDynamic ? "?" : size}x`).join("")}${element}>`,
      );
      const source = `func.func @f(${types.map((type, i) => `%${i}: ${type}`).join(", ")}) -> ${types.at(-1)} {
        ${body(types, element)}
        return %r : ${types.at(-1)}\n}`;
      for (const lowering of LOWERINGS) {
        const isVectorized = lowering.script === vectorize;
        if ((isDynamic && lowering.isStaticOnly) || (isVectorized && !isVectorizable)) continue;
        const sizes = isVectorized ? tiles.at(-1) : tiles[0];
        const label = `${isDynamic ? "dynamic" : "static"} ${element} ${name}, ${lowering.name}`;
        yield {
          name: label,
          source,
          text: lower(source, lowering, sizes),
          shapes,
          sizes,
          extents: isDynamic ? undefined : extents,
        };
      }
    }
}

/** Each has its `source`, the lowered `text`, the tile `sizes`, and the `extents` of its loops if they are static. */
export const loweredPrograms = () => SOURCES.flatMap((each) => [...formsOf(each)]);
