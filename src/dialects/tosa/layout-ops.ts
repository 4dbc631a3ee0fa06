import {
  DYNAMIC,
  dataOfAttribute,
  defineOp,
  denseArrayKind,
  ElementsAttr,
  elementOf,
  IntegerType,
  i32,
  i32Attr,
  isPermutation,
  normalizer,
  product,
  RankedType,
  rawKind,
  ShapedData,
  sameItems,
  type Value,
  type Verdict,
  variadic,
} from "../kit.ts";
import { storageTypeOf, uniformOf } from "../quant/types.ts";
import {
  knownList,
  shapeOf,
  sizesOf,
  verifyAxis,
  verifySameElements,
  verifySameRank,
  verifyShape,
  whereKnown,
} from "./checks.ts";
import { plain } from "./syntax.ts";
import { indices, lengthOf, ofRank, shape, single, tensor, withDims } from "./types.ts";

// The ops that make tensors or move their elements.

export const Const = defineOp("tosa.const", {
  summary: "A constant tensor",
  attributes: { values: rawKind(ElementsAttr, "constant vector/tensor attribute") },
  results: { output: tensor },
  traits: ["constant", "pure"],
  verify({ values: { type }, output }) {
    if (!sameItems(type.shape, shapeOf(output) ?? type.shape))
      return "failed to verify that all of {values, output} have same shape";
    const isStored =
      type.element instanceof IntegerType && type.element.width === uniformOf(output.type)?.storage.width;
    return !isStored && type.element !== output.type.element && "expected same attr/result element types";
  },
  constantValue: ({ values }) => values,
  evaluate(_, { values, output }) {
    const data = dataOfAttribute(values);
    const element = elementOf(storageTypeOf(output.type));
    if (element === values.type.element || !(data instanceof ShapedData)) return data;
    return new ShapedData(data.shape, Array.from(data.elements, normalizer(element)));
  },
});

export const Identity = defineOp("tosa.identity", {
  summary: "Its operand",
  operands: { input1: tensor },
  results: { output: tensor },
  ...plain,
});

/** `list` must have `perDim` sizes for each dimension of `input`. */
function verifyLength(name: string, list: Value, input: Value, perDim = 1): Verdict {
  const length = lengthOf(list.type);
  const wanted = perDim * (shapeOf(input)?.length ?? Math.floor(length / perDim));
  return length !== wanted && `expected ${name} to have ${wanted} elements, got ${length}`;
}

/** The sizes that a shape lists, with those that are not known as dynamic. */
const listed = (list: Value): number[] => {
  const length = lengthOf(list.type);
  return knownList(list, length) ?? new Array<number>(length).fill(DYNAMIC);
};

/** In a shape, this asks for the size that makes the rest fit. */
export const INFERRED = -1;
const asSizes = (list: Value): number[] => listed(list).map((size) => (size === INFERRED ? DYNAMIC : size));

export const Concat = defineOp("tosa.concat", {
  summary: "Joins tensors along an axis",
  operands: { input1: variadic(withDims) },
  attributes: { axis: i32Attr },
  results: { output: withDims },
  ...plain,
  verify({ input1: parts, axis, output }) {
    if (parts.length === 0) return "expect at least one input";
    const first = parts.find(shapeOf);
    const problem = verifySameElements(output, ...parts) || verifyAxis(axis, first ?? output);
    if (problem || !first) return problem;
    const sizes = sizesOf(first, 0);
    const lengths = parts.map((part) => sizesOf(part, sizes.length)[axis]);
    return (
      parts.map((part) => verifyShape("each operand", part, sizes.with(axis, DYNAMIC))).find(Boolean) ||
      verifyShape(
        "output",
        output,
        sizes.with(
          axis,
          whereKnown(lengths, (...known) => known.reduce((a, b) => a + b)),
        ),
      )
    );
  },
});

export const Pad = defineOp("tosa.pad", {
  summary: "Surrounds a tensor with a value, by two amounts for each dimension",
  operands: { input1: withDims, padding: shape, pad_const: single },
  results: { output: withDims },
  ...plain,
  verify({ input1, padding, pad_const, output }) {
    const problem = verifySameElements(input1, output, pad_const) || verifyLength("padding", padding, input1, 2);
    if (problem) return problem;
    const amounts = listed(padding);
    if (amounts.some((amount) => amount < INFERRED && amount !== DYNAMIC))
      return "invalid padding values: they must not be negative";
    const sizes = shapeOf(input1)?.map((size, dim) =>
      whereKnown([size, amounts[2 * dim], amounts[2 * dim + 1]], (middle, low, high) => low + middle + high),
    );
    return verifyShape("output", output, sizes);
  },
});

