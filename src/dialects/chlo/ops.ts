import {
  type AnyOpDef,
  type AttributeSlots,
  arrayOf,
  ComplexType,
  DYNAMIC,
  defineOp,
  i1,
  i32,
  i64Attr,
  OpDef,
  optionalAttr,
  TensorType,
  typedAttr,
} from "../kit.ts";
import { fieldsAttribute, keywordAttribute } from "../stablehlo/attribute-forms.ts";
import {
  COMPARISON_TYPES,
  DIRECTIONS,
  dotDimensions,
  NONE,
  optionalIntegers,
  PRECISIONS,
} from "../stablehlo/attributes.ts";
import { checkCounts, checkDimensions, checkResults, checkSameElements, checkShape } from "../stablehlo/checks.ts";
import {
  type BinarySlots,
  checkDotDimensions,
  constantOp,
  oneResult,
  type ResultElement,
  type UnarySlots,
  verifyElementwise,
} from "../stablehlo/ops.ts";
import { FUNCTIONAL } from "../stablehlo/syntax.ts";
import {
  boolTensor,
  floatTensor,
  hloTensor,
  indicesTensor,
  inexactTensor,
  integerTensor,
  numberTensor,
} from "../stablehlo/types.ts";

export const comparisonDirection = keywordAttribute("chlo.comparison_direction", DIRECTIONS);
export const comparisonType = keywordAttribute("chlo.comparison_type", COMPARISON_TYPES);
export const precision = keywordAttribute("chlo.precision", PRECISIONS);
export const raggedDimensions = fieldsAttribute("chlo.ragged_dot", {
  ...dotDimensions.empty,
  lhs_ragged_dimensions: NONE,
  rhs_group_dimensions: NONE,
});

function unary(
  name: string,
  summary: string,
  operand: typeof hloTensor,
  resultElement?: ResultElement,
): OpDef<UnarySlots> {
  return new OpDef<UnarySlots>(`chlo.${name}`, {
    summary,
    operands: { operand },
    ...oneResult,
    format: "$operand attr-dict `:` type($operand) `->` type($result)",
    verify: ({ op }) => verifyElementwise(op, resultElement),
  });
}

const toBool: ResultElement = () => i1;

export const Acos = unary("acos", "Inverse cosine", inexactTensor);
export const Acosh = unary("acosh", "Inverse hyperbolic cosine", inexactTensor);
export const Asin = unary("asin", "Inverse sine", inexactTensor);
export const Asinh = unary("asinh", "Inverse hyperbolic sine", inexactTensor);
export const Atan = unary("atan", "Inverse tangent", inexactTensor);
export const Atanh = unary("atanh", "Inverse hyperbolic tangent", inexactTensor);
export const BesselI1e = unary(
  "bessel_i1e",
  "The modified Bessel function of order 1, times exp(-abs(x))",
  floatTensor,
);
export const Conj = unary("conj", "Complex conjugate", inexactTensor);
export const Cosh = unary("cosh", "Hyperbolic cosine", inexactTensor);
export const Digamma = unary("digamma", "The derivative of `lgamma`", floatTensor);
export const Erf = unary("erf", "The error function", floatTensor);
export const Erfc = unary("erfc", "One minus the error function", floatTensor);
export const ErfInv = unary("erf_inv", "The inverse of the error function", floatTensor);
export const IsInf = unary("is_inf", "Whether a float is infinite", floatTensor, toBool);
export const IsNegInf = unary("is_neg_inf", "Whether a float is minus infinity", floatTensor, toBool);
export const IsPosInf = unary("is_pos_inf", "Whether a float is plus infinity", floatTensor, toBool);
export const Lgamma = unary("lgamma", "The logarithm of the gamma function's magnitude", floatTensor);
export const Sinh = unary("sinh", "Hyperbolic sine", inexactTensor);
export const Square = unary("square", "A number times itself", numberTensor);
export const Tan = unary("tan", "Tangent", inexactTensor);

function binary(name: string, summary: string, operand: typeof hloTensor): OpDef<BinarySlots> {
  return new OpDef<BinarySlots>(`chlo.${name}`, {
    summary,
    operands: { lhs: operand, rhs: operand },
    ...oneResult,
    format: "$lhs `,` $rhs attr-dict `:` type($lhs) `,` type($rhs) `->` type($result)",
    verify: ({ op }) => verifyElementwise(op),
  });
}

export const MulHi = binary("mulhi", "The upper half of a product of twice the width", integerTensor);
export const NextAfter = binary("next_after", "The float next to lhs in the direction of rhs", floatTensor);
export const Polygamma = binary("polygamma", "The derivative of order lhs of `digamma`, at rhs", floatTensor);
export const Zeta = binary("zeta", "Hurwitz's zeta function: the sum of (rhs + k) to the power -lhs", floatTensor);

