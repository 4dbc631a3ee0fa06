// Normalization, linear algebra, Fourier transforms and random numbers.
import {
  attributeKind,
  boolAttr,
  ComplexType,
  compatibleShapes,
  DYNAMIC,
  defineOp,
  FloatAttr,
  f32,
  i64ArrayAttr,
  i64Attr,
  type TensorType,
  type Value,
  writes,
} from "../kit.ts";
import { fftType, optionalFlag, rngAlgorithm, rngDistribution, transposition } from "./attributes.ts";
import {
  type Complaint,
  checkDimensions,
  checkLengths,
  checkResult,
  checkSameElements,
  checkSameShapes,
  checkShape,
  checkTypes,
} from "./checks.ts";
import { oneResult } from "./shape-ops.ts";
import { FUNCTIONAL, sameTypeSyntax } from "./syntax.ts";
import {
  floatTensor,
  hloTensor,
  inexactTensor,
  integerTensor,
  realTypeOf,
  scalarTensor,
  sizesTensor,
} from "./types.ts";

type Tensor = Value<TensorType>;

const epsilon = attributeKind<FloatAttr, number>(FloatAttr, "32-bit float attribute", {
  test: ({ type }) => type === f32,
  read: ({ value }) => value,
  write: (value) => FloatAttr.get(f32, value),
});
const normalizing = { attributes: { epsilon, feature_index: i64Attr }, traits: ["pure"] } as const;

/** `whole` have one shape, and each of `perFeature` has an element for each feature. */
function checkFeatures(axis: number, whole: readonly Tensor[], perFeature: readonly Tensor[]): Complaint {
  const { rank, shape } = whole[0].type;
  return (
    checkDimensions("feature_index", [axis], rank) ||
    checkSameElements("all operands and results", [...whole, ...perFeature]) ||
    checkSameShapes("inputs and outputs", whole) ||
    (perFeature.map((each) => checkShape("statistics", each, [shape[axis]])).find(Boolean) ?? false)
  );
}

export const BatchNormInference = defineOp("stablehlo.batch_norm_inference", {
  summary: "Normalizes each feature by a given mean and variance",
  ...normalizing,
  operands: { operand: floatTensor, scale: floatTensor, offset: floatTensor, mean: floatTensor, variance: floatTensor },
  results: { result: floatTensor },
  verify: ({ feature_index, operand, scale, offset, mean, variance, result }) =>
    checkFeatures(feature_index, [operand, result], [scale, offset, mean, variance]),
});

export const BatchNormTraining = defineOp("stablehlo.batch_norm_training", {
  summary: "Normalizes each feature by its own mean and variance, and gives those too",
  ...normalizing,
  operands: { operand: floatTensor, scale: floatTensor, offset: floatTensor },
  results: { output: floatTensor, batch_mean: floatTensor, batch_var: floatTensor },
  resultNames: () => ["output", "batch_mean", "batch_var"],
  verify: ({ feature_index, operand, scale, offset, output, batch_mean, batch_var }) =>
    checkFeatures(feature_index, [operand, output], [scale, offset, batch_mean, batch_var]),
});

export const BatchNormGrad = defineOp("stablehlo.batch_norm_grad", {
  summary: "The gradients of `batch_norm_training`",
  ...normalizing,
  operands: {
    operand: floatTensor,
    scale: floatTensor,
    mean: floatTensor,
    variance: floatTensor,
    grad_output: floatTensor,
  },
  results: { grad_operand: floatTensor, grad_scale: floatTensor, grad_offset: floatTensor },
  resultNames: () => ["grad_operand", "grad_scale", "grad_offset"],
  verify: ({ feature_index, operand, scale, mean, variance, grad_output, grad_operand, grad_scale, grad_offset }) =>
    checkFeatures(
      feature_index,
      [operand, grad_output, grad_operand],
      [scale, mean, variance, grad_scale, grad_offset],
    ),
});

const checkSquare = ({ type: { rank, shape } }: Tensor): Complaint =>
  (rank < 2 || !compatibleShapes([shape[rank - 2]], [shape[rank - 1]])) &&
  "expects square matrices in the last two dimensions";

