import { saturated } from "../../builder/conversions.ts";
import { BOOL, type ElementType, INT32, INT64, signed, unsigned } from "../../builder/element-types.ts";
import { refuse } from "../../builder/refusal.ts";
import type { ScalarExpr } from "../../builder/scalar.ts";
import { requireShape } from "../../builder/views.ts";
import * as arith from "../../dialects/arith/ops.ts";
import type { NumberAttr, Rule } from "../../dialects/kit.ts";
import * as math from "../../dialects/math/ops.ts";
import * as tosa from "../../dialects/tosa/ops.ts";
import { define } from "./define.ts";
import { applyScale, narrowed, roundingShift } from "./fixed-point.ts";

type Formula = (...elements: ScalarExpr[]) => ScalarExpr;

/** Narrow floats are rounded once, at the end. */
function pointwise<Name extends string>(def: tosa.Elementwise<Name>, formula: Formula): Rule {
  return define(def, ({ op }, site) =>
    site.program.map(op.operands.map(site.tensor), (...elements) => formula(...elements).to(site.typeOf(op.result))),
  );
}

const integer = (x: ScalarExpr): ScalarExpr => (x.isFloat ? refuse(`it needs integers, not ${x.type.name}`) : x);

/** Of a number and a NaN, `IGNORE` takes the number. */
export function extremum(
  side: "min" | "max",
  nanMode: "PROPAGATE" | "IGNORE",
): (a: ScalarExpr, b: ScalarExpr) => ScalarExpr {
  return (a, b) =>
    a.isFloat && nanMode === "IGNORE" ? a.apply(side === "min" ? arith.MinNumF : arith.MaxNumF, b) : a[side](b);
}

const lowerMul = define(tosa.Mul, ({ input1, input2, shift, output }, site) => {
  const type = site.typeOf(output);
  const amount = site.scalar(shift).to(INT64);
  return site.program.map([input1, input2].map(site.tensor), (a, b) =>
    a.isFloat || amount.is(0)
      ? a.to(type).mul(b.to(type))
      : roundingShift(a.to(INT64).mul(b.to(INT64)), amount).to(type),
  );
});

const lowerRightShift = define(tosa.ArithmeticRightShift, ({ input1, input2, round }, site) =>
  site.program.map([input1, input2].map(site.tensor), (x, amount) => {
    const shifted = integer(x).apply(arith.ShRSI, amount);
    if (!round) return shifted;
    const lastBit = x.apply(arith.ShRSI, amount.max(1).sub(1)).and(1);
    return shifted.add(amount.gt(0).select(lastBit, 0));
  }),
);

/** A type that holds the sum of three integers of `type`. */
const roomFor = ({ mlir }: ElementType): ElementType => (mlir.width < 32 ? INT32 : INT64);

const lowerNegate = define(tosa.Negate, ({ input1, input1_zp, output_zp }, site) => {
  const [from, to] = [input1_zp, output_zp].map(site.scalar);
  return site.tensor(input1).map((x) => {
    if (x.isFloat) return x.neg();
    const wide = roomFor(x.type);
    return narrowed(from.to(wide).add(to.to(wide)).sub(x.to(wide)), x.type);
  });
});

const lowerClamp = define(tosa.Clamp, ({ input, min_val, max_val, nan_mode }, site) =>
  site.tensor(input).map((x) => {
    const bound = ({ value }: NumberAttr): ScalarExpr => x.like(value);
    return extremum("min", nan_mode)(extremum("max", nan_mode)(x, bound(min_val)), bound(max_val));
  }),
);

const FRACTION_BITS = 7;

const lowerTable = define(tosa.Table, ({ input1, table }, site) => {
  const [x, entries] = [input1, table].map(site.tensor);
  const { width } = x.type.mlir;
  if (x.type.kind !== "signed" || (width !== 8 && width !== 16)) refuse(`it needs int8 or int16, not ${x.type.name}`);
  requireShape(entries, [width === 8 ? 2 ** 8 : 2 ** (16 - FRACTION_BITS) + 1]);
  return x.map((element) => {
    const position = element
      .xor(-(2 ** (width - 1)))
      .reinterpreted(unsigned(width))
      .to(INT64);
    if (width === 8) return entries.at([position]);
    const step = 2 ** FRACTION_BITS;
    const [base, next] = [0, 1].map((k) => entries.at([position.div(step).add(k)]).to(INT32));
    return base.mul(step).add(next.sub(base).mul(position.rem(step).to(INT32)));
  });
});

const lowerCast = define(tosa.Cast, ({ input, output }, site) => {
  const type = site.typeOf(output);
  return site.tensor(input).map((x) => {
    if (!x.isFloat || type.kind === "float" || type === BOOL) return x.to(type);
    return saturated(x.eq(x).select(x, 0).widened().round(), type);
  });
});

