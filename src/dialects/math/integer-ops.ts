import { unsigned, widthOf } from "../arith/ops.ts";
import { bitLength, defineOp, integerLike, OpDef, poison } from "../kit.ts";

type NoParts = Record<never, never>;
export type IntegerUnarySlots = {
  operands: { operand: typeof integerLike };
  attributes: NoParts;
  results: { result: typeof integerLike };
  regions: NoParts;
  successors: NoParts;
};

const traits = ["pure", "sameOperandsAndResultType", "elementwise"] as const;

function unary(
  name: string,
  summary: string,
  compute: (value: bigint, width: number) => bigint | number,
): OpDef<IntegerUnarySlots> {
  return new OpDef<IntegerUnarySlots>(`math.${name}`, {
    summary,
    operands: { operand: integerLike },
    results: { result: integerLike },
    traits,
    format: "$operand attr-dict `:` type($result)",
    evaluateElement({ result }) {
      const width = widthOf(result);
      return (value: bigint) => BigInt(compute(value, width));
    },
  });
}

export const AbsI = unary("absi", "Integer magnitude; the most negative value stays", (x) => (x < 0n ? -x : x));
export const CountLeadingZeros = unary(
  "ctlz",
  "The number of zeros above the highest one",
  (x, width) => width - bitLength(unsigned(width, x)),
);
export const CountTrailingZeros = unary("cttz", "The number of zeros below the lowest one", (x, width) =>
  x === 0n ? width : bitLength(x & -x) - 1,
);
export const CtPop = unary(
  "ctpop",
  "The number of ones",
  (x, width) => unsigned(width, x).toString(2).replaceAll("0", "").length,
);

function wrappingPower(base: bigint, exponent: bigint, width: number): bigint {
  let result = 1n;
  for (let square = base, rest = exponent; rest > 0n; rest >>= 1n, square = unsigned(width, square * square))
    if (rest & 1n) result = unsigned(width, result * square);
  return result;
}

export const IPowI = defineOp("math.ipowi", {
  summary: "A signed integer to a signed power, rounding towards zero",
  operands: { lhs: integerLike, rhs: integerLike },
  results: { result: integerLike },
  traits,
  format: "$lhs `,` $rhs attr-dict `:` type($result)",
  evaluateElement:
    ({ result }) =>
    (base: bigint, exponent: bigint) => {
      if (exponent >= 0n) return wrappingPower(base, exponent, widthOf(result));
      if (base === 0n) return poison;
      return base * base === 1n ? base ** (exponent & 1n) : 0n;
    },
});