export const Cholesky = defineOp("stablehlo.cholesky", {
  summary: "The triangular factor of each positive definite matrix",
  ...oneResult,
  operands: { a: inexactTensor },
  attributes: { lower: optionalFlag },
  ...sameTypeSyntax(["a"], "(`,` `lower` `=` $lower^)?"),
  verify: ({ op, a }) => checkSquare(a) || checkResult(op, a.type.shape),
});

export const TriangularSolve = defineOp("stablehlo.triangular_solve", {
  summary: "Solves op(a) x = b, or x op(a) = b, for triangular matrices a",
  ...oneResult,
  operands: { a: inexactTensor, b: inexactTensor },
  attributes: { left_side: boolAttr, lower: boolAttr, unit_diagonal: boolAttr, transpose_a: transposition },
  verify: ({ op, a, b, left_side, transpose_a }) =>
    checkSquare(a) ||
    (transpose_a === "TRANSPOSE_INVALID" && "has an invalid transposition") ||
    checkSameElements("a and b", [a, b]) ||
    checkShape("b", b, a.type.shape.with(left_side ? -1 : -2, DYNAMIC)) ||
    checkResult(op, b.type.shape),
});

export const Fft = defineOp("stablehlo.fft", {
  summary: "The discrete Fourier transform of the last dimensions, or its inverse",
  ...oneResult,
  operands: { operand: inexactTensor },
  attributes: { fft_type: fftType, fft_length: i64ArrayAttr },
  format: `$operand \`,\` \`type\` \`=\` $fft_type \`,\` \`length\` \`=\` $fft_length ${FUNCTIONAL}`,
  verify({ op, operand, fft_type, fft_length }) {
    const { rank, shape, element } = operand.type;
    if (fft_length.length < 1 || fft_length.length > Math.min(rank, 3))
      return "transforms 1 to 3 of its operand's dimensions";
    if (element instanceof ComplexType === (fft_type === "RFFT"))
      return `expects ${fft_type === "RFFT" ? "real" : "complex"} elements for ${fft_type}`;
    if (fft_type === "FFT" || fft_type === "IFFT") return checkResult(op, shape);
    const signal = [...shape.slice(0, -fft_length.length), ...fft_length];
    const spectrum = signal.with(-1, signal[rank - 1] === 0 ? 0 : Math.floor(signal[rank - 1] / 2) + 1);
    return fft_type === "RFFT"
      ? checkShape("an operand", operand, signal) || checkResult(op, spectrum, ComplexType.get(element))
      : checkShape("an operand", operand, spectrum) || checkResult(op, signal, realTypeOf(element));
  },
});

export const Rng = defineOp("stablehlo.rng", {
  summary: "Random numbers that differ from call to call: uniform in [a, b), or normal with mean a and deviation b",
  operands: { a: scalarTensor, b: scalarTensor, shape: sizesTensor },
  attributes: { rng_distribution: rngDistribution },
  results: { result: hloTensor },
  effects: () => [writes()],
  format: `$a \`,\` $b \`,\` $shape \`,\` \`distribution\` \`=\` $rng_distribution ${FUNCTIONAL}`,
  verify: ({ a, b, shape, result }) =>
    checkSameElements("a, b and the result", [a, b, result]) || checkLengths({ shape }, result.type.rank),
});

export const RngBitGenerator = defineOp("stablehlo.rng_bit_generator", {
  summary: "Random bits from a key and a counter, and the state after them",
  operands: { initial_state: integerTensor },
  attributes: { rng_algorithm: rngAlgorithm },
  results: { output_state: integerTensor, output: hloTensor },
  traits: ["pure"],
  resultNames: () => ["output_state", "output"],
  format: `$initial_state \`,\` \`algorithm\` \`=\` $rng_algorithm ${FUNCTIONAL}`,
  verify: ({ initial_state, output_state }) => checkTypes("an output state", [output_state.type], [initial_state.type]),
});
