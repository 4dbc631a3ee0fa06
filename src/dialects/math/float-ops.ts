import {
  comparison,
  FASTMATH,
  type Float,
  type Floats,
  fastmath,
  floatMeaning,
  formatOf,
  hasSignBit,
  inAnyDomain,
  type RoundingMode,
  widthOf,
  withSignBit,
} from "../arith/ops.ts";
import {
  boolLike,
  constantNumbers,
  defineOp,
  type FloatFormat,
  floatLike,
  foldElements,
  integerLike,
  type OpBehavior,
  OpDef,
  poison,
  type Value,
} from "../kit.ts";
import { erf, erfc, integerPower, isNegative, power } from "./functions.ts";

const slots = { operands: { operand: floatLike }, attributes: { fastmath }, results: { result: floatLike } };
export type FloatUnarySlots = typeof slots & { regions: Record<never, never>; successors: Record<never, never> };
export type ClassifySlots = Omit<FloatUnarySlots, "results"> & { results: { result: typeof boolLike } };

const traits = ["pure", "sameOperandsAndResultType", "elementwise"] as const;
const common = { attributes: { fastmath }, results: { result: floatLike }, traits };
const formatWith = (operands: string): string => `${operands} ${FASTMATH} attr-dict \`:\` type($result)`;

type Folding = Pick<OpBehavior<FloatUnarySlots>, "fold" | "foldsByEvaluation">;

/** As in MLIR, a function that rounds is folded only in the two formats that a C library has it for. */
const isCFloat = ({ result }: { result: Value }): boolean => [32, 64].includes(widthOf(result));
const inCFloats: Folding = { foldsByEvaluation: isCFloat };
const always: Folding = {};
const never: Folding = { foldsByEvaluation: false };
/** Leaves a domain error to run time, whose NaN is the target's own. */
const unless = (isOutside: (x: number) => boolean): Folding => ({
  foldsByEvaluation: (op) => isCFloat(op) && !Array.from(constantNumbers(op.operand) ?? [], Number).some(isOutside),
});

type UnaryMeaning = (float: Floats) => (x: Float) => Float;

/** A function that the prover knows only by its name. */
const unary = (
  name: string,
  summary: string,
  compute: (x: number) => number,
  folding = inCFloats,
): OpDef<FloatUnarySlots> => provable(name, summary, (float) => float.opaque(name, compute), folding);

const rounding =
  (mode: RoundingMode): UnaryMeaning =>
  (float) =>
  (x): Float =>
    float.roundToWhole(x, mode);

function provable(name: string, summary: string, meaning: UnaryMeaning, folding = inCFloats): OpDef<FloatUnarySlots> {
  return new OpDef<FloatUnarySlots>(`math.${name}`, {
    summary,
    ...slots,
    traits,
    format: formatWith("$operand"),
    evaluateElement: floatMeaning(({ float }) => meaning(float)),
    ...folding,
  });
}

export const AbsF = provable("absf", "Float magnitude", (float) => float.abs, {
  fold: ({ op }) => foldElements(op, (x) => withSignBit(x, false)),
});
export const Acos = unary("acos", "Inverse cosine", Math.acos);
export const Acosh = unary("acosh", "Inverse hyperbolic cosine", Math.acosh);
export const Asin = unary("asin", "Inverse sine", Math.asin);
export const Asinh = unary("asinh", "Inverse hyperbolic sine", Math.asinh);
export const Atan = unary("atan", "Inverse tangent", Math.atan);
export const Atanh = unary("atanh", "Inverse hyperbolic tangent", Math.atanh);
export const Cbrt = unary("cbrt", "Cube root", Math.cbrt, never);
export const Ceil = provable("ceil", "Rounds up to a whole number", rounding("upward"), always);
export const Cos = unary("cos", "Cosine", Math.cos);
export const Cosh = unary("cosh", "Hyperbolic cosine", Math.cosh);
export const Erf = unary("erf", "The error function", erf);
export const Erfc = unary("erfc", "One minus the error function", erfc);
export const Exp = unary("exp", "e to a power", Math.exp);
export const Exp2 = unary("exp2", "2 to a power", (x) => 2 ** x);
export const ExpM1 = unary("expm1", "e to a power, minus one", Math.expm1);
export const Floor = provable("floor", "Rounds down to a whole number", rounding("downward"), always);
export const Log = unary("log", "Natural logarithm", Math.log, unless(isNegative));
export const Log10 = unary("log10", "Logarithm to base 10", Math.log10, unless(isNegative));
export const Log1p = unary(
  "log1p",
  "Natural logarithm of one more than a number",
  Math.log1p,
  unless((x) => x < -1),
);
export const Log2 = unary("log2", "Logarithm to base 2", Math.log2, unless(isNegative));
export const Round = provable("round", "Rounds to a whole number, ties away from zero", rounding("to_nearest_away"));
export const RoundEven = provable("roundeven", "Rounds to a whole number, ties to even", rounding("to_nearest_even"));
export const Rsqrt = provable(
  "rsqrt",
  "One over the square root",
  (float) =>
    (x): Float =>
      float.divide(1, float.sqrt(x)),
  never,
);
export const Sin = unary("sin", "Sine", Math.sin);
export const Sinh = unary("sinh", "Hyperbolic sine", Math.sinh);
export const Sqrt = provable("sqrt", "Square root", (float) => float.sqrt, unless(isNegative));
export const Tan = unary("tan", "Tangent", Math.tan);
export const Tanh = unary("tanh", "Hyperbolic tangent", Math.tanh);
export const Trunc = provable("trunc", "Rounds towards zero to a whole number", rounding("toward_zero"));

