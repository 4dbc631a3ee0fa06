// Ops with a region that works on single elements, each a tensor of rank 0.
import {
  defineOp,
  i1,
  i64ArrayAttr,
  i64Attr,
  optionalAttr,
  range,
  sameItems,
  TensorType,
  type Value,
  variadic,
} from "../kit.ts";
import { optionalFlag, optionalIntegers, paddingAttr } from "./attributes.ts";
import {
  type Complaint,
  checkCombiner,
  checkCounts,
  checkDimensions,
  checkPositive,
  checkRegion,
  checkResults,
  checkSameShapes,
  checkShape,
  checkWindow,
  otherDimensions,
  type Shape,
  scalarTypeOf,
  sizesAt,
  windowCounts,
} from "./checks.ts";
import { parseReduce, printReduce } from "./reduce-syntax.ts";
import { hloTensor, scalarTensor } from "./types.ts";

type Tensors = readonly Value<TensorType>[];

const PREDICATE = TensorType.get([], i1);

const reducing = {
  operands: { inputs: variadic(hloTensor), init_values: variadic(scalarTensor) },
  results: { results: variadic(hloTensor) },
  regions: { body: "oneBlock" },
  traits: ["recursiveEffects", "sameVariadicSizes"],
} as const;

function checkInputs(operandCount: number, inputs: Tensors, results: Tensors): Complaint {
  return (
    (operandCount % 2 === 1 && "expects as many initial values as inputs") ||
    checkSameShapes("inputs", inputs) ||
    checkCounts({ results }, inputs.length)
  );
}

const checkShapes = (results: Tensors, shape: Shape): Complaint =>
  results.map((result) => checkShape("results", result, shape)).find(Boolean) ?? false;

export const Reduce = defineOp("stablehlo.reduce", {
  summary: "Combines the elements along some dimensions",
  ...reducing,
  attributes: { dimensions: i64ArrayAttr },
  parse: parseReduce,
  print: printReduce,
  verify: ({ op, inputs, dimensions, results }) =>
    checkInputs(op.operandCount, inputs, results) ||
    checkDimensions("dimensions", dimensions, inputs[0].type.rank) ||
    checkShapes(results, sizesAt(inputs[0].type.shape, otherDimensions(inputs[0].type.rank, dimensions))),
  verifyRegions: ({ body, results }) => checkCombiner("the body", body, results),
});

export const ReduceWindow = defineOp("stablehlo.reduce_window", {
  summary: "Combines the elements in each place of a sliding window",
  ...reducing,
  attributes: {
    window_dimensions: i64ArrayAttr,
    window_strides: optionalIntegers,
    base_dilations: optionalIntegers,
    window_dilations: optionalIntegers,
    padding: optionalAttr(paddingAttr),
  },
  verify(view) {
    const { op, inputs, results, window_dimensions: sizes, window_strides: strides, padding } = view;
    const window = {
      sizes,
      strides,
      padding,
      baseDilations: view.base_dilations,
      windowDilations: view.window_dilations,
    };
    return (
      checkInputs(op.operandCount, inputs, results) ||
      checkWindow(window, inputs[0].type.rank) ||
      checkPositive({ window_dimensions: sizes }) ||
      checkShapes(results, windowCounts(inputs[0].type.shape, window))
    );
  },
  verifyRegions: ({ body, results }) => checkCombiner("the body", body, results),
});

export const SelectAndScatter = defineOp("stablehlo.select_and_scatter", {
  summary: "Picks an element in each place of a sliding window, and combines a source's element into its position",
  operands: { operand: hloTensor, source: hloTensor, init_value: scalarTensor },
  attributes: {
    window_dimensions: optionalIntegers,
    window_strides: optionalIntegers,
    padding: optionalAttr(paddingAttr),
  },
  results: { result: hloTensor },
  regions: { select: "oneBlock", scatter: "oneBlock" },
  traits: ["recursiveEffects"],
  verify({ operand: { type }, source, window_dimensions, window_strides: strides, padding, result }) {
    const window = { sizes: window_dimensions ?? type.shape.map(() => 1), strides, padding };
    return (
      checkWindow(window, type.rank) ||
      checkPositive({ window_dimensions }) ||
      checkShape("a source", source, windowCounts(type.shape, window)) ||
      checkShape("a result", result, type.shape)
    );
  },
  verifyRegions: ({ operand, select, scatter, result }) =>
    checkRegion("the selection", select, [operand, operand].map(scalarTypeOf), [PREDICATE]) ||
    checkCombiner("the scatter", scatter, [result]),
});

export const Sort = defineOp("stablehlo.sort", {
  summary: "Sorts tensors together along a dimension, always stably",
  operands: { inputs: variadic(hloTensor) },
  attributes: { dimension: optionalAttr(i64Attr), is_stable: optionalFlag },
  results: { results: variadic(hloTensor) },
  regions: { comparator: "oneBlock" },
  traits: ["recursiveEffects"],
  verify: ({ op, inputs, dimension = -1 }) =>
    checkSameShapes("inputs", inputs) ||
    checkDimensions("dimension", [dimension < 0 ? dimension + inputs[0].type.rank : dimension], inputs[0].type.rank) ||
    checkResults(
      op,
      inputs.map(({ type }) => type),
    ),
  verifyRegions: ({ inputs, comparator }) =>
    checkRegion("the comparator", comparator, inputs.flatMap((input) => [input, input]).map(scalarTypeOf), [PREDICATE]),
});

export const MapElements = defineOp("stablehlo.map", {
  summary: "Applies a region to each element",
  operands: { inputs: variadic(hloTensor) },
  attributes: { dimensions: i64ArrayAttr },
  results: { result: hloTensor },
  regions: { computation: "oneBlock" },
  traits: ["recursiveEffects"],
  verify: ({ inputs, dimensions, result }) =>
    checkSameShapes("inputs and results", [...inputs, result]) ||
    (!sameItems(dimensions, range(result.type.rank)) && "expects every dimension, in order"),
  verifyRegions: ({ inputs, computation, result }) =>
    checkRegion("the computation", computation, inputs.map(scalarTypeOf), [scalarTypeOf(result)]),
});
