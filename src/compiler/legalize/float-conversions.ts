import * as arith from "../../dialects/arith/ops.ts";
import { FloatType, f32, f64, Operation } from "../../dialects/kit.ts";
import { Bool, Int, Real } from "../../dialects/math/formula.ts";
import { toRealRoundedToOdd } from "../../dialects/math/narrow-floats.ts";
import { CarriedFloat, CarriedInteger, carrierOf, needsCarrier, widthOf } from "./carriers.ts";
import type { Conversion, Conversions, Site } from "./conversion.ts";
import { Pair } from "./pair.ts";

const resultOf = ({ result }: Operation): FloatType => result.type as FloatType;
const modeOf = (op: Operation): arith.RoundingMode | undefined =>
  (arith.TruncF.match(op) ?? arith.ScalingTruncF.match(op))?.roundingmode;

/** In an IEEE format, these give numbers that it holds. */
const NEVER_ROUNDS = /\.(negf|absf|copysign|remf|clampf|(max|min)(imum|num)f)$/;

/** The same op on the carriers, and then a rounding. f32 has twice the digits, so that rounds as if only once. */
export const computeAndRound: Conversion = ({ op, b, floats, integers }) => {
  const operands = [...floats.map(({ real }) => real), ...integers.map(({ signed }) => signed)];
  const types = op.results.map(({ type }) => (type instanceof FloatType ? carrierOf(type) : type));
  const wide = b.insert(
    new Operation(
      op.def,
      op.location,
      operands.map(({ value }) => value),
      types,
      op.properties,
    ),
  );
  return op.results.map(({ type, index }) => {
    if (!(type instanceof FloatType)) return new Bool(b, wide.results[index]);
    const real = new Real(b, wide.results[index]);
    const isExact = type.format.nan === "ieee" && NEVER_ROUNDS.test(op.name);
    return isExact ? new CarriedFloat(type, real) : CarriedFloat.rounded(type, real);
  });
};

const convert: Conversion = ({ op, floats: [x] }) =>
  arith.holdsAllOf(resultOf(op).format, x.type.format)
    ? new CarriedFloat(resultOf(op), x.real.convert(carrierOf(resultOf(op))))
    : CarriedFloat.rounded(resultOf(op), x.real, modeOf(op));

const fromInteger =
  (form: "signed" | "unsigned"): Conversion =>
  ({ op, integers: [x] }): CarriedFloat => {
    const [type, isSigned] = [resultOf(op), form === "signed" || x.padding > 0];
    if (needsCarrier(type) && x.width > f32.format.fractionBits)
      return CarriedFloat.rounded(type, toRealRoundedToOdd(x[form], isSigned));
    const real = isSigned ? x[form].toReal(carrierOf(type)) : x[form].toRealUnsigned(type);
    const isExact = type.format.nan === "ieee" && x.width <= Math.min(type.format.fractionBits + 1, type.format.bias);
    return isExact ? new CarriedFloat(type, real) : CarriedFloat.rounded(type, real);
  };

/** A result that does not fit is poison, but it still wraps: checks that its width proved must stay true. */
const toInteger: Conversion = ({ op, b, floats: [{ real }] }) => {
  const [width, carrier] = [widthOf(op.result.type), carrierOf(op.result.type)];
  return new CarriedInteger(width, new Int(b, real.cast(width < widthOf(carrier) ? arith.FPToSI : op.def, carrier)));
};

/** The operand, and the power of two at or below the scale's magnitude, in one type. */
function withScale({ op, floats }: Site): [x: Real, power: Real] {
  const type = [op.result, ...op.operands].some((value) => value.type === f64) ? f64 : f32;
  const [x, scale] = floats.map(({ real }) => real.convert(type));
  const power = scale.bits().and(scale.of(Infinity).bits()).asReal();
  return [x, power.atLeast(2 ** -f32.format.bias).unless(scale.isFinite().not(), NaN)];
}

/** Only a subnormal product of two `tf32` has digits that f32 drops and a second rounding would need. */
const multiply: Conversion = (site) => {
  const type = resultOf(site.op);
  if (type.format.name !== "tf32") return computeAndRound(site);
  const [a, b] = site.floats.map(({ real }) => real.convert(f64));
  return CarriedFloat.rounded(type, a.mul(b));
};

export const FLOAT_CONVERSIONS: Conversions = {
  "arith.mulf": multiply,
  "arith.extf": convert,
  "arith.truncf": convert,
  "arith.sitofp": fromInteger("signed"),
  "arith.uitofp": fromInteger("unsigned"),
  "arith.fptosi": toInteger,
  "arith.fptoui": toInteger,
  "arith.scaling_extf": (site) => {
    const [x, power] = withScale(site);
    return CarriedFloat.rounded(resultOf(site.op), x.mul(power));
  },
  "arith.scaling_truncf": (site) => {
    const [x, power] = withScale(site);
    const { real } = CarriedFloat.rounded(site.floats[0].type, x.div(power));
    return CarriedFloat.rounded(resultOf(site.op), real, modeOf(site.op));
  },
  "math.fma": ({ op, floats }) => {
    // The product of two narrow floats can leave the range of f32.
    const [a, b, c] = floats.map(({ real }) => real.convert(f64));
    return CarriedFloat.rounded(resultOf(op), Pair.sum(a.mul(b), c).roundedToOdd());
  },
  "math.isnormal": ({ floats: [{ real, type }] }) => {
    const { bias, fractionBits } = type.format;
    return real.isFinite().and(real.abs().is("oge", 2 ** (Math.min(fractionBits, 1) - bias)));
  },
};
