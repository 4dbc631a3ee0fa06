import {
  compatibleShapes,
  confined,
  DYNAMIC,
  defineOp,
  i1ArrayAttr,
  i64Attr,
  invertPermutation,
  optionalAttr,
  stringAttr,
  type TensorType,
  type ViewOf,
} from "../kit.ts";
import {
  type DotDimensions as DotNumbers,
  dotAlgorithm,
  dotDimensions,
  optionalIntegers,
  paddingAttr,
  precisions,
} from "./attributes.ts";
import {
  type Complaint,
  checkCounts,
  checkDimensions,
  checkShape,
  checkWindow,
  otherDimensions,
  type Shape,
  sizeFrom,
  sizesAt,
  windowCounts,
} from "./checks.ts";
import { convolutionDimensions } from "./convolution-dimensions.ts";
import { Accuracy, DotDimensions, Layouts, Precision, Window } from "./product-syntax.ts";
import { oneResult } from "./shape-ops.ts";
import { FUNCTIONAL } from "./syntax.ts";
import { hloTensor, indicesTensor } from "./types.ts";

const product = { operands: { lhs: hloTensor, rhs: hloTensor }, ...oneResult };
const precision_config = optionalAttr(precisions);

export function checkDotDimensions(lhs: TensorType, rhs: TensorType, numbers: DotNumbers): Complaint {
  const left = [...numbers.lhs_batching_dimensions, ...numbers.lhs_contracting_dimensions];
  const right = [...numbers.rhs_batching_dimensions, ...numbers.rhs_contracting_dimensions];
  return (
    checkCounts({ rhs_batching_dimensions: numbers.rhs_batching_dimensions }, numbers.lhs_batching_dimensions.length) ||
    checkDimensions("the dimensions of lhs", left, lhs.rank) ||
    checkDimensions("the dimensions of rhs", right, rhs.rank) ||
    (!compatibleShapes(sizesAt(lhs.shape, left), sizesAt(rhs.shape, right)) &&
      "expects the batching and contracting dimensions of lhs and rhs to have the same sizes")
  );
}

/** The dimensions of lhs and of rhs that are neither batching nor contracting. */
export function freeDimensions(lhsRank: number, rhsRank: number, numbers: DotNumbers): [number[], number[]] {
  return [
    otherDimensions(lhsRank, numbers.lhs_batching_dimensions, numbers.lhs_contracting_dimensions),
    otherDimensions(rhsRank, numbers.rhs_batching_dimensions, numbers.rhs_contracting_dimensions),
  ];
}

function verifyProduct({ lhs, rhs, result }: ViewOf<typeof Dot>, numbers: DotNumbers): Complaint {
  const [left, right] = freeDimensions(lhs.type.rank, rhs.type.rank, numbers);
  const shape = [
    ...sizesAt(lhs.type.shape, [...numbers.lhs_batching_dimensions, ...left]),
    ...sizesAt(rhs.type.shape, right),
  ];
  return checkDotDimensions(lhs.type, rhs.type, numbers) || checkShape("a result", result, shape);
}

/** The last dimension of lhs meets the first of rhs. */
export const plainDot = (lhsRank: number): DotNumbers => ({
  ...dotDimensions.empty,
  lhs_contracting_dimensions: [lhsRank - 1],
  rhs_contracting_dimensions: [0],
});

export const Dot = defineOp("stablehlo.dot", {
  summary: "The product of vectors or matrices",
  ...product,
  attributes: { precision_config },
  format: `$lhs \`,\` $rhs \`\` custom<Precision>($precision_config) ${FUNCTIONAL}`,
  directives: { Precision },
  verify: (view): Complaint => verifyProduct(view, plainDot(view.lhs.type.rank)),
});

export const DotGeneral = defineOp("stablehlo.dot_general", {
  summary: "Sums of products along some pairs of dimensions, batched along others",
  ...product,
  attributes: { dot_dimension_numbers: dotDimensions, precision_config, algorithm: optionalAttr(dotAlgorithm) },
  format: `$lhs \`,\` $rhs \`,\` custom<DotDimensions>($dot_dimension_numbers) \`\`
    custom<Accuracy>($precision_config, $algorithm) ${FUNCTIONAL}`,
  directives: { DotDimensions, Accuracy },
  verify: (view) => verifyProduct(view, view.dot_dimension_numbers),
});

