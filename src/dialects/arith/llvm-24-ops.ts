// The ops that LLVM 24 has and MLIR 22 lacks.

import { boolLike, defineOp, floatLike, i1, integerLike, optionalAttr, withElementOf } from "../kit.ts";
import { FASTMATH, fastMathAttr, fastmath, roundingMode } from "./attributes.ts";
import { floatMeaning } from "./fast-math.ts";
import { formatOf, roundInMode, smallestNormal } from "./float-bits.ts";
import { ignoringNaN } from "./float-ops.ts";
import { unsigned, widthOf } from "./widths.ts";

export const ConvertF = defineOp("arith.convertf", {
  summary: "Converts a float to another format of the same width",
  isNewerThan22: true,
  operands: { in: floatLike },
  attributes: { roundingmode: optionalAttr(roundingMode), fastmath: optionalAttr(fastMathAttr) },
  results: { out: floatLike },
  traits: ["pure", "sameOperandsAndResultShape", "elementwise"],
  format: `$in ($roundingmode^)? ${FASTMATH} attr-dict \`:\` type($in) \`to\` type($out)`,
  verify: (op) =>
    (widthOf(op.in) !== widthOf(op.out) || op.in.type === op.out.type) &&
    `needs two formats of one width, but has '${op.in.type}' and '${op.out.type}'`,
  foldsByEvaluation: false,
  evaluateElement:
    ({ out, roundingmode = "to_nearest_even" }) =>
    (x: number) =>
      roundInMode(formatOf(out), x, roundingmode),
});

export const FlushDenormals = defineOp("arith.flush_denormals", {
  summary: "A zero of the same sign in place of a subnormal float",
  isNewerThan22: true,
  operands: { operand: floatLike },
  results: { result: floatLike },
  traits: ["pure", "sameOperandsAndResultType", "elementwise"],
  format: "$operand attr-dict `:` type($result)",
  evaluateElement:
    ({ result }) =>
    (x: number) =>
      Math.abs(x) < smallestNormal(formatOf(result)) ? x * 0 : x,
});

const extremum = {
  isNewerThan22: true,
  operands: { lhs: floatLike, rhs: floatLike },
  attributes: { fastmath },
  results: { result: floatLike },
  traits: ["pure", "commutative", "sameOperandsAndResultType", "elementwise"],
  format: `$lhs \`,\` $rhs ${FASTMATH} attr-dict \`:\` type($result)`,
} as const;

export const MaximumNumF = defineOp("arith.maximumnumf", {
  summary: "Float maximum that ignores NaN, and puts -0 below +0",
  ...extremum,
  evaluateElement: floatMeaning(({ float }) => ignoringNaN("maximum")(float)),
});

export const MinimumNumF = defineOp("arith.minimumnumf", {
  summary: "Float minimum that ignores NaN, and puts -0 below +0",
  ...extremum,
  evaluateElement: floatMeaning(({ float }) => ignoringNaN("minimum")(float)),
});

export const SubUIExtended = defineOp("arith.subui_extended", {
  summary: "Unsigned subtraction with its borrow",
  isNewerThan22: true,
  operands: { lhs: integerLike, rhs: integerLike },
  results: { diff: integerLike, borrow: boolLike },
  traits: ["pure", "elementwise"],
  sameTypes: [["lhs", "rhs", "diff"]],
  inferResults: ({ lhs }) => [lhs.type, withElementOf(lhs.type, i1)],
  format: "$lhs `,` $rhs attr-dict `:` type($diff) `,` type($borrow)",
  resultNames: () => ["diff", "borrow"],
  evaluateElement({ lhs }) {
    const width = widthOf(lhs);
    return (a: bigint, b: bigint) => [a - b, BigInt(unsigned(width, a) < unsigned(width, b))];
  },
});
