import {
  absentMeans,
  anyType,
  boolAttr,
  DYNAMIC,
  defineOp,
  FloatType,
  IntegerType,
  refine,
  type Type,
  type TypeConstraint,
  typeKind,
  type Value,
  type Verdict,
} from "../kit.ts";
import {
  knownList,
  sizesOf,
  storedElement,
  verifySameElements,
  verifyShape,
  verifyZeroPoint,
  whereKnown,
} from "./checks.ts";
import { integers, nanMode, plain, resizeMode, withEnums } from "./syntax.ts";
import { type AnyTensor, ofRank, shapeOfLength, zeroPoint } from "./types.ts";

// The ops that do a network's work. Images have their channels last.

const accumulator = typeKind(
  refine(anyType, "accumulator", (type) => /^(i32|i48|f16|f32)$/.test(String(type))),
  "type attribute of 32-bit signless integer or 48-bit signless integer or 16-bit float or 32-bit float",
);
const localBound = absentMeans(boolAttr, false);

/** What may accumulate each type of input. */
const ACCUMULATORS: Readonly<Record<string, readonly string[] | undefined>> = {
  i8: ["i32"],
  i16: ["i48"],
  f8E4M3FN: ["f16"],
  f8E5M2: ["f16"],
  f16: ["f16", "f32"],
  bf16: ["f32"],
  f32: ["f32"],
};

function verifyAccumulator(input: Value, type: Type, allowed = ACCUMULATORS[String(storedElement(input))]): Verdict {
  const isAllowed = allowed?.includes(String(type)) ?? true;
  return !isAllowed && `accumulator type for ${storedElement(input)} tensor is not ${allowed?.join("/")}`;
}

interface Sliding {
  readonly input: Value;
  readonly output: Value;
  readonly pad: readonly number[];
  readonly stride: readonly number[];
  readonly dilation?: readonly number[];
}

/** The windows must fit into the padded input exactly. */
function verifySliding(op: Sliding, kernel: readonly number[]): Verdict {
  const { input, output, pad, stride, dilation = stride.map(() => 1) } = op;
  if (pad.some((amount) => amount < 0)) return `expect all padding values to be >= 0, got ${pad.join(", ")}`;
  if (stride.some((step) => step < 1)) return `expect all stride values to be >= 1, got ${stride.join(", ")}`;
  if (dilation.some((step) => step < 1)) return `expect all dilation values to be >= 1, got ${dilation.join(", ")}`;
  const sizes = sizesOf(input, kernel.length + 2).slice(1);
  const counts = kernel.map((_, dim) =>
    whereKnown(
      [sizes[dim], kernel[dim]],
      (size, taps) => (size - 1 + pad[2 * dim] + pad[2 * dim + 1] - (taps - 1) * dilation[dim]) / stride[dim] + 1,
    ),
  );
  const uneven = counts.findIndex((count) => !Number.isInteger(count));
  if (uneven >= 0)
    return `expected the padded input less the kernel to be wholly divisible by the stride in dimension ${uneven + 1}`;
  return verifyShape("output", output, [DYNAMIC, ...counts, DYNAMIC]);
}

type Convolving = Record<"input" | "weight" | "bias" | "input_zp" | "weight_zp" | "output", Value> & {
  readonly acc_type: Type;
};

function verifyConvolution(op: Convolving): Verdict {
  const { input, weight, bias, output } = op;
  const [isFloat, ...others] = [input, weight, bias, output].map((each) => storedElement(each) instanceof FloatType);
  if (others.includes(!isFloat)) return "expect input, weight, bias and output to be all floats or all integers";
  if (isFloat && (storedElement(input) !== storedElement(weight) || storedElement(bias) !== storedElement(output)))
    return "expect input and weight, and bias and result, to have the same element type";
  return (
    verifyZeroPoint("input", op.input_zp, input) ||
    verifyZeroPoint("weight", op.weight_zp, weight) ||
    verifyAccumulator(input, op.acc_type) ||
    (sizesOf(bias, 1)[0] !== 1 && verifyShape("bias", bias, sizesOf(output, 1).slice(-1)))
  );
}

