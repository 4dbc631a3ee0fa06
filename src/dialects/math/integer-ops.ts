import { type Int, type Integers, inAnyDomain, unsigned, widthOf } from "../arith/ops.ts";
import { defineOp, integerLike, OpDef, poison } from "../kit.ts";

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
  compute: (int: Integers, value: Int, width: number) => Int,
): OpDef<IntegerUnarySlots> {
  return new OpDef<IntegerUnarySlots>(`math.${name}`, {
    summary,
    operands: { operand: integerLike },
    results: { result: integerLike },
    traits,
    format: "$operand attr-dict `:` type($result)",
    evaluateElement: inAnyDomain(({ int }, { result }) => {
      const width = widthOf(result);
      return (value: Int) => compute(int, value, width);
    }),
  });
}

export const AbsI = unary("absi", "Integer magnitude; the most negative value stays", (int, x) =>
  int.less(x, 0n) ? int.subtract(0n, x) : x,
);
export const CountLeadingZeros = unary("ctlz", "The number of zeros above the highest one", (int, x, width) =>
  int.subtract(BigInt(width), int.bitLength(int.unsigned(width, x))),
);
export const CountTrailingZeros = unary("cttz", "The number of zeros below the lowest one", (int, x, width) =>
  int.countOnes(int.unsigned(width, int.and(int.xor(x, -1n), int.subtract(x, 1n)))),
);
export const CtPop = unary("ctpop", "The number of ones", (int, x, width) => int.countOnes(int.unsigned(width, x)));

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
