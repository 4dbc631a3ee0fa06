import {
  ComplexType,
  confined,
  type Directive,
  defineOp,
  IntegerAttr,
  i1,
  i32,
  i32Attr,
  OpDef,
  type Operation,
  optionalAttr,
  storedPartType,
  TensorType,
  type Type,
  type TypeConstraint,
  type Value,
} from "../kit.ts";
import { comparisonDirection, comparisonType, resultAccuracy } from "./attributes.ts";
import { type Complaint, checkResult, checkSameElements, checkSameShapes, checkShape } from "./checks.ts";
import type { Parsed } from "./syntax.ts";
import { FUNCTIONAL, sameTypeSyntax, shortTypes, typesFormat } from "./syntax.ts";
import {
  bitsTensor,
  boolTensor,
  floatTensor,
  hloTensor,
  inexactTensor,
  integerTensor,
  numberTensor,
  realTypeOf,
} from "./types.ts";

type Tensors = TypeConstraint<TensorType>;
type None = Record<never, never>;
type Elementwise<Operands extends string, Attributes = None> = {
  operands: Record<Operands, Tensors>;
  attributes: Attributes;
  results: { result: Tensors };
  regions: None;
  successors: None;
};
export type UnarySlots = Elementwise<"operand">;
export type BinarySlots = Elementwise<"lhs" | "rhs">;

/** The element type of a result, from that of the first operand. */
export type ResultElement = (operand: Type) => Type;

export function verifyElementwise(op: Operation, resultElement?: ResultElement): Complaint {
  const operands = op.operands as Value<TensorType>[];
  const { shape, element } = operands[0].type;
  return (
    checkSameElements("all operands", operands) ||
    checkSameShapes("operands and results", [...operands, op.result as Value<TensorType>]) ||
    checkResult(op, shape, resultElement?.(element))
  );
}

function unary(
  name: string,
  summary: string,
  operand: Tensors,
  resultElement?: ResultElement,
  attributes: None = {},
): OpDef<UnarySlots> {
  return new OpDef<UnarySlots>(`stablehlo.${name}`, {
    summary,
    operands: { operand },
    attributes,
    results: { result: hloTensor },
    traits: ["pure"],
    ...sameTypeSyntax(["operand"]),
    verify: ({ op }) => verifyElementwise(op, resultElement),
  });
}

/** A function that rounds, for which a program may ask for some accuracy. */
const approximate = (name: string, summary: string): OpDef<UnarySlots> =>
  unary(name, summary, inexactTensor, undefined, { result_accuracy: optionalAttr(resultAccuracy) });

export const Abs = unary("abs", "Magnitude", numberTensor, realTypeOf);
export const Cbrt = approximate("cbrt", "Cube root");
export const Ceil = unary("ceil", "Rounds up to a whole number", floatTensor);
export const Cosine = approximate("cosine", "Cosine");
export const CountLeadingZeros = unary(
  "count_leading_zeros",
  "The number of zero bits above the highest one",
  integerTensor,
);
export const Exponential = approximate("exponential", "e to a power");
export const ExponentialMinusOne = approximate("exponential_minus_one", "e to a power, minus one");
export const Floor = unary("floor", "Rounds down to a whole number", floatTensor);
export const Imag = unary("imag", "The imaginary part", inexactTensor, realTypeOf);
export const Log = approximate("log", "Natural logarithm");
export const LogPlusOne = approximate("log_plus_one", "Natural logarithm of one more than a number");
export const Logistic = approximate("logistic", "1 / (1 + exp(-x))");
export const Negate = unary("negate", "Negation", numberTensor);
export const Not = unary("not", "Inverts each bit", bitsTensor);
export const Popcnt = unary("popcnt", "The number of bits that are set", integerTensor);
export const Real = unary("real", "The real part", inexactTensor, realTypeOf);
export const RoundNearestAfz = unary("round_nearest_afz", "Rounds to a whole number, ties away from zero", floatTensor);
export const RoundNearestEven = unary("round_nearest_even", "Rounds to a whole number, ties to even", floatTensor);
export const Rsqrt = approximate("rsqrt", "One over the square root");
export const Sign = unary("sign", "A number over its magnitude, or the number itself if it is zero", numberTensor);
export const Sine = approximate("sine", "Sine");
export const Sqrt = approximate("sqrt", "Square root");
export const Tan = approximate("tan", "Tangent");
export const Tanh = approximate("tanh", "Hyperbolic tangent");