type Image = TypeConstraint<AnyTensor>;

const convolving = (
  rank: number,
): { operands: Record<keyof Omit<Convolving, "output" | "acc_type">, Image>; results: { output: Image } } => ({
  operands: { input: ofRank(rank), weight: ofRank(rank), bias: ofRank(1), input_zp: zeroPoint, weight_zp: zeroPoint },
  results: { output: ofRank(rank) },
});

const window = (dims: number): Record<"pad" | "stride" | "dilation", ReturnType<typeof integers>> => ({
  pad: integers(2 * dims),
  stride: integers(dims),
  dilation: integers(dims),
});
const summing = { acc_type: accumulator, local_bound: localBound };

function verifyDense(op: Convolving & Sliding): Verdict {
  return verifyConvolution(op) || verifySliding(op, sizesOf(op.weight, op.stride.length + 2).slice(1, -1));
}

export const Conv2D = defineOp("tosa.conv2d", {
  summary: "A convolution with weights [filters, height, width, channels], plus a bias",
  ...convolving(4),
  attributes: { ...window(2), ...summing },
  ...plain,
  verify: verifyDense,
});

export const Conv3D = defineOp("tosa.conv3d", {
  summary: "A convolution in three dimensions, plus a bias",
  ...convolving(5),
  attributes: { ...window(3), ...summing },
  ...plain,
  verify: verifyDense,
});

export const DepthwiseConv2D = defineOp("tosa.depthwise_conv2d", {
  summary: "Convolves each channel by itself, with weights [height, width, channels, multiplier], plus a bias",
  ...convolving(4),
  attributes: { ...window(2), ...summing },
  ...plain,
  verify: (op) => verifyConvolution(op) || verifySliding(op, sizesOf(op.weight, 4).slice(0, 2)),
});

export const TransposeConv2D = defineOp("tosa.transpose_conv2d", {
  summary: "Adds each input element's window into a larger image, plus a bias",
  ...convolving(4),
  attributes: { out_pad: integers(4), stride: integers(2), ...summing },
  ...plain,
  verify(op) {
    const { input, weight, output, out_pad: pad, stride } = op;
    const sizes = sizesOf(input, 4).slice(1);
    const kernel = sizesOf(weight, 4).slice(1);
    if (stride.some((step) => step < 1)) return `expect all stride values to be >= 1, got [${stride.join(", ")}]`;
    if (pad.some((amount, i) => kernel[i >> 1] !== DYNAMIC && amount <= -kernel[i >> 1]))
      return "expected each out_pad to be greater than minus the size of the kernel";
    const spread = stride.map((step, dim) =>
      whereKnown([sizes[dim], kernel[dim]], (size, taps) => (size - 1) * step + pad[2 * dim] + pad[2 * dim + 1] + taps),
    );
    return verifyConvolution(op) || verifyShape("output", output, [DYNAMIC, ...spread, DYNAMIC]);
  },
});

const pooling = { kernel: integers(2), stride: integers(2), pad: integers(4) };

function verifyPooling(op: Sliding & { readonly kernel: readonly number[] }): Verdict {
  const { input, output, kernel, pad } = op;
  if (kernel.some((taps) => taps < 1)) return `expect all kernel values to be >= 1, got ${kernel.join(", ")}`;
  if (pad.some((amount, i) => amount >= kernel[i >> 1]))
    return "expected padding to be less than the size of the kernel";
  return verifySameElements(input, output) || verifySliding(op, kernel);
}

