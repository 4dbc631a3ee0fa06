import { FLOAT32, INT32, UINT8 } from "../../../builder/element-types.ts";
import { choose } from "../../../builder/loops.ts";
import type { Indices } from "../../../builder/nest.ts";
import { roundedInBlocks } from "../../../builder/ops/rounding.ts";
import type { ScalarExpr } from "../../../builder/scalar.ts";
import type { TensorExpr, TensorProgram } from "../../../builder/tensor.ts";
import { grouped, requireShape, reshape, transpose } from "../../../builder/views.ts";
import * as arith from "../../../dialects/arith/ops.ts";
import type { Node, Operators } from "../node.ts";
import { constantOf } from "./constants.ts";
import { matmul } from "./matmul.ts";
import { widened } from "./quantization.ts";

// ONNX Runtime's weights of a few bits, with a scale for each block of them.

/** Field `position` of `bits` bits along the last dimension of `bytes`, counted from the lowest bits. */
function fieldOf(bytes: TensorExpr, outer: Indices, position: ScalarExpr, bits: number): ScalarExpr {
  const perByte = 8 / bits;
  const byte = bytes.at([...outer, position.div(perByte)]).to(INT32);
  return byte.apply(arith.ShRUI, position.rem(perByte).mul(bits).to(INT32)).and((1 << bits) - 1);
}

const bitsOf = (node: Node): number => node.intChoice("bits", [4, 2, 8]);

/** The `accuracy_level` that lets activations be rounded to 8 bits, with a scale for each block. */
const INTEGER_ACCURACY = 4;
/** The weights are read from their packed bytes, inside the product. */
function packedProduct(node: Node, input: TensorExpr): TensorExpr {
  const { program: g } = input;
  const [depth, columns, blockSize] = ["K", "N", "block_size"].map((name) => node.int(name));
  const bits = bitsOf(node);
  const byColumn = (x: TensorExpr): TensorExpr => reshape(x, [columns, x.count.div(columns)]);
  const bytes = byColumn(node.input(1));
  const scales = reshape(node.stored(2) ?? node.input(2), [columns, Math.ceil(depth / blockSize)]);
  const zeroPoints = node.optional(3) && byColumn(node.input(3));
  const groupIndices = node.optional(4);
  const zeroAt = (n: ScalarExpr, block: ScalarExpr): ScalarExpr => {
    if (!zeroPoints) return g.number(1 << (bits - 1), INT32);
    return zeroPoints.type === UINT8 ? fieldOf(zeroPoints, [n], block, bits) : zeroPoints.at([n, block]).widened();
  };
  const outer = input.shape.slice(0, -1);
  const isWhole = depth % blockSize === 0 && !groupIndices;
  const takesIntegers = isWhole && (!zeroPoints || zeroPoints.type === UINT8);
  const mayRound = node.int("accuracy_level", 0) === INTEGER_ACCURACY || node.quantizesActivations;
  // On a GPU, the kernels that round would cost more than they save.
  const isRounded = mayRound && takesIntegers && !node.isForGpu;
  const a = isRounded ? roundedInBlocks(node.stored(0) ?? input, blockSize) : input;
  // The flag lets each block be summed in integers before it is scaled.
  const flags = isRounded ? { fastmath: ["reassoc"] } : {};
  return g.sum([...outer, columns], isWhole ? [depth / blockSize, blockSize] : [1, depth], (i, [part, offset]) => {
    const n = i[outer.length];
    const k = part.mul(blockSize).add(offset);
    const block = groupIndices ? g.int(groupIndices.at([k])) : k.div(blockSize);
    const zero = zeroAt(n, block);
    const scale = scales.at([n, block]).widened();
    const weight = fieldOf(bytes, [n], k, bits).to(zero.type).sub(zero).to(scale.type).mul(scale);
    return a.at(i.with(-1, k)).widened().applyAs(weight.type, arith.MulF, [weight], flags);
  });
}