const binary = { ...common, operands: { lhs: floatLike, rhs: floatLike }, format: formatWith("$lhs `,` $rhs") };

export const Atan2 = defineOp("math.atan2", {
  summary: "The angle of the point (rhs, lhs)",
  ...binary,
  foldsByEvaluation: isCFloat,
  evaluateElement: floatMeaning(({ float }) => float.opaque("atan2", Math.atan2)),
});

export const CopySign = defineOp("math.copysign", {
  summary: "The magnitude of one float with the sign of another",
  ...binary,
  fold: ({ op }) => foldElements(op, (magnitude, sign) => withSignBit(magnitude, hasSignBit(sign))),
  evaluateElement: floatMeaning(
    ({ float }) =>
      (magnitude: Float, sign: Float) =>
        float.isNegative(sign) ? float.negate(float.abs(magnitude)) : float.abs(magnitude),
  ),
});

export const PowF = defineOp("math.powf", {
  summary: "A float to a float power",
  ...binary,
  foldsByEvaluation: isCFloat,
  evaluateElement: floatMeaning(({ float }) => float.opaque("powf", power)),
});

export const FPowI = defineOp("math.fpowi", {
  summary: "A float to a signed integer power",
  ...common,
  operands: { lhs: floatLike, rhs: integerLike },
  traits: ["pure", "sameOperandsAndResultShape", "elementwise"],
  sameTypes: [["lhs", "result"]],
  format: `$lhs \`,\` $rhs ${FASTMATH} attr-dict \`:\` type($lhs) \`,\` type($rhs)`,
  foldsByEvaluation: false,
  evaluateElement: floatMeaning(({ float }) => float.opaque("fpowi", integerPower)),
});

export const fusedMeaning = floatMeaning(({ float }, { op }) =>
  float.fusedMultiplyAdd.bind(undefined, formatOf(op.result)),
);

export const Fma = defineOp("math.fma", {
  summary: "a * b + c, rounded once",
  ...common,
  operands: { a: floatLike, b: floatLike, c: floatLike },
  format: formatWith("$a `,` $b `,` $c"),
  foldsByEvaluation: false,
  evaluateElement: fusedMeaning,
});

export const ClampF = defineOp("math.clampf", {
  summary: "The nearest float within a range, which must not be empty",
  ...common,
  operands: { value: floatLike, min: floatLike, max: floatLike },
  format: formatWith("$value `to` ` ` `[` $min `,` $max `]`"),
  foldsByEvaluation: false,
  evaluateElement: floatMeaning(
    ({ float }) =>
      (value: Float, min: Float, max: Float) =>
        float.less(max, min) ? poison : float.maximum(float.minimum(value, max), min),
  ),
});

export const Sincos = defineOp("math.sincos", {
  summary: "Sine and cosine at once",
  ...slots,
  results: { sin: floatLike, cos: floatLike },
  traits: ["pure", "sameOperandsAndResultShape", "elementwise"],
  sameTypes: [["operand", "sin", "cos"]],
  resultNames: () => ["sin", "cos"],
  format: `$operand ${FASTMATH} attr-dict \`:\` type($operand)`,
  foldsByEvaluation: false,
  evaluateElement: inAnyDomain(({ float }) => (x: Float) => [
    float.opaque("sin", Math.sin)(x),
    float.opaque("cos", Math.cos)(x),
  ]),
});

function classify(
  name: string,
  summary: string,
  test: (float: Floats, x: Float, format: FloatFormat) => boolean,
): OpDef<ClassifySlots> {
  return new OpDef<ClassifySlots>(`math.${name}`, {
    summary,
    ...slots,
    results: { result: boolLike },
    traits: ["pure", "elementwise"],
    derivedTypes: { result: { ...comparison.derivedTypes.result, from: "operand" } },
    format: "$operand attr-dict `:` type($operand)",
    evaluateElement: inAnyDomain(
      ({ float }, { operand }) =>
        (x: Float) =>
          BigInt(test(float, x, formatOf(operand))),
    ),
  });
}

const isFiniteIn = (float: Floats, x: Float): boolean => !float.isNaN(x) && !float.isInfinite(x);

export const IsFinite = classify("isfinite", "Whether a float is neither infinite nor NaN", isFiniteIn);
export const IsInf = classify("isinf", "Whether a float is infinite", (float, x) => float.isInfinite(x));
export const IsNaN = classify("isnan", "Whether a float is NaN", (float, x) => float.isNaN(x));
export const IsNormal = classify(
  "isnormal",
  "Whether a float is finite, and neither zero nor subnormal",
  (float, x, { bias, fractionBits }) =>
    isFiniteIn(float, x) && !float.equal(x, 0) && (fractionBits === 0 || !float.less(float.abs(x), 2 ** (1 - bias))),
);
