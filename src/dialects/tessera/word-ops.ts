import { anyOf, defineOp, exactly, i32, vectorOf } from "../kit.ts";

// An i32 as a word of narrow integers: a pair of 16 bits each, or a quad of 8. CPUs multiply vectors of those at once.

export const WORD_BITS = 32;
const HALF_BITS = 16;

const lowOf = (pair: bigint): bigint => BigInt.asIntN(HALF_BITS, pair);
const highOf = (pair: bigint): bigint => lowOf(pair >> BigInt(HALF_BITS));

const word = exactly(i32, "32-bit signless integer");
const words = anyOf([word, vectorOf(word)]);
const binary = {
  operands: { lhs: words, rhs: words },
  results: { result: words },
  traits: ["pure", "sameOperandsAndResultType", "elementwise"],
  format: "$lhs `,` $rhs attr-dict `:` type($result)",
} as const;

export const DotPairs = defineOp("tessera.dot_pairs", {
  summary: "The product of the low halves plus the product of the high halves, all signed",
  ...binary,
  evaluateElement: () => (a: bigint, b: bigint) => BigInt.asIntN(32, lowOf(a) * lowOf(b) + highOf(a) * highOf(b)),
});

export const SubPairs = defineOp("tessera.sub_pairs", {
  summary: "Subtracts each half from the same half, wrapping around",
  ...binary,
  evaluateElement: () => (a: bigint, b: bigint) =>
    (lowOf(highOf(a) - highOf(b)) << BigInt(HALF_BITS)) | BigInt.asUintN(HALF_BITS, a - b),
});

export const DotQuads = defineOp("tessera.dot_quads", {
  summary: "The sum of the products of four unsigned bytes on the left and four signed bytes on the right",
  ...binary,
  evaluateElement: () => (a: bigint, b: bigint) =>
    [0n, 8n, 16n, 24n].reduce((sum, at) => sum + BigInt.asUintN(8, a >> at) * BigInt.asIntN(8, b >> at), 0n),
});
