import { anyOf, defineOp, exactly, i32, poison, vectorOf } from "../kit.ts";

// An i32 as a word of narrow integers: a pair of 16 bits each, or a quad of 8. CPUs multiply vectors of those at once.

export const WORD_BITS = 32;
const HALF_BITS = 16;

const lowOf = (pair: bigint): bigint => BigInt.asIntN(HALF_BITS, pair);
const highOf = (pair: bigint): bigint => lowOf(pair >> BigInt(HALF_BITS));

const word = exactly(i32, "32-bit signless integer");
export const words = anyOf([word, vectorOf(word)]);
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

const pairOf = (low: bigint, high: bigint): bigint =>
  (lowOf(high) << BigInt(HALF_BITS)) | BigInt.asUintN(HALF_BITS, low);

export const AddPairs = defineOp("tessera.add_pairs", {
  summary: "Adds each half to the same half, wrapping around",
  ...binary,
  evaluateElement: () => (a: bigint, b: bigint) => pairOf(a + b, highOf(a) + highOf(b)),
});

export const SubPairs = defineOp("tessera.sub_pairs", {
  summary: "Subtracts each half from the same half, wrapping around",
  ...binary,
  evaluateElement: () => (a: bigint, b: bigint) => pairOf(a - b, highOf(a) - highOf(b)),
});

const LOW_BYTES = [0n, 8n];
const HIGH_BYTES = [16n, 24n];
const ALL_BYTES = [...LOW_BYTES, ...HIGH_BYTES];
const ABOVE_NIBBLES = 0xf0f0f0f0n;

/** Of the bytes at `shifts`. Those of `b` are signed, and `read` gives those of `a`. */
const dotOf = (a: bigint, b: bigint, shifts: readonly bigint[], read = BigInt.asUintN): bigint =>
  shifts.reduce((sum, at) => sum + read(8, a >> at) * BigInt.asIntN(8, b >> at), 0n);

export const DotQuads = defineOp("tessera.dot_quads", {
  summary: "The sum of the products of four unsigned bytes on the left and four signed bytes on the right",
  ...binary,
  evaluateElement: () => (a: bigint, b: bigint) => dotOf(a, b, ALL_BYTES),
});

export const DotSignedQuads = defineOp("tessera.dot_signed_quads", {
  summary: "The sum of the products of four signed bytes on each side",
  ...binary,
  evaluateElement: () => (a: bigint, b: bigint) => dotOf(a, b, ALL_BYTES, BigInt.asIntN),
});

export const DotNibbles = defineOp("tessera.dot_nibbles", {
  summary: "As `tessera.dot_quads`, but poison unless the bytes on the left are below 16",
  ...binary,
  evaluateElement: () => (a: bigint, b: bigint) => (a & ABOVE_NIBBLES ? poison : dotOf(a, b, ALL_BYTES)),
});

export const DotNibblePairs = defineOp("tessera.dot_nibble_pairs", {
  summary: "As `tessera.dot_nibbles`, but each half has the sum of its own two products",
  ...binary,
  evaluateElement: () => (a: bigint, b: bigint) =>
    a & ABOVE_NIBBLES ? poison : pairOf(dotOf(a, b, LOW_BYTES), dotOf(a, b, HIGH_BYTES)),
});
