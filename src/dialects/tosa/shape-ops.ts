import {
  DenseElementsAttr,
  dataOfAttribute,
  defineOp,
  i32,
  i32Attr,
  indexType,
  type OpDef,
  type Operation,
  rawKind,
  type TypeConstraint,
  type Verdict,
  variadic,
} from "../kit.ts";
import { knownList, verifyAxis } from "./checks.ts";
import { plain } from "./syntax.ts";
import { lengthOf, shape, singleOf, withDims } from "./types.ts";

// Arithmetic on lists of sizes.

export const indexList = rawKind(
  DenseElementsAttr,
  "index elements attribute",
  ({ type }) => type.element === indexType,
);

const verifyResultLength = ({ result }: Operation, length: number): Verdict =>
  lengthOf(result.type) !== length && `expect a result of rank ${length}, got '${result.type}'`;

export const ConstShape = defineOp("tosa.const_shape", {
  summary: "A constant list of sizes",
  attributes: { values: indexList },
  results: { output: shape },
  ...plain,
  traits: ["constant", "pure"],
  verify: ({ op, values: { type } }) =>
    type.rank === 1 ? verifyResultLength(op, type.elementCount) : "expect elements in attribute values with rank 1",
  constantValue: ({ values }) => values,
  evaluate: (_, { values }) => dataOfAttribute(values),
});

export const Dim = defineOp("tosa.dim", {
  summary: "A list of one size of a tensor",
  operands: { input1: withDims },
  attributes: { axis: i32Attr },
  results: { output: shape },
  ...plain,
  verify: ({ op, input1, axis }) => verifyResultLength(op, 1) || verifyAxis(axis, input1),
});

export const ConcatShape = defineOp("tosa.concat_shape", {
  summary: "Joins lists of sizes",
  operands: { input: variadic(shape) },
  results: { output: shape },
  ...plain,
  verify: ({ op, input }) =>
    verifyResultLength(
      op,
      input.reduce((total, { type }) => total + lengthOf(type), 0),
    ),
});

export const SliceShape = defineOp("tosa.slice_shape", {
  summary: "A run of a list of sizes",
  operands: { input: shape, start: singleOf(i32), size: singleOf(i32) },
  results: { output: shape },
  ...plain,
  verify({ op, input, start, size, output }) {
    const first = knownList(start, 1)?.[0] ?? 0;
    const length = knownList(size, 1)?.[0] ?? lengthOf(output.type);
    const isInside = first >= 0 && length > 0 && first + length <= lengthOf(input.type);
    return isInside ? verifyResultLength(op, length) : "expected start and size to select a part of the input";
  },
});

type None = Record<never, never>;
export type SizeArithmetic = OpDef<{
  operands: Record<string, TypeConstraint>;
  attributes: None;
  results: { output: TypeConstraint };
  regions: None;
  successors: None;
}>;

function arithmetic(name: string, summary: string, operands: Record<string, TypeConstraint>): SizeArithmetic {
  return defineOp(`tosa.${name}_shape`, {
    summary: `Size by size, ${summary}`,
    operands,
    results: { output: shape },
    ...plain,
    verify: ({ op }) =>
      op.operands.some(({ type }) => type !== op.result.type) && "operands and result don't have matching ranks",
  });
}

const ONE = { input: shape };
const TWO = { input1: shape, input2: shape };

export const AddShape = arithmetic("add", "the sum", TWO);
export const SubShape = arithmetic("sub", "the difference", TWO);
export const MulShape = arithmetic("mul", "the product", TWO);
export const DivCeilShape = arithmetic("div_ceil", "the quotient, rounded up", TWO);
export const DivFloorShape = arithmetic("div_floor", "the quotient, rounded down", TWO);
export const ModShape = arithmetic("mod", "the remainder", TWO);
export const MaxShape = arithmetic("max", "the greater", TWO);
export const MinShape = arithmetic("min", "the lesser", TWO);
export const Exp2Shape = arithmetic("exp2", "the power of two", ONE);
export const Log2CeilShape = arithmetic("log2_ceil", "the logarithm to base 2, rounded up", ONE);
export const Log2FloorShape = arithmetic("log2_floor", "the logarithm to base 2, rounded down", ONE);
