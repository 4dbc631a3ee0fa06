import {
  DYNAMIC,
  dataOfAttribute,
  defineOp,
  elementOf,
  haveCompatibleShapes,
  index,
  indexType,
  rankedTensor,
  sameItems,
  typedAttr,
  UndefinedBehavior,
  variadic,
} from "../kit.ts";
import { joinMixed } from "../shared/mixed.ts";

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
  parse(p) {
    const ref = p.operand();
    const discardable = p.attrDict();
    const operand = p.resolve(ref, p.colonType());
    return { operand, discardable, dynamic_dims: p.at("{") ? p.resolveAll(p.operands("{"), indexType) : [] };
  },
  print(p, { op, operand, dynamic_dims }) {
    p.print` ${operand}`;
    p.attrDict(op);
    p.print` : ${operand.type}`;
    if (dynamic_dims.length > 0) p.print`{${dynamic_dims}}`;
  },
  verify({ operand, dynamic_dims: { length } }) {
    const expected = operand.type.shape.filter((size) => size === DYNAMIC).length;
    return length !== expected && `has ${length} dynamic sizes, but its type needs ${expected}`;
  },
  resultShapes:
    ({ operand, dynamic_dims }) =>
    () => [joinMixed(operand.type.shape, dynamic_dims)],
  evaluate({ operand, dynamic_dims }, { result }) {
    const claimed = joinMixed(result.type.shape, dynamic_dims).map(Number);
    if (sameItems(claimed, operand.shape)) return operand;
    throw new UndefinedBehavior(`ties the shape [${claimed.join(", ")}] to a tensor of [${operand.shape.join(", ")}]`);
  },
});
