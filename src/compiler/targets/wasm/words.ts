import type { Operation } from "../../../dialects/kit.ts";
import * as tessera from "../../../dialects/tessera/ops.ts";
import { QUADS_DOT, RELAXED_SIMD, SIGNED_QUADS_DOT } from "../../../runtime/wasm-features.ts";

// The ops on vectors of words of narrow integers.

/** `args` push the operands, and `features` are those of the variant that is being written. */
type Emit = (it: {
  readonly op: Operation;
  readonly args: readonly string[];
  readonly features?: readonly string[];
}) => string;

const fixed =
  (instruction: string): Emit =>
  ({ args }): string =>
    `${args.join(" ")} ${instruction}`;

/** The even bytes and the odd ones, each in 16 bits. */
const bytesApart = (words: string, shift: string): string[] => [
  `${words} i32.const 8 i16x8.shl i32.const 8 i16x8.${shift}`,
  `${words} i32.const 8 i16x8.${shift}`,
];

/** Whether the engine's relaxed product of quads is this very op. Nibbles read the same with a sign and without. */
export function isRelaxedQuads({ def }: Operation, features: readonly string[]): boolean {
  const isUnsigned = features.includes(QUADS_DOT) && (def === tessera.DotQuads || def === tessera.DotNibbles);
  return (
    isUnsigned ||
    (features.includes(SIGNED_QUADS_DOT) && (def === tessera.DotSignedQuads || def === tessera.DotNibbles))
  );
}

/** The relaxed products take their signed side first. */
export const addQuads = ([left, right]: readonly string[], total: string): string =>
  `${right} ${left} ${total} i32x4.relaxed_dot_i8x16_i7x16_add_s`;

/** The products of the even bytes and those of the odd ones, by `product`, which `sum` adds. */
function byHalves([left, right]: readonly string[], leftShift: string, product: string, sum: string): string {
  const signed = bytesApart(right, "shr_s");
  return `${bytesApart(left, leftShift)
    .map((half, i) => `${half} ${signed[i]} ${product}`)
    .join(" ")} ${sum}`;
}

const dotQuads =
  (leftShift: string): Emit =>
  ({ op, args, features = [] }): string =>
    isRelaxedQuads(op, features)
      ? addQuads(args, "v128.const i32x4 0 0 0 0")
      : byHalves(args, leftShift, "i32x4.dot_i16x8_s", "i32x4.add");

export const ON_WORDS: Readonly<Record<string, Emit>> = {
  "tessera.dot_pairs": fixed("i32x4.dot_i16x8_s"),
  "tessera.add_pairs": fixed("i16x8.add"),
  "tessera.sub_pairs": fixed("i16x8.sub"),
  "tessera.dot_nibble_pairs": ({ args, features }) =>
    features?.includes(RELAXED_SIMD)
      ? `${args[1]} ${args[0]} i16x8.relaxed_dot_i8x16_i7x16_s`
      : byHalves(args, "shr_u", "i16x8.mul", "i16x8.add"),
  "tessera.dot_nibbles": dotQuads("shr_u"),
  "tessera.dot_quads": dotQuads("shr_u"),
  "tessera.dot_signed_quads": dotQuads("shr_s"),
};
