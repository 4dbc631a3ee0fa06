// Casts from and to the float types that machines lack, as integer ops on their bits.
import * as arith from "../../dialects/arith/ops.ts";
import {
  bf16,
  elementOf,
  FloatType,
  f32,
  IntegerType,
  i16,
  i32,
  type Operation,
  type Rule,
  required,
  type Type,
  type Value,
  withElementOf,
} from "../../dialects/kit.ts";
import { Int, Real } from "../../dialects/math/formula.ts";
import { decode, encode, roundTo } from "../../dialects/math/narrow-floats.ts";
import { expansion, hasConstants } from "./expansion.ts";

const f8E8M0 = required(FloatType.named("f8E8M0FNU"), "f8E8M0FNU");
const f4E2M1 = required(FloatType.named("f4E2M1FN"), "f4E2M1FN");

const sourceOf = (op: Operation): Type => elementOf(op.operand(0).type);
const targetOf = (op: Operation): Type => elementOf(op.result.type);

/** `x` in a wider or a narrower type. */
function resized(x: Real, type: Type, flags: object = {}): Real {
  return x.with(x.cast(arith.widthOf({ type }) > x.width ? arith.ExtF : arith.TruncF, type, flags));
}

/** The rules for the casts of one type. */
export interface NarrowCasts {
  readonly rules: readonly Rule[];
  /** Whether the rules must convert this cast. */
  covers(op: Operation): boolean;
}

function narrowCasts(
  type: FloatType,
  isWideType: (other: Type) => boolean,
  widen: (narrow: Real) => Real,
  narrow: (wide: Real, mode: arith.RoundingMode) => Int,
): NarrowCasts {
  const isExtension = (op: Operation): boolean => sourceOf(op) === type && isWideType(targetOf(op));
  const isTruncation = (op: Operation): boolean => targetOf(op) === type && isWideType(sourceOf(op));
  const extension = expansion(
    arith.ExtF,
    ({ op, in: source, fastmath }, b) => resized(widen(new Real(b, source)), targetOf(op), { fastmath }),
    ({ op }) => isExtension(op) && hasConstants(op.result.type),
    `expand-extf-from-${type}`,
  );
  const truncation = expansion(
    arith.TruncF,
    ({ in: source, fastmath, roundingmode = "to_nearest_even" }, b) => {
      const given = new Real(b, source);
      const wide = given.width < f32.width ? resized(given, f32, { fastmath }) : given;
      return new Real(b, narrow(wide, roundingmode).cast(arith.Bitcast, type));
    },
    ({ op }) => isTruncation(op) && hasConstants(op.result.type),
    `expand-truncf-to-${type}`,
  );
  return {
    rules: [extension, truncation],
    covers: (op) => (op.def === arith.ExtF && isExtension(op)) || (op.def === arith.TruncF && isTruncation(op)),
  };
}

/** Rounds once, in the type of `x`. */
function roundedBits(x: Real, { format }: FloatType, mode: arith.RoundingMode): Int {
  return encode(resized(roundTo(x, format, mode), f32), format).resize(IntegerType.get(format.width));
}

/** The upper half of the bits, rounded to even. */
function nearestBf16(x: Real): Int {
  const isNoNumber = x.isNaN();
  const underHalf = new Int(x.b, arith.constant(x.b, x.typeWith(i32), 0x7fff));
  const quietNaN = new Int(x.b, arith.constant(x.b, x.typeWith(i16), 0x7fc0));
  const dropped = underHalf.of(16);
  const one = underHalf.of(1);
  const bits = x.bits();
  const increment = bits.shru(dropped).and(one).add(underHalf);
  return bits.add(increment).shru(dropped).resize(i16).unless(isNoNumber, quietNaN);
}

/** The seven positive numbers are 0.5, and 1 and 1.5 times 1, 2 and 4. */
function decodeF4(x: Real): Real {
  const bits = x.bits();
  const [zero, one, two, four, seven] = [0, 1, 2, 4, 7].map((number) => bits.of(number));
  const magnitude = bits.and(seven);
  const fractionPlace = new Int(x.b, arith.constant(x.b, x.typeWith(i32), 20));
  const lowBits = magnitude.shl(two).unless(magnitude.is("eq", one), zero).resize(i32, arith.ExtUI).shl(fractionPlace);
  const [none, fromTwo, belowTwo] = [0, 0x40000000, 0x3f000000].map((number) => lowBits.of(number));
  const highBits = belowTwo.unless(magnitude.is("uge", four), fromTwo).unless(magnitude.is("eq", zero), none);
  const signBit = lowBits.of(2 ** 31);
  const sign = none.unless(bits.is("uge", 8), signBit);
  return lowBits.add(highBits).add(sign).asReal();
}

const isMachineFloat = (type: Type): boolean => [16, 32, 64].includes(arith.widthOf({ type }));

export const bf16Casts: NarrowCasts = narrowCasts(
  bf16,
  (other) => other === f32,
  (x) => x.bits().resize(i32, arith.ExtUI).shl(16).asReal(),
  (x, mode) => (mode === "to_nearest_even" ? nearestBf16(x) : roundedBits(x, bf16, mode)),
);

export const f8E8M0Casts: NarrowCasts = narrowCasts(
  f8E8M0,
  isMachineFloat,
  (x) => decode(x.bits().resize(i32, arith.ExtUI), f8E8M0.format),
  (x, mode) => roundedBits(x, f8E8M0, mode),
);

export const f4E2M1Casts: NarrowCasts = narrowCasts(f4E2M1, isMachineFloat, decodeF4, (x, mode) =>
  roundedBits(x, f4E2M1, mode),
);

/** The power of two that a scale stands for, as a `type`. A scale of a wider type gives its exponent. */
function powerOf(scale: Real, type: Type, fastmath: unknown): Real {
  const isPower = elementOf(scale.type) === f8E8M0;
  const power = isPower ? scale : resized(scale.abs(), f8E8M0, { fastmath, roundingmode: "toward_zero" });
  return resized(power, type, { fastmath });
}

function hasUsableScale({ in: source, scale }: { readonly in: Value; readonly scale: Value }): boolean {
  const element = elementOf(scale.type);
  const hasSameShape = withElementOf(source.type, element) === scale.type;
  return hasSameShape && (element === f8E8M0 || arith.widthOf(scale) > f8E8M0.width);
}

/** scaling_extf(x, scale) -> extf(x) * extf(scale) */
const scalingExtension = expansion(
  arith.ScalingExtF,
  ({ op, in: source, scale, fastmath }, b) => {
    const factor = powerOf(new Real(b, scale), targetOf(op), fastmath);
    return resized(new Real(b, source), targetOf(op), { fastmath }).binary(arith.MulF, factor, { fastmath });
  },
  (view) => hasUsableScale(view) && arith.widthOf(view.out) > f8E8M0.width,
);

/** scaling_truncf(x, scale) -> truncf(x / extf(scale)) */
const scalingTruncation = expansion(
  arith.ScalingTruncF,
  ({ op, in: source, scale, fastmath, roundingmode }, b) => {
    const divisor = powerOf(new Real(b, scale), sourceOf(op), fastmath);
    const quotient = new Real(b, source).binary(arith.DivF, divisor, { fastmath });
    return resized(quotient, targetOf(op), { fastmath, roundingmode });
  },
  (view) => hasUsableScale(view) && arith.widthOf(view.in) > f8E8M0.width,
);

export const scalingRules: readonly Rule[] = [scalingExtension, scalingTruncation];