function conversion(name: string, summary: string): OpDef<UnarySlots> {
  return new OpDef<UnarySlots>(`stablehlo.${name}`, {
    summary,
    operands: { operand: hloTensor },
    results: { result: hloTensor },
    traits: ["pure"],
    ...sameTypeSyntax(["operand"]),
    verify: ({ op, result }) => verifyElementwise(op, () => result.type.element),
  });
}

export const Convert = conversion("convert", "Each element in another type. Floats saturate as integers, and NaN is 0");
export const UniformQuantize = conversion("uniform_quantize", "The nearest values of a quantized type");
export const UniformDequantize = conversion("uniform_dequantize", "The floats that quantized values stand for");

function binary(name: string, summary: string, operand: Tensors): OpDef<BinarySlots> {
  return new OpDef<BinarySlots>(`stablehlo.${name}`, {
    summary,
    operands: { lhs: operand, rhs: operand },
    results: { result: operand },
    traits: ["pure"],
    ...sameTypeSyntax(["lhs", "rhs"]),
    verify: ({ op }) => verifyElementwise(op),
  });
}

export const Add = binary("add", "Sum, or logical or", hloTensor);
export const And = binary("and", "Bitwise and", bitsTensor);
export const Atan2 = binary("atan2", "The angle of the point (rhs, lhs)", inexactTensor);
export const Divide = binary("divide", "Quotient. An integer over zero has every bit set", numberTensor);
export const Maximum = binary(
  "maximum",
  "The greater, or NaN. Complex numbers compare by their real parts first",
  hloTensor,
);
export const Minimum = binary(
  "minimum",
  "The lesser, or NaN. Complex numbers compare by their real parts first",
  hloTensor,
);
export const Multiply = binary("multiply", "Product, or logical and", hloTensor);
export const Or = binary("or", "Bitwise or", bitsTensor);
export const Power = binary("power", "A number to a power", numberTensor);
export const Remainder = binary(
  "remainder",
  "The remainder with the dividend's sign. An integer over zero leaves itself",
  numberTensor,
);
export const ShiftLeft = binary("shift_left", "Shifts bits up, by any amount", integerTensor);
export const ShiftRightArithmetic = binary(
  "shift_right_arithmetic",
  "Shifts bits down, and repeats the highest",
  integerTensor,
);
export const ShiftRightLogical = binary("shift_right_logical", "Shifts bits down, by any amount", integerTensor);
export const Subtract = binary("subtract", "Difference", numberTensor);
export const Xor = binary("xor", "Bitwise exclusive or", bitsTensor);

export const Complex = defineOp("stablehlo.complex", {
  summary: "Complex numbers, from their real and imaginary parts",
  operands: { lhs: floatTensor, rhs: floatTensor },
  results: { result: inexactTensor },
  traits: ["pure"],
  format: `$lhs \`,\` $rhs ${typesFormat(["lhs", "rhs"])}`,
  directives: shortTypes(2, {
    expand([result]) {
      const part = result instanceof TensorType && result.withElement(realTypeOf(result.element));
      return part ? [part, part, result] : undefined;
    },
    shorten: (types) => types.slice(-1),
  }),
  verify: ({ op }) => verifyElementwise(op, ComplexType.get),
});

export const IsFinite = defineOp("stablehlo.is_finite", {
  summary: "Whether a float is neither infinite nor NaN",
  operands: { x: floatTensor },
  results: { y: boolTensor },
  traits: ["pure"],
  format: `$x ${FUNCTIONAL}`,
  verify: ({ op }) => verifyElementwise(op, () => i1),
});

export const Compare = defineOp("stablehlo.compare", {
  summary: "Compares elements, as IEEE 754 does unless a total order is asked for",
  operands: { lhs: hloTensor, rhs: hloTensor },
  attributes: { comparison_direction: comparisonDirection, compare_type: optionalAttr(comparisonType) },
  results: { result: boolTensor },
  traits: ["pure"],
  format: `$comparison_direction \`,\` $lhs \`,\` $rhs (\`,\` $compare_type^)? ${FUNCTIONAL}`,
  verify: ({ op }) => verifyElementwise(op, () => i1),
});