function matMulNBits(node: Node, g: TensorProgram): TensorExpr {
  const [a, packed] = node.inputs(2);
  const outer = a.shape.slice(0, -1);
  requireShape(a, [...outer, node.int("K")]);
  // Empty weights stand for a projection that is left out.
  const omitted = (): TensorExpr[] => [g.filled([...outer, node.int("N")], g.number(0, a.type).widened())];
  const [sums] = choose(g, packed.count.eq(0), omitted, () => [packedProduct(node, a)]);
  const bias = node.optional(5);
  return (bias ? g.map([sums, bias], (sum, term) => sum.add(term.widened())) : sums).to(a.type);
}

function gatherBlockQuantized(node: Node, g: TensorProgram): TensorExpr {
  const [[data, indices, scales], zeroPoints] = [node.inputs(3), node.optional(3)];
  const [axis, blocked] = [data.axis(node.int("gather_axis", 0)), data.axis(node.int("quantize_axis", 1))];
  const [bits, isPacked, last] = [bitsOf(node), data.type === UINT8, data.rank - 1];
  const read = (x: TensorExpr, at: Indices): ScalarExpr =>
    isPacked ? fieldOf(x, at.slice(0, -1), at[last], bits) : widened(x.at(at));
  const shape = isPacked ? data.shape.with(last, data.shape[last].mul(8 / bits)) : data.shape;
  return g.compute(shape.toSpliced(axis, 1, ...indices.shape), (i) => {
    const at = i.toSpliced(axis, indices.rank, indices.at(i.slice(axis, axis + indices.rank)).wrapped(shape[axis]));
    const block = at.with(blocked, at[blocked].div(node.int("block_size", 128)));
    const level = read(data, at).sub(zeroPoints ? read(zeroPoints, block) : isPacked ? 1 << (bits - 1) : 0);
    return level.to(FLOAT32).mul(scales.at(block).to(FLOAT32)).to(scales.type);
  });
}

const FP4_MAGNITUDES = [0, 1 / 192, 2 / 3, 1, 1 / 3, 1 / 2, 1 / 6, 1 / 4];

/** What each code stands for in the two formats of bitsandbytes: FP4, and NF4, the quantiles of a normal distribution. */
// biome-ignore format: a table
const BNB4_LEVELS = [
  [...FP4_MAGNITUDES, ...FP4_MAGNITUDES.map((magnitude) => -magnitude)],
  [
    -1, -0.6961928009986877, -0.5250730514526367, -0.39491748809814453, -0.28444138169288635, -0.18477343022823334,
    -0.09105003625154495, 0, 0.07958029955625534, 0.16093020141124725, 0.24611230194568634, 0.33791524171829224,
    0.44070982933044434, 0.5626170039176941, 0.7229568362236023, 1,
  ],
];

/** The blocks run on from one row of [N, K] to the next, and a byte's first code is its high half. */
function matMulBnb4(node: Node, g: TensorProgram): TensorExpr {
  const [a, bytes, scales] = node.inputs(3).map((x, i) => (i === 0 ? x : grouped(x)));
  const [depth, columns, blockSize] = ["K", "N", "block_size"].map((name) => node.int(name));
  const levels = constantOf(g, BNB4_LEVELS[node.intChoice("quant_type", [0, 1])], FLOAT32, true);
  const weights = g.compute([columns, depth], ([n, k]) => {
    const position = n.mul(depth).add(k);
    const code = fieldOf(bytes, [], position.xor(1), 4);
    return levels.at([code]).mul(scales.at([position.div(blockSize)]).to(FLOAT32));
  });
  return matmul(a, node.flag("transB", true) ? transpose(weights, [1, 0]) : weights).to(a.type);
}

export const BLOCK_WEIGHTS: Operators = {
  "com.microsoft.MatMulNBits": matMulNBits,
  "com.microsoft.MatMulBnb4": matMulBnb4,
  "com.microsoft.GatherBlockQuantized": gatherBlockQuantized,
};
