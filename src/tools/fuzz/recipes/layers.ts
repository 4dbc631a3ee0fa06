import * as arith from "../../../dialects/arith/ops.ts";
import {
  AffineDim,
  AffineMap,
  type AnyOpDef,
  bf16,
  FloatType,
  f16,
  f32,
  f64,
  type IntegerType,
  i8,
  i16,
  i32,
  type NumberType,
  rankedTensor,
  ShapedData,
  TensorType,
  type Value,
} from "../../../dialects/kit.ts";
import type { IteratorType } from "../../../dialects/linalg/attributes.ts";
import * as linalg from "../../../dialects/linalg/ops.ts";
import * as tensor from "../../../dialects/tensor/ops.ts";
import type { Ranked } from "../../../dialects/tensor/types.ts";
import { giveUp } from "../draft.ts";
import { i4 } from "../palette.ts";
import type { Move, Writer } from "../writer.ts";
import { build } from "./recipe.ts";
import { emptyTensor, tensorWith } from "./tensor.ts";

// The layers of real models, at sizes that reach the kernels which small programs never get.

const FLOATS = [f32, f32, f32, f32, f32, f16, bf16, f64];

const weightsOf = (w: Writer, shape: readonly number[], element: NumberType): Value =>
  w.constant(TensorType.get(shape, element), w.palette.numbers(element, shape));

/** Builds a named op that adds to zeros, or at times to other numbers. Its inputs are then out of scope. */
function accumulate(
  w: Writer,
  def: AnyOpDef,
  inputs: readonly Value[],
  shape: readonly number[],
  element: NumberType,
  fields: object = {},
): Value {
  const init = w.random.chance(0.2)
    ? tensorWith(w, shape, element)
    : linalg.fill(w.b, arith.constant(w.b, element, 0), emptyTensor(w, shape, element));
  build(w, def, { ...fields, inputs, outputs: [init] });
  w.forget(inputs);
  return w.latest;
}

/** Uniform, or only the two ends of the type's range, which is where a sum would saturate. */
function levelsOf(w: Writer, shape: readonly number[], narrow: IntegerType): Value {
  const { random } = w;
  const ends = [arith.lowestSigned(narrow.width), arith.highestSigned(narrow.width), -1n, 0n];
  const isExtreme = random.chance(0.3);
  const draw = (): bigint => (isExtreme ? random.pick(ends) : BigInt.asIntN(narrow.width, random.bits(narrow.width)));
  return w.constant(TensorType.get(shape, narrow), ShapedData.generate(shape, draw));
}

/** (levels - zero) * scale, with a zero point and a scale for each index along `dims`. */
function dequantized(
  w: Writer,
  levels: Value,
  dims: readonly number[],
  element: FloatType,
  toFloat: AnyOpDef = w.random.pick([arith.SIToFP, arith.UIToFP]),
  hasZeroPoint = w.random.chance(0.7),
): Ranked {
  const { shape, element: narrow } = levels.as(rankedTensor).type;
  const groups = dims.map((dim) => shape[dim]);
  const inputs = [levels, levelsOf(w, groups, narrow as IntegerType), weightsOf(w, groups, element)];
  const all = AffineMap.identity(shape.length);
  const byGroup = AffineMap.projection(shape.length, dims);
  const inits = [tensor.empty(w.b, shape, element)];
  const [result] = linalg.generic(w.b, { inputs, inits, indexingMaps: [all, byGroup, byGroup, all] }, (b, args) => {
    const apply = (def: AnyOpDef, fields: object): Value => b.insert(def.instantiate(fields, b.location)).result;
    const widened = (value: Value): Value => apply(toFloat, { in: value, out: element });
    const [quantized, zeroPoint, scale] = args;
    const value = widened(quantized);
    const lhs = hasZeroPoint ? apply(arith.SubF, { lhs: value, rhs: widened(zeroPoint) }) : value;
    return apply(arith.MulF, { lhs, rhs: scale });
  });
  w.forget([...inputs, ...inits, result]);
  return result.as(rankedTensor);
}

/** With a scale for each column, or for each group of rows in it. */
function quantizedWeights(w: Writer, depth: number, columns: number, element: FloatType): Value {
  const groupSize = w.random.pick([depth, 16, 32].filter((size) => depth % size === 0));
  const levels = levelsOf(w, [depth / groupSize, groupSize, columns], w.random.pick([i8, i4]));
  return tensor.collapseShape(w.b, dequantized(w, levels, [0, 2], element), [[0, 1], [2]]);
}

/** With one scale. */
const quantizedInput = (w: Writer, shape: readonly number[], element: FloatType): Value =>
  dequantized(w, tensorWith(w, shape, w.random.pick([i8, i8, i16])), [], element);

/** Signed bytes times unsigned weights of four bits, which have a scale for each block. */
function nibbleProduct(w: Writer, rows: number, columns: number): void {
  const [blocks, blockSize] = [w.random.between(1, 2), w.random.pick([16, 32, 64])];
  const input = dequantized(w, tensorWith(w, [rows, blocks * blockSize], i8), [], f32, arith.SIToFP, false);
  const inBlocks = dequantized(w, levelsOf(w, [blocks, blockSize, columns], i4), [0, 2], f32, arith.UIToFP);
  accumulate(w, linalg.Matmul, [input, tensor.collapseShape(w.b, inBlocks, [[0, 1], [2]])], [rows, columns], f32);
}