/** `whole`'s shape, or else one element for all. */
const checkScalarOr = (what: string, operand: Value<TensorType>, whole: Value<TensorType>): Complaint =>
  operand.type.rank > 0 && checkShape(what, operand, whole.type.shape);

export const Select = defineOp("stablehlo.select", {
  summary: "One of two elements, by a condition",
  operands: { pred: boolTensor, on_true: hloTensor, on_false: hloTensor },
  results: { result: hloTensor },
  traits: ["pure"],
  format: `$pred \`,\` $on_true \`,\` $on_false ${typesFormat(["pred", "on_true", "on_false"])}`,
  directives: shortTypes(3, {
    expand: ([pred, value]) => value && [pred, value, value, value],
    shorten: (types) => types.slice(0, 2),
  }),
  verify: ({ pred, on_true, on_false, result }) =>
    checkScalarOr("a condition", pred, on_true) ||
    checkSameShapes("choices and results", [on_true, on_false, result]) ||
    checkSameElements("choices and results", [on_true, on_false, result]),
});

export const Clamp = defineOp("stablehlo.clamp", {
  summary: "minimum(maximum(operand, min), max)",
  operands: { min: hloTensor, operand: hloTensor, max: hloTensor },
  results: { result: hloTensor },
  traits: ["pure"],
  ...sameTypeSyntax(["min", "operand", "max"]),
  verify: ({ op, min, operand, max }) =>
    checkScalarOr("a minimum", min, operand) ||
    checkScalarOr("a maximum", max, operand) ||
    checkSameElements("all operands", [min, operand, max]) ||
    checkResult(op, operand.type.shape),
});

/** `e5m10` */
const FloatFormat: Directive = {
  parse(p): Parsed {
    const start = p.offset;
    const counts = /^e(\d{1,9})m(\d{1,9})$/.exec(p.keyword()) ?? p.failOp("expected a format such as e5m10", start);
    return counts.slice(1).map((count) => IntegerAttr.get(i32, BigInt(count)));
  },
  print: (p, exponent: IntegerAttr, mantissa: IntegerAttr) => p.print`e${exponent.value}m${mantissa.value}`,
};

const reducedSyntax = sameTypeSyntax(
  ["operand"],
  "`,` `format` `=` custom<FloatFormat>($exponent_bits, $mantissa_bits)",
);

export const ReducePrecision = defineOp("stablehlo.reduce_precision", {
  summary: "Rounds as a float of fewer bits would, with no subnormal numbers",
  operands: { operand: floatTensor },
  attributes: {
    exponent_bits: confined(i32Attr, "whose value is positive", (bits) => bits > 0),
    mantissa_bits: confined(i32Attr, "whose value is non-negative", (bits) => bits >= 0),
  },
  results: { result: floatTensor },
  traits: ["pure"],
  format: reducedSyntax.format,
  directives: { ...reducedSyntax.directives, FloatFormat },
  verify: ({ op }) => verifyElementwise(op),
});

/** The bits of an element, unless it is quantized. */
function widthOf(element: Type): number | undefined {
  const part = storedPartType(element);
  return part && part.width * (element instanceof ComplexType ? 2 : 1);
}

export const BitcastConvert = defineOp("stablehlo.bitcast_convert", {
  summary: "The same bits as another type. A last dimension holds the pieces of the wider element, lowest first",
  operands: { operand: hloTensor },
  results: { result: hloTensor },
  traits: ["pure"],
  format: `$operand ${FUNCTIONAL}`,
  verify({ operand, result }) {
    const from = widthOf(operand.type.element);
    const to = widthOf(result.type.element);
    if (operand.type.element instanceof ComplexType !== result.type.element instanceof ComplexType)
      return "cannot convert between real and complex types";
    if (!from || !to || from === to) return checkShape("a result", result, operand.type.shape);
    return from > to
      ? checkShape("a result", result, [...operand.type.shape, from / to])
      : checkShape("an operand", operand, [...result.type.shape, to / from]);
  },
});
