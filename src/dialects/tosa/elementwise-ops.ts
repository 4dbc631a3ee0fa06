import {
  anyAttr,
  anyType,
  boolAttr,
  confined,
  defineOp,
  elementOf,
  FloatAttr,
  haveCompatibleShapes,
  IntegerAttr,
  IntegerType,
  i8,
  i16,
  i32,
  type NumberAttr,
  type OpDef,
  type Operation,
  type RequiredKind,
  refine,
  type TypeConstraint,
  type Verdict,
} from "../kit.ts";
import {
  knownList,
  shapeOf,
  sizesOf,
  storedElement,
  verifyBroadcast,
  verifySameElements,
  verifyShape,
  verifyZeroPoint,
} from "./checks.ts";
import { nanMode, plain, roundingMode, withEnums } from "./syntax.ts";
import {
  type AnyTensor,
  booleans,
  floats,
  isInteger,
  multipliers,
  ofRank,
  shifts,
  singleOf,
  tensor,
  words,
  zeroPoint,
} from "./types.ts";

type Operand = TypeConstraint<AnyTensor>;
type None = Record<never, never>;
export type Elementwise<Name extends string> = OpDef<{
  operands: Record<Name, Operand>;
  attributes: None;
  results: { output: Operand };
  regions: None;
  successors: None;
}>;

const ALIKE = ["pure", "sameOperandsAndResultElementType"] as const;
const UNARY = [...ALIKE, "sameOperandsAndResultShape"] as const;
const broadcasts = ({ op }: { readonly op: Operation }): Verdict => verifyBroadcast(op);

function unary(name: string, summary: string, type = tensor): Elementwise<"input1"> {
  return defineOp(`tosa.${name}`, {
    summary,
    operands: { input1: type },
    results: { output: type },
    ...plain,
    traits: UNARY,
  });
}

function binary(name: string, summary: string, type = tensor): Elementwise<"input1" | "input2"> {
  return defineOp(`tosa.${name}`, {
    summary,
    operands: { input1: type, input2: type },
    results: { output: type },
    ...plain,
    traits: ALIKE,
    verify: broadcasts,
  });
}

function comparison(name: string, summary: string): Elementwise<"input1" | "input2"> {
  return defineOp(`tosa.${name}`, {
    summary,
    operands: { input1: tensor, input2: tensor },
    results: { output: booleans },
    ...plain,
    verify: ({ op, input1, input2 }) =>
      input1.type.element === input2.type.element
        ? verifyBroadcast(op)
        : "requires the same element type for all operands",
  });
}

export const Abs = unary("abs", "The absolute value");
export const BitwiseNot = unary("bitwise_not", "Flips every bit");
export const Ceil = unary("ceil", "Rounds up");
export const Clz = unary("clz", "Counts the leading zero bits");
export const Cos = unary("cos", "The cosine", floats);
export const Erf = unary("erf", "The error function");
export const Exp = unary("exp", "e to the power of each element");
export const Floor = unary("floor", "Rounds down");
export const Log = unary("log", "The natural logarithm");
export const LogicalNot = unary("logical_not", "The opposite truth", booleans);
export const Reciprocal = unary("reciprocal", "1 / x");
export const Rsqrt = unary("rsqrt", "1 / √x");
export const Sigmoid = unary("sigmoid", "1 / (1 + exp(-x))");
export const Sin = unary("sin", "The sine", floats);
export const Tanh = unary("tanh", "The hyperbolic tangent");

export const Add = binary("add", "The sum. As in each op of two operands, a size of 1 is broadcast");
export const BitwiseAnd = binary("bitwise_and", "The bits that both have");
export const BitwiseOr = binary("bitwise_or", "The bits that either has");
export const BitwiseXor = binary("bitwise_xor", "The bits that differ");
export const IntDiv = binary("intdiv", "The quotient, rounded towards zero", words);
export const LogicalAnd = binary("logical_and", "Whether both hold", booleans);
export const LogicalLeftShift = binary("logical_left_shift", "Shifts left");
export const LogicalOr = binary("logical_or", "Whether either holds", booleans);
export const LogicalRightShift = binary("logical_right_shift", "Shifts right, filling with zeros");
export const LogicalXor = binary("logical_xor", "Whether just one holds", booleans);
export const Pow = binary("pow", "The first to the power of the second");
export const Sub = binary("sub", "The difference");

export const Equal = comparison("equal", "Whether the two are equal");
export const Greater = comparison("greater", "Whether the first is greater");
export const GreaterEqual = comparison("greater_equal", "Whether the first is greater or equal");

const pair = { operands: { input1: tensor, input2: tensor }, results: { output: tensor }, verify: broadcasts };
const extremum = { ...pair, attributes: { nan_mode: nanMode }, ...withEnums, traits: ALIKE };

export const Maximum = defineOp("tosa.maximum", { summary: "The greater of two", ...extremum });
export const Minimum = defineOp("tosa.minimum", { summary: "The lesser of two", ...extremum });

export const ArithmeticRightShift = defineOp("tosa.arithmetic_right_shift", {
  summary: "Shifts right, keeping the sign, and may round to the nearest",
  ...pair,
  attributes: { round: boolAttr },
  ...plain,
  traits: ALIKE,
});

