// Numbers as C's `printf` spells them, which is how MLIR's runner prints.
import { poison, type Scalar } from "./data.ts";
import { encodeFloat, splitFloat } from "./float-formats.ts";
import { FloatType, f64, IntegerType, type Type } from "./types.ts";

/** |x| * 10^power, rounded to the nearest whole number, and from halfway to the even one. */
function scaled(x: number, power: number): bigint {
  const parts = splitFloat(f64.format, encodeFloat(f64.format, x));
  if (parts.kind !== "finite") return 0n;
  const factor = (sign: number): bigint =>
    2n ** BigInt(Math.max(sign * parts.exponent, 0)) * 10n ** BigInt(Math.max(sign * power, 0));
  const numerator = parts.significand * factor(1);
  const denominator = factor(-1);
  const whole = numerator / denominator;
  const twiceRest = 2n * (numerator % denominator);
  return twiceRest > denominator || (twiceRest === denominator && whole % 2n === 1n) ? whole + 1n : whole;
}

function withPoint(digits: bigint, decimals: number): string {
  const text = String(digits).padStart(decimals + 1, "0");
  return decimals > 0 ? `${text.slice(0, -decimals)}.${text.slice(-decimals)}` : text;
}

/** The power of ten of the first digit, once `x` is rounded to so many more. */
function leadingPower(x: number, decimals: number): number {
  const power = Number(x.toExponential(40).split("e")[1]);
  return String(scaled(x, decimals - power)).length > decimals + 1 ? power + 1 : power;
}

const spellPower = (power: number): string => `e${power < 0 ? "-" : "+"}${String(Math.abs(power)).padStart(2, "0")}`;
const withoutZeros = (text: string): string => (text.includes(".") ? text.replace(/\.?0*$/, "") : text);

function spellMagnitude(x: number, style: FloatStyle, precision: number): string {
  if (style === "f") return withPoint(scaled(x, precision), precision);
  const decimals = style === "e" ? precision : Math.max(precision - 1, 0);
  const power = leadingPower(x, decimals);
  const digits = scaled(x, decimals - power);
  if (style === "e") return withPoint(digits, decimals) + spellPower(power);
  const isPlain = power >= -4 && power <= decimals;
  return withoutZeros(withPoint(digits, isPlain ? decimals - power : decimals)) + (isPlain ? "" : spellPower(power));
}

export type FloatStyle = "e" | "f" | "g";

/** As `%e`, `%f` or `%g` would. A NaN has no sign here. */
export function printedFloat(x: number, style: FloatStyle = "g", precision = 6): string {
  if (Number.isNaN(x)) return "nan";
  const sign = x < 0 || Object.is(x, -0) ? "-" : "";
  return sign + (Number.isFinite(x) ? spellMagnitude(x, style, precision) : "inf");
}

/** Booleans and indices have no sign. */
export function printedNumber(number: Scalar, type: Type): string {
  if (number === poison) return "poison";
  if (type instanceof FloatType) return printedFloat(Number(number));
  const isSigned = type instanceof IntegerType && type.signedness !== "unsigned" && type.width > 1;
  return String(isSigned ? number : BigInt.asUintN(type instanceof IntegerType ? type.width : 64, BigInt(number)));
}