export const AvgPool2d = defineOp("tosa.avg_pool2d", {
  summary: "The mean of each window, without its padding",
  operands: { input: ofRank(4), input_zp: zeroPoint, output_zp: zeroPoint },
  attributes: { ...pooling, acc_type: accumulator },
  results: { output: ofRank(4) },
  ...plain,
  verify: (op) =>
    verifyPooling(op) ||
    verifyAccumulator(op.input, op.acc_type, storedElement(op.input) instanceof IntegerType ? ["i32"] : undefined) ||
    verifyZeroPoint("input", op.input_zp, op.input) ||
    verifyZeroPoint("output", op.output_zp, op.output),
});

export const MaxPool2d = defineOp("tosa.max_pool2d", {
  summary: "The largest element of each window",
  operands: { input: ofRank(4) },
  attributes: { ...pooling, nan_mode: nanMode },
  results: { output: ofRank(4) },
  ...withEnums,
  verify: verifyPooling,
});

export const MatMul = defineOp("tosa.matmul", {
  summary: "A batch of matrix products, less the zero points",
  operands: { a: ofRank(3), b: ofRank(3), a_zp: zeroPoint, b_zp: zeroPoint },
  results: { output: ofRank(3) },
  ...plain,
  verify: ({ a, b, a_zp, b_zp }) => verifyZeroPoint("a", a_zp, a) || verifyZeroPoint("b", b_zp, b),
});

const spectrum = {
  results: { output_real: ofRank(3), output_imag: ofRank(3) },
  resultNames: (): string[] => ["output_real", "output_imag"],
  ...plain,
};

export const FFT2d = defineOp("tosa.fft2d", {
  summary: "The Fourier transform of each complex image. The inverse one is not scaled",
  operands: { input_real: ofRank(3), input_imag: ofRank(3) },
  attributes: { inverse: boolAttr, local_bound: localBound },
  ...spectrum,
  traits: ["pure", "sameOperandsAndResultElementType", "sameOperandsAndResultShape"],
  verify: ({ input_real }) => !(input_real.type.element instanceof FloatType) && "requires a floating point type",
});

export const RFFT2d = defineOp("tosa.rfft2d", {
  summary: "The Fourier transform of each real image, up to the middle column",
  operands: { input_real: ofRank(3) },
  attributes: { local_bound: localBound },
  ...spectrum,
  traits: ["pure", "sameOperandsAndResultElementType"],
  verify({ input_real, output_real, output_imag }) {
    if (!(input_real.type.element instanceof FloatType)) return "requires a floating point type";
    const sizes = sizesOf(input_real, 3);
    const half = sizes.with(
      2,
      whereKnown([sizes[2]], (width) => Math.floor(width / 2) + 1),
    );
    return verifyShape("output_real", output_real, half) || verifyShape("output_imag", output_imag, half);
  },
});

export const Resize = defineOp("tosa.resize", {
  summary: "Samples an image at another rate. Bilinear sums of integers are not divided by the scales",
  operands: { input: ofRank(4), scale: shapeOfLength(4), offset: shapeOfLength(2), border: shapeOfLength(2) },
  attributes: { mode: resizeMode },
  results: { output: ofRank(4) },
  ...withEnums,
  verify(op) {
    const scale = knownList(op.scale, 4);
    const [offset, border] = [op.offset, op.border].map((list) => knownList(list, 2));
    if (!scale || !offset || !border) return undefined;
    if (scale.some((part) => part <= 0)) return `expect all scale values to be > 0, got ${scale.join(", ")}`;
    const [, height, width] = sizesOf(op.input, 4);
    // An image of one pixel may be stretched to any size.
    const sizes = [height, width].map((size, dim) =>
      size === 1 || size === DYNAMIC
        ? DYNAMIC
        : ((size - 1) * scale[2 * dim] - offset[dim] + border[dim]) / scale[2 * dim + 1] + 1,
    );
    if (!sizes.every(Number.isInteger))
      return "expected the scaled input to be wholly divisible by the scale's denominator";
    return verifyShape("output", op.output, [DYNAMIC, ...sizes, DYNAMIC]);
  },
});
