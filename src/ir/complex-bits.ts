// At run time a complex number is a bigint of its bits, the real part lowest, so that every op can move it as it is.
import { wrapInteger } from "./attributes.ts";
import { decodeFloat, encodeFloat } from "./float-formats.ts";
import { type ComplexType, FloatType, type NumberType } from "./types.ts";

type Part = number | bigint;

/** The complex numbers whose real and imaginary parts alternate in `parts`, each rounded to its type. */
export function joinComplex({ part }: ComplexType, parts: ArrayLike<Part>): bigint[] {
  const { width } = part as NumberType;
  const bitsOf = (value: Part): bigint =>
    part instanceof FloatType ? encodeFloat(part.format, Number(value)) : BigInt.asUintN(width, BigInt(value));
  return Array.from(
    { length: parts.length / 2 },
    (_, i) => bitsOf(parts[2 * i]) | (bitsOf(parts[2 * i + 1]) << BigInt(width)),
  );
}

/** The real and the imaginary part. */
export function splitComplex(type: ComplexType, bits: bigint): Part[] {
  const part = type.part as NumberType;
  return [BigInt.asUintN(part.width, bits), bits >> BigInt(part.width)].map((each) =>
    part instanceof FloatType ? decodeFloat(part.format, each) : wrapInteger(part, each),
  );
}
