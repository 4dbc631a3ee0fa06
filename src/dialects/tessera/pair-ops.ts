import { anyOf, defineOp, exactly, i32, vectorOf } from "../kit.ts";

// A pair is an i32 that holds two signed integers of 16 bits. Every CPU multiplies vectors of them in one instruction.

export const HALF_BITS = 16;

const lowOf = (pair: bigint): bigint => BigInt.asIntN(HALF_BITS, pair);
const highOf = (pair: bigint): bigint => lowOf(pair >> BigInt(HALF_BITS));

const pair = exactly(i32, "32-bit signless integer");
const pairs = anyOf([pair, vectorOf(pair)]);
const binary = {
  operands: { lhs: pairs, rhs: pairs },
  results: { result: pairs },
  traits: ["pure", "sameOperandsAndResultType", "elementwise"],
  format: "$lhs `,` $rhs attr-dict `:` type($result)",
} as const;

export const DotPairs = defineOp("tessera.dot_pairs", {
  summary: "The product of the low halves plus the product of the high halves",
  ...binary,
  evaluateElement: () => (a: bigint, b: bigint) => BigInt.asIntN(32, lowOf(a) * lowOf(b) + highOf(a) * highOf(b)),
});

export const SubPairs = defineOp("tessera.sub_pairs", {
  summary: "Subtracts each half from the same half, wrapping around",
  ...binary,
  evaluateElement: () => (a: bigint, b: bigint) =>
    (lowOf(highOf(a) - highOf(b)) << BigInt(HALF_BITS)) | BigInt.asUintN(HALF_BITS, a - b),
});