const lowerRescale = define(tosa.Rescale, (op, site) => {
  const [x, multipliers, shifts] = [op.input, op.multiplier, op.shift].map(site.tensor);
  const type = site.typeOf(op.output);
  // The flags, and not the types, say which integers are unsigned.
  const seenAs = ({ kind, mlir }: ElementType, isUnsigned: boolean): ElementType =>
    (isUnsigned || kind === "unsigned" ? unsigned : signed)(mlir.width);
  const source = seenAs(x.type, op.input_unsigned);
  const target = seenAs(type, op.output_unsigned);
  const from = site.scalar(op.input_zp).reinterpreted(source).to(INT64);
  const to = site.scalar(op.output_zp).reinterpreted(target).to(INT64);
  for (const list of [multipliers, shifts]) requireShape(list, [op.per_channel ? x.shape[x.rank - 1] : 1]);
  const roundsTwice = op.scale32 && op.rounding_mode === "DOUBLE_ROUND";
  return x.map((element, i) => {
    const channel = op.per_channel ? i.slice(-1) : [0];
    const centered = element.reinterpreted(source).to(INT64).sub(from);
    const scaled = applyScale(centered, multipliers.at(channel), shifts.at(channel), roundsTwice);
    return narrowed(scaled.add(to), target).reinterpreted(type);
  });
});

const lowerApplyScale = define(tosa.ApplyScale, ({ op, rounding_mode }, site) =>
  site.program.map(op.operands.map(site.tensor), (value, multiplier, shift) =>
    applyScale(value, multiplier, shift, rounding_mode === "DOUBLE_ROUND"),
  ),
);

export const elementwiseLowerings: readonly Rule[] = [
  pointwise(tosa.Abs, (x) => x.abs()),
  pointwise(tosa.BitwiseNot, (x) => x.not()),
  pointwise(tosa.Ceil, (x) => x.math(math.Ceil)),
  pointwise(tosa.Clz, (x) => integer(x).apply(math.CountLeadingZeros)),
  pointwise(tosa.Cos, (x) => x.math(math.Cos)),
  pointwise(tosa.Erf, (x) => x.math(math.Erf)),
  pointwise(tosa.Exp, (x) => x.exp()),
  pointwise(tosa.Floor, (x) => x.floor()),
  pointwise(tosa.Log, (x) => x.log()),
  pointwise(tosa.LogicalNot, (x) => x.not()),
  pointwise(tosa.Reciprocal, (x) => x.like(1).div(x)),
  pointwise(tosa.Rsqrt, (x) => x.math(math.Rsqrt)),
  pointwise(tosa.Sigmoid, (x) => x.widened().like(1).div(x.widened().neg().exp().add(1))),
  pointwise(tosa.Sin, (x) => x.math(math.Sin)),
  pointwise(tosa.Tanh, (x) => x.tanh()),
  pointwise(tosa.Add, (a, b) => a.add(b)),
  pointwise(tosa.Sub, (a, b) => a.sub(b)),
  pointwise(tosa.IntDiv, (a, b) => a.div(b)),
  pointwise(tosa.Pow, (a, b) => a.math(math.PowF, b)),
  ...[tosa.BitwiseAnd, tosa.LogicalAnd].map((def) => pointwise(def, (a, b) => a.and(b))),
  ...[tosa.BitwiseOr, tosa.LogicalOr].map((def) => pointwise(def, (a, b) => a.or(b))),
  ...[tosa.BitwiseXor, tosa.LogicalXor].map((def) => pointwise(def, (a, b) => a.xor(b))),
  pointwise(tosa.LogicalLeftShift, (a, b) => integer(a).apply(arith.ShLI, b)),
  pointwise(tosa.LogicalRightShift, (a, b) => integer(a).apply(arith.ShRUI, b)),
  pointwise(tosa.Equal, (a, b) => a.eq(b)),
  pointwise(tosa.Greater, (a, b) => a.gt(b)),
  pointwise(tosa.GreaterEqual, (a, b) => a.ge(b)),
  define(tosa.Maximum, ({ op, nan_mode }, site) =>
    site.program.map(op.operands.map(site.tensor), extremum("max", nan_mode)),
  ),
  define(tosa.Minimum, ({ op, nan_mode }, site) =>
    site.program.map(op.operands.map(site.tensor), extremum("min", nan_mode)),
  ),
  define(tosa.Select, ({ op }, site) =>
    site.program.map(op.operands.map(site.tensor), (condition, a, b) => condition.select(a, b)),
  ),
  lowerMul,
  lowerRightShift,
  lowerNegate,
  lowerClamp,
  lowerTable,
  lowerCast,
  lowerRescale,
  lowerApplyScale,
];
