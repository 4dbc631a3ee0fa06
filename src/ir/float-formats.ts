export interface FloatFormat {
  readonly name: string;
  readonly width: number;
  readonly exponentBits: number;
  /** Stored fraction bits, without any leading one. */
  readonly fractionBits: number;
  readonly bias: number;
  /** How NaN is encoded. Only "ieee" formats have infinities. */
  readonly nan: "ieee" | "allOnes" | "negativeZero" | "none";
}

function format(
  name: string,
  width: number,
  exponentBits: number,
  fractionBits: number,
  nan: FloatFormat["nan"] = "ieee",
  bias = 2 ** (exponentBits - 1) - 1,
): FloatFormat {
  return { name, width, exponentBits, fractionBits, bias, nan };
}

export const FLOAT_FORMATS: readonly FloatFormat[] = [
  format("f4E2M1FN", 4, 2, 1, "none"),
  format("f6E2M3FN", 6, 2, 3, "none"),
  format("f6E3M2FN", 6, 3, 2, "none"),
  format("f8E5M2", 8, 5, 2),
  format("f8E4M3", 8, 4, 3),
  format("f8E4M3FN", 8, 4, 3, "allOnes"),
  format("f8E5M2FNUZ", 8, 5, 2, "negativeZero", 16),
  format("f8E4M3FNUZ", 8, 4, 3, "negativeZero", 8),
  format("f8E4M3B11FNUZ", 8, 4, 3, "negativeZero", 11),
  format("f8E3M4", 8, 3, 4),
  format("f8E8M0FNU", 8, 8, 0, "allOnes"),
  format("bf16", 16, 8, 7),
  format("f16", 16, 5, 10),
  format("tf32", 19, 8, 10),
  format("f32", 32, 8, 23),
  format("f64", 64, 11, 52),
  format("f80", 80, 15, 63),
  format("f128", 128, 15, 112),
];

/** significand * 2^exponent, or a value that is not finite. */
export type FloatParts =
  | { readonly kind: "finite"; readonly negative: boolean; readonly significand: bigint; readonly exponent: number }
  | { readonly kind: "infinity" | "nan"; readonly negative: boolean };

const ones = (count: number): bigint => (1n << BigInt(count)) - 1n;
/** A format with no fraction is a bare power of two: it has no sign and no zero. */
const isPowerOfTwo = (f: FloatFormat): boolean => f.fractionBits === 0;
/** f80 stores its leading one. */
const storedBits = (f: FloatFormat): number => (isPowerOfTwo(f) ? 0 : f.width - 1 - f.exponentBits);
const signBit = (f: FloatFormat): bigint => (isPowerOfTwo(f) ? 0n : 1n << BigInt(f.width - 1));

export function bitLength(value: bigint): number {
  return value === 0n ? 0 : value.toString(2).length;
}

export function splitFloat(f: FloatFormat, bits: bigint): FloatParts {
  const negative = (bits & signBit(f)) !== 0n;
  const biased = Number((bits >> BigInt(storedBits(f))) & ones(f.exponentBits));
  const fraction = bits & ones(f.fractionBits);
  const topExponent = biased === 2 ** f.exponentBits - 1;
  if (f.nan === "ieee" && topExponent) return { kind: fraction === 0n ? "infinity" : "nan", negative };
  if (f.nan === "allOnes" && topExponent && fraction === ones(f.fractionBits)) return { kind: "nan", negative };
  if (f.nan === "negativeZero" && bits === signBit(f)) return { kind: "nan", negative };
  const subnormal = biased === 0 && !isPowerOfTwo(f);
  const significand = subnormal ? fraction : fraction | (1n << BigInt(f.fractionBits));
  return { kind: "finite", negative, significand, exponent: (subnormal ? 1 : biased) - f.bias - f.fractionBits };
}

function assemble(f: FloatFormat, negative: boolean, biased: number, significand: bigint): bigint {
  return (negative ? signBit(f) : 0n) | (BigInt(biased) << BigInt(storedBits(f))) | (significand & ones(storedBits(f)));
}

