import {
  anyFloat,
  anyInteger,
  anyOf,
  bool,
  ComplexType,
  DialectType,
  exactly,
  index,
  instanceOf,
  rankedTensorOf,
  refine,
  TupleType,
  type Type,
} from "../kit.ts";

export const tokenType: DialectType = DialectType.get("stablehlo", "token");
export const token = exactly(tokenType, "token");

const complex = refine(instanceOf(ComplexType, ""), "complex", ({ part }) => anyFloat.test(part));
const quantized = refine(instanceOf(DialectType, ""), "quantized", ({ dialect }) => dialect === "quant");
export const isQuantized = (element: Type): element is DialectType => quantized.test(element);

const integer = refine(anyInteger, "integer", ({ width }) => width > 1);

export const hloTensor = rankedTensorOf(anyOf([anyInteger, index, anyFloat, complex, quantized]));
export const boolTensor = rankedTensorOf(bool);
export const integerTensor = rankedTensorOf(integer);
export const bitsTensor = rankedTensorOf(anyInteger);
export const floatTensor = rankedTensorOf(anyOf([anyFloat, quantized]));
export const inexactTensor = rankedTensorOf(anyOf([anyFloat, complex, quantized]));
export const numberTensor = rankedTensorOf(anyOf([integer, anyFloat, complex, quantized]));
export const indicesTensor = rankedTensorOf(anyOf([integer, index]));
export const scalarTensor = refine(hloTensor, "0D tensor", ({ rank }) => rank === 0);
export const scalarIndex = refine(indicesTensor, "0D tensor of integer values", ({ rank }) => rank === 0);
/** One size or offset for each dimension. */
export const sizesTensor = refine(
  indicesTensor,
  "statically shaped 1D tensor of integer values",
  ({ rank, isStatic }) => rank === 1 && isStatic,
);
export const tuple = instanceOf(TupleType, "tuple");
export const hloValue = anyOf([hloTensor, token, tuple]);

/** The type of the parts of a complex number, and any other type itself. */
export const realTypeOf = (element: Type): Type => (element instanceof ComplexType ? element.part : element);