export const Einsum = defineOp("stablehlo.einsum", {
  summary: "A product of two tensors in Einstein's notation",
  ...product,
  attributes: { einsum_config: stringAttr },
  format: `$lhs \`,\` $rhs \`,\` \`config\` \`=\` $einsum_config ${FUNCTIONAL}`,
});

export const UnaryEinsum = defineOp("stablehlo.unary_einsum", {
  summary: "Sums and diagonals of one tensor in Einstein's notation",
  ...oneResult,
  operands: { operand: hloTensor },
  attributes: { einsum_config: stringAttr },
  format: `$operand \`,\` \`config\` \`=\` $einsum_config ${FUNCTIONAL}`,
});

const groupCount = confined(i64Attr, "whose value is positive", (count) => count > 0);

const convolutionAttributes = {
  window_strides: optionalIntegers,
  lhs_dilation: optionalIntegers,
  rhs_dilation: optionalIntegers,
  window_reversal: optionalAttr(i1ArrayAttr),
  dimension_numbers: convolutionDimensions,
  feature_group_count: groupCount,
  batch_group_count: groupCount,
  precision_config,
};

export type ConvolutionView = Omit<ViewOf<typeof DynamicConv>, "padding">;

const divides = (count: number, size: number): boolean => size === DYNAMIC || size % count === 0;

function verifyConvolution(view: ConvolutionView, padding: readonly Shape[] | undefined): Complaint {
  const { lhs, rhs, result, dimension_numbers: layouts, feature_group_count, batch_group_count } = view;
  const { rank } = lhs.type;
  const malformed =
    checkCounts({ ...layouts, "the kernel's shape": rhs.type.shape }, rank) ||
    [layouts.input, layouts.kernel, layouts.output]
      .map((dims) => checkDimensions("dimension_numbers", dims, rank))
      .find(Boolean);
  if (malformed) return malformed;
  const [batch, features, ...space] = sizesAt(lhs.type.shape, layouts.input);
  const [outputs, inputs, ...sizes] = sizesAt(rhs.type.shape, layouts.kernel);
  const window = {
    sizes,
    padding,
    strides: view.window_strides,
    baseDilations: view.lhs_dilation,
    windowDilations: view.rhs_dilation,
  };
  if (feature_group_count > 1 && batch_group_count > 1) return "cannot have groups of both features and batches";
  if (!divides(batch_group_count, batch) || !divides(batch_group_count * feature_group_count, outputs))
    return "expects the group counts to divide the batch and the output features";
  if (!compatibleShapes([features], [sizeFrom([inputs], () => inputs * feature_group_count)]))
    return `expects ${inputs} input feature(s) in each of ${feature_group_count} group(s), but has ${features} in all`;
  const shape = [sizeFrom([batch], () => batch / batch_group_count), outputs, ...windowCounts(space, window)];
  return (
    checkWindow(window, rank - 2) ||
    checkCounts({ window_reversal: view.window_reversal }, rank - 2) ||
    checkShape("a result", result, sizesAt(shape, invertPermutation(layouts.output)))
  );
}

export const Convolution = defineOp("stablehlo.convolution", {
  summary: "Sums of products of a kernel with each place of a sliding window",
  ...product,
  attributes: { ...convolutionAttributes, padding: optionalAttr(paddingAttr) },
  format: `\`(\` operands \`)\` \`dim_numbers\` \`=\` custom<Layouts>($dimension_numbers) \`,\` \`window\` \`=\`
    custom<Window>($window_strides, $padding, $lhs_dilation, $rhs_dilation, $window_reversal) ${FUNCTIONAL}`,
  directives: { Layouts, Window },
  verify: (view) => verifyConvolution(view, view.padding),
});

export const DynamicConv = defineOp("stablehlo.dynamic_conv", {
  summary: "`convolution`, with padding that is an operand",
  ...oneResult,
  operands: { ...product.operands, padding: indicesTensor },
  attributes: convolutionAttributes,
  verify(view): Complaint {
    const unknown = view.lhs.type.shape.slice(2).map(() => [DYNAMIC, DYNAMIC]);
    return checkShape("padding", view.padding, [unknown.length, 2]) || verifyConvolution(view, unknown);
  },
});
