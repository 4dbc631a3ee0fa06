import { bitLength, type FloatFormat, roundRatio, splitFloat } from "./float-formats.ts";

/** digits * 10^exponent, with no trailing zero. */
interface Decimal {
  readonly digits: string;
  readonly exponent: number;
}

const SHORT_DIGITS = 6;
const MAX_PADDING_ZEROS = 3;
/** LLVM's estimate of log2(10). It decides how many digits are cut before rounding, which shows in the last digit. */
const [BITS, PER_DIGITS] = [196, 59];

function toDecimal(significand: bigint, binaryExponent: number, precision: number): Decimal {
  const zeros = bitLength(significand & -significand) - 1;
  const [odd, power] = [significand >> BigInt(zeros), binaryExponent + zeros];
  const exact = power >= 0 ? odd << BigInt(power) : odd * 5n ** BigInt(-power);
  const spareBits = bitLength(exact) - Math.ceil((precision * BITS) / PER_DIGITS);
  const cut = Math.max(0, Math.floor((spareBits * PER_DIGITS) / BITS));
  const kept = String(exact / 10n ** BigInt(cut));
  const dropped = Math.max(0, kept.length - precision);
  const rounded = String(BigInt(kept.slice(0, precision)) + (kept[precision] >= "5" ? 1n : 0n));
  const digits = rounded.replace(/0+$/, "");
  return { digits, exponent: Math.min(power, 0) + cut + dropped + rounded.length - digits.length };
}

function shortForm({ digits, exponent }: Decimal): string {
  const power = exponent + digits.length - 1;
  const magnitude = String(Math.abs(power)).padStart(2, "0");
  return `${digits[0]}.${digits.slice(1).padEnd(SHORT_DIGITS, "0")}e${power < 0 ? "-" : "+"}${magnitude}`;
}

/** Nothing for a whole number, which would read back as an integer. */
function fullForm({ digits, exponent }: Decimal, precision: number): string | undefined {
  const power = exponent + digits.length - 1;
  const scientific = exponent >= 0 ? exponent > MAX_PADDING_ZEROS || power >= precision : -power > MAX_PADDING_ZEROS;
  if (scientific) return `${digits[0]}.${digits.slice(1) || "0"}E${power < 0 ? "" : "+"}${power}`;
  if (exponent >= 0) return undefined;
  return power >= 0
    ? `${digits.slice(0, power + 1)}.${digits.slice(power + 1)}`
    : `0.${"0".repeat(-power - 1)}${digits}`;
}

/** The text that MLIR prints: six digits where they read back exactly, else all digits, else the bits in hex. */
export function spellFloat(f: FloatFormat, bits: bigint): string {
  const parts = splitFloat(f, bits);
  const hex = `0x${bits.toString(16).toUpperCase()}`;
  if (parts.kind !== "finite") return hex;
  const sign = parts.negative ? "-" : "";
  if (parts.significand === 0n) return `${sign}0.000000e+00`;
  const short = toDecimal(parts.significand, parts.exponent, SHORT_DIGITS);
  const scale = (power: number): bigint => 10n ** BigInt(Math.max(power, 0));
  if (roundRatio(f, parts.negative, BigInt(short.digits) * scale(short.exponent), scale(-short.exponent)) === bits)
    return sign + shortForm(short);
  const precision = 2 + Math.floor(((f.fractionBits + 1) * PER_DIGITS) / BITS);
  const full = fullForm(toDecimal(parts.significand, parts.exponent, precision), precision);
  return full === undefined ? hex : sign + full;
}
