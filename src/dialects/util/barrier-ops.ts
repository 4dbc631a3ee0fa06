import { anyType, dataOfAttribute, defineOp, sameItems, typedAttr, typesOf, variadic } from "../kit.ts";

// These ops declare no effects, so that no pass merges, moves or erases them.

export const UnfoldableConstant = defineOp("util.unfoldable_constant", {
  summary: "A constant that the compiler must treat as unknown",
  attributes: { value: typedAttr },
  results: { result: anyType },
  parse(p) {
    const discardable = p.attrDict();
    const value = p.attribute();
    return { discardable, value, result: value.type ?? p.colonType() };
  },
  print(p, { op, value }) {
    p.attrDict(op, ["value"]);
    p.print` ${value}`;
  },
  sameTypes: [["value", "result"]],
  evaluate: (_, { value }) => dataOfAttribute(value),
});

export const OptimizationBarrier = defineOp("util.optimization_barrier", {
  summary: "Gives its operands, and hides from the compiler what they are",
  operands: { operands: variadic(anyType) },
  results: { results: variadic(anyType) },
  inferResults: ({ operands }) => typesOf(operands),
  format: "attr-dict ($operands^ `:` type($operands))?",
  verify: ({ operands, results }) =>
    !sameItems(typesOf(operands), typesOf(results)) && "must have the same operand and result types",
  evaluate: ({ operands }) => operands,
});