/** x times constant weights, which may be transposed, quantized or integers. */
function dense(w: Writer, rows: number, depth: number, columns: number): void {
  const { random } = w;
  const form = random.pick(["plain", "plain", "transposed", "quantized", "quantized", "both", "both", "integer"]);
  const float = random.pick(FLOATS);
  const element = form === "integer" ? i8 : float;
  const input = form === "both" ? quantizedInput(w, [rows, depth], float) : tensorWith(w, [rows, depth], element);
  const weights =
    form === "quantized" || form === "both"
      ? quantizedWeights(w, depth, columns, float)
      : weightsOf(w, form === "transposed" ? [columns, depth] : [depth, columns], element);
  const [row, column, step] = [0, 1, 2].map(AffineDim.get);
  const indexing_maps = [[row, step], form === "transposed" ? [column, step] : [step, column], [row, column]].map(
    (results) => AffineMap.get(3, 0, results),
  );
  accumulate(w, linalg.Matmul, [input, weights], [rows, columns], form === "integer" ? i32 : float, { indexing_maps });
}

/** With rows on both sides of the edges of tiles and blocks. */
export const denseLayer: Move = {
  def: linalg.Matmul,
  write(w: Writer): void {
    const rows = w.random.pick([1, 1, 1, 2, 3, 6, 13, 37, 65, 130]);
    const depth = w.random.pick(rows > 20 ? [5, 16, 32] : [16, 33, 64, 96]);
    const columns = w.random.pick([7, 8, 17, 33, 48]);
    if (rows < 20 && w.random.chance(0.15)) nibbleProduct(w, rows, columns);
    else dense(w, rows, depth, columns);
  },
};

/** With more weights than a cache is taken to hold. */
export const largeDenseLayer: Move = {
  def: linalg.Matmul,
  write(w: Writer): void {
    const depth = w.random.pick([64, 256, 272, 1040]);
    dense(w, w.random.pick([1, 4, 4, 5, 7]), depth, Math.ceil(2 ** 16 / depth) + w.random.below(9));
  },
};

/** softmax(q k) v, for several heads */
export const attention: Move = {
  def: linalg.BatchMatmul,
  write(w: Writer): void {
    const { random } = w;
    const element = random.pick(FLOATS);
    const heads = random.between(1, 3);
    const rows = random.pick([1, 3, 9, 66]);
    const keys = random.pick([1, 5, 17, 33]);
    const width = random.pick(rows > 20 ? [4, 9] : [4, 9, 19, 32]);
    const queries = tensorWith(w, [heads, rows, width], element);
    const isTransposed = random.chance(0.5);
    const operands = [queries, tensorWith(w, isTransposed ? [heads, keys, width] : [heads, width, keys], element)];
    const indexing_maps = [[0, 1, 3], isTransposed ? [0, 2, 3] : [0, 3, 2], [0, 1, 2]].map((dims) =>
      AffineMap.projection(4, dims),
    );
    const scores = accumulate(w, linalg.BatchMatmul, operands, [heads, rows, keys], element, { indexing_maps });
    build(w, linalg.Softmax, { input: scores, output: scores, dimension: 2, result: [scores.type] });
    const weighted = [w.latest, tensorWith(w, [heads, keys, width], element)];
    accumulate(w, linalg.BatchMatmul, weighted, [heads, rows, width], element);
  },
};

/** With enough channels that the window goes over them in stretches. */
export const convolution: Move = {
  def: linalg.Matmul,
  write(w: Writer): void {
    const { random } = w;
    const element = random.pick(FLOATS);
    const channels = random.pick([3, 32, 64]);
    const filters = random.pick(channels > 32 ? [4, 9] : [4, 9, 17]);
    const window = random.pick([1, 2, 3]);
    const size = random.between(1, 4);
    const extent = size + window - 1;
    const [name, image, filter, output] = random.pick([
      ["nchw_fchw", [1, channels, extent, extent], [filters, channels, window, window], [1, filters, size, size]],
      ["nhwc_hwcf", [1, extent, extent, channels], [window, window, channels, filters], [1, size, size, filters]],
    ] as const);
    const def = w.context.op(`linalg.conv_2d_${name}`) ?? giveUp();
    const operands = random.chance(0.4)
      ? [quantizedInput(w, image, element), dequantized(w, levelsOf(w, filter, i8), [filter.indexOf(filters)], element)]
      : [tensorWith(w, image, element), weightsOf(w, filter, element)];
    accumulate(w, def, operands, output, element);
  },
};

/** Long enough to be summed in blocks, or by several threads. */
export const longSum: Move = {
  def: linalg.Reduce,
  write(w: Writer): void {
    const { random } = w;
    const element = random.pick([f32, f32, f64, i32, i8]);
    const length = random.pick([257, 1025, 4100, 20_001]);
    const others = random.between(1, 3);
    const dimension = random.below(2);
    const input = tensorWith(w, [others].toSpliced(dimension, 0, length), element);
    const inits = [tensorWith(w, [others], element)];
    const indexingMaps = [AffineMap.identity(2), AffineMap.projection(2, [1 - dimension])];
    const iteratorTypes = (["parallel"] as IteratorType[]).toSpliced(dimension, 0, "reduction");
    const add: AnyOpDef = element instanceof FloatType ? arith.AddF : arith.AddI;
    linalg.generic(
      w.b,
      { inputs: [input], inits, indexingMaps, iteratorTypes },
      (b, [lhs, rhs]) => b.insert(add.instantiate({ lhs, rhs }, b.location)).result,
    );
  },
};
