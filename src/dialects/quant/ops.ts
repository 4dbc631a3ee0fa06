import {
  anyFloat,
  anyType,
  DialectType,
  DYNAMIC,
  defineOp,
  elementOf,
  IntegerType,
  RankedType,
  refine,
  TensorType,
  type Type,
  type TypeConstraint,
  UnrankedTensorType,
  type Verdict,
  withElementOf,
} from "../kit.ts";
import { uniformOf } from "./types.ts";

const isQuantized = (type: Type): boolean => type instanceof DialectType && type.dialect === "quant";

function scalarOrTensor(summary: string, test: (element: Type) => boolean): TypeConstraint {
  return refine(anyType, `scalar or tensor of ${summary}`, (type) =>
    test(type instanceof TensorType || type instanceof UnrankedTensorType ? type.element : type),
  );
}

const floats = scalarOrTensor("floating-point", anyFloat.test);
const quantized = scalarOrTensor("quantized type", isQuantized);
const either = scalarOrTensor(
  "signless integer or quantized type",
  (type) => isQuantized(type) || (type instanceof IntegerType && type.signedness === "signless"),
);

function verifyCast(other: Type, type: Type): Verdict {
  if (withElementOf(other, elementOf(type)) !== type)
    return "failed to verify that input and result are both scalars or both tensors with matching shape";
  const { axis, scales = [] } = uniformOf(type) ?? {};
  if (axis === undefined || type instanceof UnrankedTensorType) return undefined;
  if (!(type instanceof RankedType)) return "scalar types may not use per-axis quantization";
  if (axis >= type.rank) return "quantized dimension must be less than tensor rank";
  return (
    ![DYNAMIC, scales.length].includes(type.shape[axis]) && "quantized dimension size does not match number of scales"
  );
}

function verifyExpressed(float: Type, type: Type): Verdict {
  const isOther = (uniformOf(type)?.expressed ?? elementOf(float)) !== elementOf(float);
  return verifyCast(float, type) || (isOther && "expressed type in quantized type expected to match float type");
}

const cast = { traits: ["pure"], format: "$input attr-dict `:` type($input) `to` type($result)" } as const;

export const Quantize = defineOp("quant.qcast", {
  summary: "The nearest quantized number to each float",
  operands: { input: floats },
  results: { result: quantized },
  ...cast,
  verify: ({ input, result }) => verifyExpressed(input.type, result.type),
});

export const Dequantize = defineOp("quant.dcast", {
  summary: "The float that each quantized number stands for",
  operands: { input: quantized },
  results: { result: floats },
  ...cast,
  verify: ({ input, result }) => verifyExpressed(result.type, input.type),
});

export const StorageCast = defineOp("quant.scast", {
  summary: "Quantized numbers as the integers that they are stored as, or the reverse",
  operands: { input: either },
  results: { result: either },
  ...cast,
  verify({ input, result }) {
    const [plain, type] = isQuantized(elementOf(input.type)) ? [result.type, input.type] : [input.type, result.type];
    const integer = elementOf(plain);
    if (!(integer instanceof IntegerType && isQuantized(elementOf(type))))
      return "failed to verify that input must be integer and result must be quantized, or vice versa";
    const isOther = (uniformOf(type)?.storage ?? integer).width !== integer.width;
    return verifyCast(plain, type) || (isOther && "storage type in quantized type expected to match integer type");
  },
});