function nanBits(f: FloatFormat): bigint {
  if (f.nan === "ieee") return assemble(f, false, 2 ** f.exponentBits - 1, 3n << BigInt(f.fractionBits - 1));
  if (f.nan === "allOnes") return ones(f.exponentBits + f.fractionBits);
  return f.nan === "negativeZero" ? signBit(f) : 0n;
}

/** Infinity, or else NaN, or else the largest value. */
function overflowBits(f: FloatFormat, negative: boolean): bigint {
  const top = 2 ** f.exponentBits - 1;
  if (f.nan === "ieee") return assemble(f, negative, top, 1n << BigInt(f.fractionBits));
  return f.nan === "negativeZero" ? nanBits(f) : assemble(f, negative, top, ones(f.fractionBits));
}

/** The bits nearest to numerator / denominator, ties to even. */
export function roundRatio(f: FloatFormat, negative: boolean, numerator: bigint, denominator: bigint): bigint {
  const zero = negative && f.nan !== "negativeZero" ? signBit(f) : 0n;
  if (numerator === 0n) return zero;
  const scaled = (by: number): [bigint, bigint] =>
    by >= 0 ? [numerator << BigInt(by), denominator] : [numerator, denominator << BigInt(-by)];
  let exponent = bitLength(numerator) - bitLength(denominator);
  const [above, below] = scaled(-exponent);
  if (above < below) exponent--;
  exponent = Math.max(exponent, (isPowerOfTwo(f) ? 0 : 1) - f.bias);
  const [top, bottom] = scaled(f.fractionBits - exponent);
  let significand = top / bottom;
  const twiceRest = 2n * (top % bottom);
  if (twiceRest > bottom || (twiceRest === bottom && significand & 1n)) significand++;
  if (significand === 0n) return zero;
  if (significand >> BigInt(f.fractionBits + 1)) [significand, exponent] = [significand >> 1n, exponent + 1];
  const biased = significand >> BigInt(f.fractionBits) ? exponent + f.bias : 0;
  if (biased > 2 ** f.exponentBits - (f.nan === "ieee" ? 2 : 1)) return overflowBits(f, negative);
  return assemble(f, negative, biased, significand);
}

export function joinFloat(f: FloatFormat, parts: FloatParts): bigint {
  if (parts.kind !== "finite") return parts.kind === "nan" ? nanBits(f) : overflowBits(f, parts.negative);
  const { negative, significand, exponent } = parts;
  return roundRatio(f, negative, significand << BigInt(Math.max(exponent, 0)), 1n << BigInt(Math.max(-exponent, 0)));
}

const scratch = new DataView(new ArrayBuffer(8));
const DOUBLE = format("f64", 64, 11, 52);

export function encodeFloat(f: FloatFormat, value: number): bigint {
  if (Number.isNaN(value)) return nanBits(f);
  if (f.name === "f32") {
    scratch.setFloat32(0, value);
    return BigInt(scratch.getUint32(0));
  }
  scratch.setFloat64(0, value);
  const bits = scratch.getBigUint64(0);
  return f.name === "f64" ? bits : joinFloat(f, splitFloat(DOUBLE, bits));
}

/** Exact for formats of up to 64 bits. */
export function decodeFloat(f: FloatFormat, bits: bigint): number {
  if (f.name === "f32") {
    scratch.setUint32(0, Number(bits));
    return scratch.getFloat32(0);
  }
  scratch.setBigUint64(0, f.name === "f64" ? bits : joinFloat(DOUBLE, splitFloat(f, bits)));
  return scratch.getFloat64(0);
}

export function roundFloat(f: FloatFormat, value: number): number {
  if (f.width >= 64) return value;
  return f.name === "f32" ? Math.fround(value) : decodeFloat(f, encodeFloat(f, value));
}

export function largestFinite(format: FloatFormat): number {
  return decodeFloat(format, encodeFloat(format, Infinity) - (format.nan === "none" ? 0n : 1n));
}
