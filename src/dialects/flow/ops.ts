import {
  dataOfAttribute,
  defineOp,
  elementOf,
  haveCompatibleShapes,
  index,
  rankedTensor,
  typedAttr,
  variadic,
} from "../kit.ts";
import { joinMixed } from "../shared/mixed.ts";
import { verifyDims } from "../util/tied-results.ts";
import { withDims, withShape } from "./sizes.ts";

export { ParameterAttr } from "./parameters.ts";

export const TensorConstant = defineOp("flow.tensor.constant", {
  summary: "A tensor whose elements are given, or are those of a parameter",
  attributes: { value: typedAttr },
  results: { result: rankedTensor },
  traits: ["pure"],
  sameTypes: [["value", "result"]],
  format: "attr-dict $value",
  evaluate: (_, { value }) => dataOfAttribute(value),
});

/** It declares no effects, so that no pass looks through it. */
export const TensorDynamicConstant = defineOp("flow.tensor.dynamic_constant", {
  summary: "A constant tensor whose elements and dynamic sizes the compiler must treat as unknown",
  attributes: { value: typedAttr },
  results: { result: rankedTensor },
  format: "attr-dict $value `->` type($result)",
  verify: ({ value: { type }, result }) =>
    !(type && elementOf(type) === result.type.element && haveCompatibleShapes(type, result.type)) &&
    `cannot give a value of type '${type}' as '${result.type}'`,
  evaluate: (_, { value }) => dataOfAttribute(value),
});

export const TensorTieShape = defineOp("flow.tensor.tie_shape", {
  summary: "A tensor, with the values that its dynamic sizes have",
  operands: { operand: rankedTensor, dynamic_dims: variadic(index) },
  results: { result: rankedTensor },
  traits: ["noMemoryEffect"],
  sameTypes: [["operand", "result"]],
  format: `$operand attr-dict \`:\` ${withDims("result", "dynamic_dims")}`,
  verify: ({ operand, dynamic_dims }) => verifyDims([operand], dynamic_dims),
  resultShapes:
    ({ operand, dynamic_dims }) =>
    () => [joinMixed(operand.type.shape, dynamic_dims)],
  evaluate: ({ operand, dynamic_dims }, { result }) => withShape(operand, result.type, dynamic_dims),
});