export const Reshape = defineOp("tosa.reshape", {
  summary: "The same elements in another shape, in which one size may be -1",
  operands: { input1: tensor, shape },
  results: { output: tensor },
  ...plain,
  verify({ input1, shape: list, output }) {
    const sizes = asSizes(list);
    if (listed(list).filter((size) => size === INFERRED).length > 1)
      return "expected at most one target dimension to be -1";
    if (sizes.some((size) => size < 0 && size !== DYNAMIC)) return "new shape has invalid tensor dimension size";
    const problem = verifySameElements(input1, output) || verifyShape("output", output, sizes);
    if (problem || !(input1.type instanceof RankedType && input1.type.isStatic)) return problem;
    const wanted = sizesOf(output, sizes.length).map((size, dim) => (size === DYNAMIC ? sizes[dim] : size));
    const { elementCount } = input1.type;
    const count = product(wanted.filter((size) => size !== DYNAMIC));
    const fits = wanted.includes(DYNAMIC) ? elementCount % count === 0 : elementCount === count;
    return !fits && `cannot reshape ${elementCount} elements into ${count}`;
  },
});

export const Reverse = defineOp("tosa.reverse", {
  summary: "A tensor backwards along an axis",
  operands: { input1: withDims },
  attributes: { axis: i32Attr },
  results: { output: withDims },
  ...plain,
  verify: ({ input1, axis, output }) =>
    verifySameElements(input1, output) || verifyAxis(axis, input1) || verifySameRank(input1, output),
});

export const Slice = defineOp("tosa.slice", {
  summary: "A block of a tensor. A size of -1 reaches the end",
  operands: { input1: withDims, start: shape, size: shape },
  results: { output: withDims },
  ...plain,
  verify: ({ input1, start, size, output }) =>
    verifySameElements(input1, output) ||
    verifyLength("start", start, input1) ||
    verifyLength("size", size, input1) ||
    verifySameRank(input1, output),
});

export const Tile = defineOp("tosa.tile", {
  summary: "Repeats a tensor along each dimension",
  operands: { input1: withDims, multiples: shape },
  results: { output: withDims },
  ...plain,
  verify: ({ input1, multiples, output }) =>
    verifySameElements(input1, output) ||
    verifyLength("multiples", multiples, input1) ||
    verifyLength("multiples", multiples, output) ||
    (asSizes(multiples).some((count) => count <= 0 && count !== DYNAMIC) &&
      "expect element of 'multiples' to be positive integer or -1."),
});

export const Transpose = defineOp("tosa.transpose", {
  summary: "Reorders the dimensions",
  operands: { input1: withDims },
  attributes: { perms: denseArrayKind(i32) },
  results: { output: withDims },
  ...plain,
  verify({ input1, perms, output }) {
    if (input1.type.element !== output.type.element)
      return "failed to verify that all of {input1, output} have same element type";
    const sizes = sizesOf(input1, perms.length);
    if (sizes.length !== perms.length)
      return `expected perms attribute to have size ${sizes.length} (input rank) but got size ${perms.length}`;
    if (!isPermutation(perms)) return "expected valid permutation indices";
    return verifyShape(
      "output",
      output,
      perms.map((dim) => sizes[dim]),
    );
  },
});

export const Gather = defineOp("tosa.gather", {
  summary: "output[n, w, c] = values[n, indices[n, w], c]",
  operands: { values: ofRank(3), indices },
  results: { output: ofRank(3) },
  ...plain,
  verify({ values, indices: rows, output }) {
    const [batch, , channels] = sizesOf(values, 3);
    return (
      verifySameElements(values, output) ||
      verifyShape("indices", rows, [batch, DYNAMIC]) ||
      verifyShape("output", output, [batch, sizesOf(rows, 2)[1], channels])
    );
  },
});

export const Scatter = defineOp("tosa.scatter", {
  summary: "`values_in`, with values_out[n, indices[n, w], c] = input[n, w, c]",
  operands: { values_in: ofRank(3), indices, input: ofRank(3) },
  results: { values_out: ofRank(3) },
  ...plain,
  verify({ values_in, indices: rows, input, values_out }) {
    const sizes = sizesOf(values_in, 3);
    return (
      verifySameElements(values_in, input, values_out) ||
      verifyShape("indices", rows, [sizes[0], DYNAMIC]) ||
      verifyShape("input", input, sizes.with(1, sizesOf(rows, 2)[1])) ||
      verifyShape("values_out", values_out, sizes)
    );
  },
});
