import {
  type Attribute,
  arrayOf,
  attributeKind,
  boolAttr,
  DenseElementsAttr,
  i64,
  i64ArrayAttr,
  optionalAttr,
  range,
  TensorType,
} from "../kit.ts";
import { type Dimensions, fieldsAttribute, hintAttribute, keywordAttribute } from "./attribute-forms.ts";

// The cases are in the order of their numbers in portable bytecode.
export const DIRECTIONS = ["EQ", "NE", "GE", "GT", "LE", "LT"] as const;
export const COMPARISON_TYPES = ["NOTYPE", "FLOAT", "TOTALORDER", "SIGNED", "UNSIGNED"] as const;
export const PRECISIONS = ["DEFAULT", "HIGH", "HIGHEST"] as const;
export type Direction = (typeof DIRECTIONS)[number];

export const comparisonDirection = keywordAttribute("stablehlo.comparison_direction", DIRECTIONS);
export const comparisonType = keywordAttribute("stablehlo.comparison_type", COMPARISON_TYPES);
export const precision = keywordAttribute("stablehlo.precision", PRECISIONS);
export const fftType = keywordAttribute("stablehlo.fft_type", ["FFT", "IFFT", "RFFT", "IRFFT"]);
export const rngAlgorithm = keywordAttribute("stablehlo.rng_algorithm", ["DEFAULT", "THREE_FRY", "PHILOX"]);
export const rngDistribution = keywordAttribute("stablehlo.rng_distribution", ["UNIFORM", "NORMAL"]);
export const transposition = keywordAttribute("stablehlo.transpose", [
  "TRANSPOSE_INVALID",
  "NO_TRANSPOSE",
  "TRANSPOSE",
  "ADJOINT",
]);

export const NONE: Dimensions = [];

export const dotDimensions = fieldsAttribute("stablehlo.dot", {
  lhs_batching_dimensions: NONE,
  rhs_batching_dimensions: NONE,
  lhs_contracting_dimensions: NONE,
  rhs_contracting_dimensions: NONE,
});
export type DotDimensions = typeof dotDimensions.empty;

export const gatherDimensions = fieldsAttribute("stablehlo.gather", {
  offset_dims: NONE,
  collapsed_slice_dims: NONE,
  operand_batching_dims: NONE,
  start_indices_batching_dims: NONE,
  start_index_map: NONE,
  index_vector_dim: 0 as number,
});
export type GatherDimensions = typeof gatherDimensions.empty;

export const scatterDimensions = fieldsAttribute("stablehlo.scatter", {
  update_window_dims: NONE,
  inserted_window_dims: NONE,
  input_batching_dims: NONE,
  scatter_indices_batching_dims: NONE,
  scatter_dims_to_operand_dims: NONE,
  index_vector_dim: 0 as number,
});

/** A scatter writes to the places that a gather with these dimensions would read. */
export function asGatherDimensions(scatter: typeof scatterDimensions.empty): GatherDimensions {
  return {
    offset_dims: scatter.update_window_dims,
    collapsed_slice_dims: scatter.inserted_window_dims,
    operand_batching_dims: scatter.input_batching_dims,
    start_indices_batching_dims: scatter.scatter_indices_batching_dims,
    start_index_map: scatter.scatter_dims_to_operand_dims,
    index_vector_dim: scatter.index_vector_dim,
  };
}

export const bounds = hintAttribute("stablehlo.bounds");
export const channelHandle = hintAttribute("stablehlo.channel_handle");
export const dotAlgorithm = hintAttribute("stablehlo.dot_algorithm");
export const outputOperandAlias = hintAttribute("stablehlo.output_operand_alias");
export const resultAccuracy = hintAttribute("stablehlo.result_accuracy");
export const typeExtensions = hintAttribute("stablehlo.type_extensions");

export const ALGORITHM_FIELDS = [
  "lhs_precision_type",
  "rhs_precision_type",
  "accumulation_type",
  "lhs_component_count",
  "rhs_component_count",
  "num_primitive_operations",
  "allow_imprecise_accumulation",
];

/** The algorithm whose fields are spelled as `values`. */
export const algorithmOf = (values: readonly string[]): Attribute =>
  dotAlgorithm.write(`<${values.map((value, i) => `${ALGORITHM_FIELDS[i]} = ${value}`).join(", ")}>`);

export type Padding = readonly (readonly [low: number, high: number])[];

/** An amount before and after each dimension, as a tensor of two columns. */
export const paddingAttr = attributeKind<DenseElementsAttr, Padding>(DenseElementsAttr, "tensor of Nx2 i64 values", {
  test: ({ type }) => type.element === i64 && type.rank === 2 && type.shape[1] === 2,
  read(pairs) {
    const at = (position: number): number => Number(pairs.part(pairs.isSplat ? 0 : position).value);
    return range(pairs.type.shape[0]).map((dim) => [at(2 * dim), at(2 * dim + 1)]);
  },
  write: (pairs) => DenseElementsAttr.get(TensorType.get([pairs.length, 2], i64), pairs.flat().map(BigInt)),
});

export const precisions = arrayOf(precision, "array of precisions");
export const optionalFlag = optionalAttr(boolAttr);
export const optionalIntegers = optionalAttr(i64ArrayAttr);