export const Mul = defineOp("tosa.mul", {
  summary: "The product, which for integers may be wider, or shifted right and rounded",
  operands: { input1: tensor, input2: tensor, shift: singleOf(i8) },
  results: { output: tensor },
  ...plain,
  verify({ op, input1, input2, shift, output }) {
    const [left, right, result] = [input1, input2, output].map(storedElement);
    if (result instanceof IntegerType) {
      if (!(left instanceof IntegerType) || left !== right) return "requires the same element type for all operands";
      if (left.width > result.width) return "invalid data type size for operands or result";
    } else if (left !== result || right !== result)
      return "requires the same element type for all operands and results";
    else if (knownList(shift, 1)?.[0]) return "require shift to be 0 for float type";
    return verifyBroadcast(op, [input1, input2], false);
  },
});

export const Negate = defineOp("tosa.negate", {
  summary: "The negation. Integers are taken from one zero point to another, and saturate",
  operands: { input1: tensor, input1_zp: zeroPoint, output_zp: zeroPoint },
  results: { output: tensor },
  ...plain,
  verify: ({ input1, input1_zp, output_zp, output }) =>
    verifySameElements(input1, output) ||
    (!haveCompatibleShapes(input1.type, output.type) && "requires the same shape for input1 and output") ||
    verifyZeroPoint("input1", input1_zp, input1) ||
    verifyZeroPoint("output", output_zp, output),
});

export const Select = defineOp("tosa.select", {
  summary: "The second operand where the first holds, and the third elsewhere",
  operands: { input1: booleans, input2: tensor, input3: tensor },
  results: { output: tensor },
  ...plain,
  verify: ({ op, input2, input3, output }) => verifyBroadcast(op) || verifySameElements(input2, input3, output),
});

const numberAttr = {
  ...confined(anyAttr, "", (value) => value instanceof IntegerAttr || value instanceof FloatAttr),
  summary: "arbitrary integer attribute or arbitrary float attribute",
} as RequiredKind<NumberAttr>;

export const Clamp = defineOp("tosa.clamp", {
  summary: "Limits each element to a range",
  operands: { input: tensor },
  attributes: { min_val: numberAttr, max_val: numberAttr, nan_mode: nanMode },
  results: { output: tensor },
  ...withEnums,
  traits: UNARY,
  verify({ input, min_val: low, max_val: high }) {
    const element = storedElement(input);
    const fits = ({ type }: NumberAttr): boolean =>
      type === element || (element !== input.type.element && type === IntegerType.get(type.width, "unsigned"));
    if (!fits(low) || !fits(high)) return "min/max attributes types are incompatible with input/output element types.";
    if (Number.isNaN(low.value) || Number.isNaN(high.value)) return "min/max attributes should not be 'NaN'";
    return low.value > high.value && `expected min_val <= max_val, got min_val=${low}, max_val=${high}`;
  },
});

export const Table = defineOp("tosa.table", {
  summary: "Looks each 8-bit element up in a table, or interpolates in it for a 16-bit one",
  operands: { input1: tensor, table: ofRank(1) },
  results: { output: tensor },
  ...plain,
  verify: ({ input1, output }) => verifyShape("output", output, shapeOf(input1)),
});

export const Cast = defineOp("tosa.cast", {
  summary: "Converts each element. A float becomes the nearest integer that the type has",
  operands: { input: tensor },
  results: { output: tensor },
  ...plain,
  traits: ["pure", "sameOperandsAndResultShape"],
});

export const Rescale = defineOp("tosa.rescale", {
  summary: "Takes integers to another scale and zero point, by a multiplier and a shift for all or for each channel",
  operands: { input: tensor, multiplier: multipliers, shift: shifts, input_zp: zeroPoint, output_zp: zeroPoint },
  attributes: {
    scale32: boolAttr,
    rounding_mode: roundingMode,
    per_channel: boolAttr,
    input_unsigned: boolAttr,
    output_unsigned: boolAttr,
  },
  results: { output: tensor },
  ...withEnums,
  verify(view) {
    const { input, multiplier, shift, output, scale32, per_channel } = view;
    for (const [name, value, zero, isUnsigned] of [
      ["input", input, view.input_zp, view.input_unsigned],
      ["output", output, view.output_zp, view.output_unsigned],
    ] as const) {
      const element = storedElement(value);
      if (!(element instanceof IntegerType)) return `expect ${name} to have integer element type, got '${element}'`;
      const isMiddle = isUnsigned && element.width === 16 && Math.abs(knownList(zero, 1)?.[0] ?? 0) === 2 ** 15;
      const isFree = (isMiddle || element.width === 8) && storedElement(zero) === element;
      const problem = !isFree && verifyZeroPoint(name, zero, value);
      if (problem) return problem;
    }
    if (multiplier.type.element !== (scale32 ? i32 : i16))
      return `expect ${scale32 ? i32 : i16} element type for multiplier for scale32=${scale32}, got '${multiplier.type.element}'`;
    const channels = per_channel ? sizesOf(input, 1).at(-1) : 1;
    if (channels === undefined) return "requires input to be at least rank 1 when per_channel is true, but got rank 0";
    return verifyShape("multiplier", multiplier, [channels]) || verifyShape("shift", shift, [channels]);
  },
});

const integerLike = refine(anyType, "signless-integer-like", (type) => isInteger(elementOf(type)));

export const ApplyScale = defineOp("tosa.apply_scale", {
  summary: "value * multiplier / 2^shift, rounded",
  operands: {
    value: integerLike,
    multiplier: integerLike,
    shift: refine(anyType, "signless-integer-8-bit-like", (type) => elementOf(type) === i8),
  },
  attributes: { rounding_mode: roundingMode },
  results: { output: integerLike },
  ...withEnums,
  traits: ["pure", "elementwise"],
});
