// The part of torch-mlir's dialect that `iree-import-onnx` writes: ONNX nodes as opaque operators.
import { anyType, DialectType, defineOp, exactly, rankedTensor, stringAttr, type Value, variadic } from "../kit.ts";

export const Operator = defineOp("torch.operator", {
  summary: "An operator by name, such as `onnx.Add`, with its attributes and any graphs that it holds",
  operands: { inputs: variadic(anyType) },
  attributes: { name: stringAttr },
  results: { outputs: variadic(anyType) },
  regions: { graphs: "oneBlock[]" },
  format: "$name `(` $inputs `)` attr-dict `:` functional-type($inputs, $outputs) $graphs",
});

export const OperatorTerminator = defineOp("torch.operator_terminator", {
  summary: "Ends a graph of an operator",
  operands: { outputs: variadic(anyType) },
  traits: ["pure", "terminator"],
  parents: [Operator.name],
  format: "$outputs attr-dict `:` type($outputs)",
});

const noneType = DialectType.get("torch", "none");
export const isNone = ({ type }: Value): boolean => type === noneType;

export const None = defineOp("torch.constant.none", {
  summary: "Stands for an input that is left out",
  results: { result: exactly(noneType, "Torch NoneType") },
  traits: ["pure"],
  format: "attr-dict",
  resultNames: "none",
});

export const FromBuiltinTensor = defineOp("torch_c.from_builtin_tensor", {
  summary: "A builtin tensor, as a `!torch.vtensor`",
  operands: { operand: rankedTensor },
  results: { result: anyType },
  traits: ["pure"],
  format: "$operand attr-dict `:` type($operand) `->` type($result)",
});