const RESULT_ELEMENTS: Record<string, ResultElement> = { compare: toBool, complex: ComplexType.get };

function broadcasting(name: string, attributes: AttributeSlots = {}): AnyOpDef {
  return defineOp(`chlo.broadcast_${name}`, {
    summary: `\`${name}\`, on operands that are broadcast to one shape`,
    operands: { lhs: hloTensor, rhs: hloTensor },
    attributes: { broadcast_dimensions: optionalIntegers, ...(attributes as Record<never, never>) },
    ...oneResult,
    format: `$lhs \`,\` $rhs ${FUNCTIONAL}`,
    verify({ op, lhs, rhs, broadcast_dimensions }) {
      const [lesser, greater] = [lhs.type, rhs.type].sort((a, b) => a.rank - b.rank);
      const element = RESULT_ELEMENTS[name]?.(greater.element) ?? greater.element;
      const sizes = greater.shape.map((size) => (size === 1 ? DYNAMIC : size));
      return (
        checkSameElements("all operands", [lhs, rhs]) ||
        checkCounts({ broadcast_dimensions }, lesser.rank) ||
        checkDimensions("broadcast_dimensions", broadcast_dimensions ?? [], greater.rank) ||
        checkResults(op, [TensorType.get(sizes, element)])
      );
    },
  });
}

// biome-ignore format: a plain list
const BROADCAST_NAMES = [
  "add", "and", "atan2", "complex", "divide", "maximum", "minimum", "multiply", "next_after", "or", "polygamma", "power",
  "remainder", "shift_left", "shift_right_arithmetic", "shift_right_logical", "subtract", "xor", "zeta",
];

export const BROADCASTING = [
  ...BROADCAST_NAMES.map((name) => broadcasting(name)),
  broadcasting("compare", { comparison_direction: comparisonDirection, compare_type: optionalAttr(comparisonType) }),
  defineOp("chlo.broadcast_select", {
    summary: "`select`, on operands that are broadcast to one shape",
    operands: { pred: boolTensor, on_true: hloTensor, on_false: hloTensor },
    ...oneResult,
    format: `operands ${FUNCTIONAL}`,
    verify: ({ on_true, on_false, result }) => checkSameElements("choices and results", [on_true, on_false, result]),
  }),
];

export const Constant = constantOp("chlo");

export const ConstantLike = defineOp("chlo.constant_like", {
  summary: "One number, in the shape of a tensor",
  operands: { operand: hloTensor },
  attributes: { value: typedAttr },
  ...oneResult,
  verify: ({ operand, result }) => checkShape("a result", result, operand.type.shape),
});

export const TopK = defineOp("chlo.top_k", {
  summary: "The k greatest elements of the last dimension, and their indices. Of equals, the first comes first",
  operands: { operand: hloTensor },
  attributes: { k: i64Attr },
  results: { values: hloTensor, indices: indicesTensor },
  traits: ["pure"],
  resultNames: () => ["values", "indices"],
  format: "`(` $operand `,` `k` `=` $k `)` attr-dict `:` type($operand) `->` `(` type($values) `,` type($indices) `)`",
  verify({ op, operand: { type }, k }) {
    const size = type.shape.at(-1);
    if (size === undefined || k < 0 || (size !== DYNAMIC && k > size)) return `cannot take ${k} elements of '${type}'`;
    return checkResults(
      op,
      [type.element, i32].map((element) => TensorType.get(type.shape.with(-1, k), element)),
    );
  },
});

export const RaggedDot = defineOp("chlo.ragged_dot", {
  summary: "`dot_general`, where runs of one dimension of lhs form groups of given sizes",
  operands: { lhs: hloTensor, rhs: hloTensor, group_sizes: indicesTensor },
  attributes: {
    ragged_dot_dimension_numbers: raggedDimensions,
    precision_config: optionalAttr(arrayOf(precision, "array of precisions")),
  },
  ...oneResult,
  verify: ({ lhs, rhs, ragged_dot_dimension_numbers: numbers }) =>
    checkDotDimensions(lhs.type, rhs.type, numbers) ||
    checkCounts({ lhs_ragged_dimensions: numbers.lhs_ragged_dimensions }, 1) ||
    checkDimensions("lhs_ragged_dimensions", numbers.lhs_ragged_dimensions, lhs.type.rank) ||
    checkDimensions("rhs_group_dimensions", numbers.rhs_group_dimensions, rhs.type.rank),
});
