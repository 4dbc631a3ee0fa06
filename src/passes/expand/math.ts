import * as arith from "../../dialects/arith/ops.ts";
import {
  type AnyOpDef,
  bitLength,
  constantFloat,
  constantInt,
  DiagnosticError,
  definePass,
  elementOf,
  type FloatFormat,
  f32,
  i64,
  listOption,
  plainError,
  type Rule,
} from "../../dialects/kit.ts";
import { type Bool, Int, Real } from "../../dialects/math/formula.ts";
import * as math from "../../dialects/math/ops.ts";
import { applyPatterns } from "../patterns.ts";
import { expansion, hasConstants } from "./expansion.ts";

const ofReal = (def: typeof math.Exp, formula: (x: Real) => Real, applies = (_: FloatFormat): boolean => true): Rule =>
  expansion(
    def,
    ({ operand }, b) => formula(new Real(b, operand)),
    ({ operand }) => hasConstants(operand.type) && applies(arith.formatOf(operand)),
  );

const exp = (x: Real): Real => x.unary(math.Exp);
const log = (x: Real): Real => x.unary(math.Log);

/** tanh(x) -> sign * (1 - e) / (1 + e), where e = exp(-2 |x|) cannot overflow */
function tanh(x: Real): Real {
  const sign = x
    .with(x.is("olt", 0).cast(arith.UIToFP, elementOf(x.type)))
    .mul(-2)
    .add(1);
  const decay = exp(sign.mul(x).mul(-2));
  return sign.mul(decay.from(1).div(decay.add(1)));
}

/** asinh(x) -> sign * log(|x| + sqrt(x^2 + 1)), or sign * (log |x| + log 2) where the square could overflow */
function asinh(x: Real): Real {
  const size = x.abs();
  const isLarge = size.is("ogt", 2 ** Math.ceil(x.precision / 2));
  return log(size.add(size.mul(size).add(1).sqrt()))
    .unless(isLarge, log(size).add(Math.LN2))
    .withSignOf(x);
}

/** `round` of the whole part of x. A number that has no fraction bits, an infinity and a NaN stay. */
function fromWholePart(x: Real, round: (whole: Real) => Real): Real {
  const whole = new Int(x.b, x.cast(arith.FPToSI, i64)).toReal(elementOf(x.type)).withSignOf(x);
  return x.unless(x.abs().is("olt", 2 ** x.format.fractionBits), round(whole));
}

const ceil = (x: Real): Real => fromWholePart(x, (whole) => whole.unless(x.is("ogt", whole), whole.add(1)));

const round = (x: Real): Real =>
  fromWholePart(x, (whole) => whole.unless(x.sub(whole).abs().is("oge", 0.5), whole.add(x.of(1).withSignOf(x))));

/** roundeven(x) -> round(x), or 2 round(x / 2) at a tie */
function roundEven(x: Real): Real {
  const nearest = x.unary(math.Round);
  return nearest.unless(nearest.sub(x).abs().is("oeq", 0.5), x.mul(0.5).unary(math.Round).mul(2));
}

/** |x|^y, with the sign of x where y is odd. */
function signedPower(x: Real, y: Real, isOdd: Bool): Real {
  const size = x.abs();
  const magnitude = exp(y.mul(log(size))).unless(y.is("oeq", 0).or(size.is("oeq", 1)), 1);
  return magnitude.unless(isOdd, magnitude.withSignOf(x));
}

/** powf(x, y) -> exp(y log |x|), with the sign and the NaNs that a negative x brings */
function power(x: Real, y: Real): Real {
  const isWhole = y.unary(math.Floor).is("oeq", y);
  const isOdd = isWhole.and(y.mul(0.5).unary(math.Floor).mul(2).is("one", y));
  const hasNoRoot = x.is("olt", 0).and(x.isFinite()).and(isWhole.not());
  return signedPower(x, y, isOdd).unless(hasNoRoot, NaN);
}

const SIMPLE_POWERS = new Map<number | undefined, (x: Real) => Real>([
  [0, (x): Real => x.of(1)],
  [1, (x): Real => x],
  [-1, (x): Real => x.reciprocal()],
  [0.5, (x): Real => x.sqrt()],
  [-0.5, (x): Real => x.unary(math.Rsqrt)],
  [2, (x): Real => x.mul(x)],
  [-2, (x): Real => x.mul(x).reciprocal()],
  [3, (x): Real => x.mul(x).mul(x)],
]);

const powF = expansion(math.PowF, ({ lhs, rhs }, b) => {
  const x = new Real(b, lhs);
  return SIMPLE_POWERS.get(constantFloat(rhs))?.(x) ?? power(x, x.with(rhs));
});

/** x^n by repeated squaring. */
function constantPower(x: Real, n: bigint): Real {
  if (n < 0n) return constantPower(x, -n).reciprocal();
  let product: Real | undefined;
  let square = x;
  for (let left = n; left > 0n; left >>= 1n) {
    if (left & 1n) product = product ? square.mul(product) : square;
    if (left > 1n) square = square.mul(square);
  }
  return product ?? x.of(1);
}

const fPowI = expansion(math.FPowI, ({ lhs, rhs }, b) => {
  const x = new Real(b, lhs);
  const n = new Int(b, rhs);
  const known = constantInt(rhs);
  return known === undefined ? signedPower(x, n.toReal(elementOf(x.type)), n.hasBit(0)) : constantPower(x, known);
});

/** ctlz(x) -> a binary search, which shifts out each run of zeros that it finds */
const leadingZeros = expansion(math.CountLeadingZeros, ({ operand }, b) => {
  const x = new Int(b, operand);
  let rest = x;
  let count = x.of(0);
  for (let run = (2 ** bitLength(BigInt(x.width - 1))) >> 1; run > 0; run >>= 1) {
    const isClear = rest.is("ule", (1n << BigInt(x.width - run)) - 1n);
    const more = count.add(run);
    rest = rest.unless(isClear, rest.shl(run));
    count = count.unless(isClear, more);
  }
  return count.unless(x.is("eq", 0), x.width);
});

const RULES: readonly Rule[] = [
  ofReal(math.Sinh, (x) => exp(x).sub(exp(x.neg())).mul(0.5)),
  ofReal(math.Cosh, (x) => exp(x).add(exp(x.neg())).mul(0.5)),
  ofReal(math.Tanh, tanh),
  ofReal(math.Tan, (x) => x.unary(math.Sin).div(x.unary(math.Cos))),
  ofReal(math.Asinh, asinh),
  ofReal(math.Acosh, (x) => log(x.add(x.sub(1).sqrt().mul(x.add(1).sqrt())))),
  ofReal(math.Atanh, (x) => log(x.add(1).div(x.neg().add(1))).mul(0.5)),
  ofReal(math.Exp2, (x) => exp(x.mul(Math.LN2))),
  ofReal(math.Rsqrt, (x) => x.sqrt().reciprocal()),
  ofReal(math.Ceil, ceil, ({ nan, width }) => nan === "ieee" && width >= 16 && width <= 64),
  ofReal(math.Round, round, (format) => format === f32.format),
  ofReal(math.RoundEven, roundEven, ({ width }) => width >= 16),
  powF,
  fPowI,
  leadingZeros,
  expansion(
    math.Fma,
    (op, b) => {
      const x = new Real(b, op.a);
      return x.mul(x.with(op.b)).add(x.with(op.c));
    },
    () => true,
  ),
  expansion(
    math.ClampF,
    ({ value, min, max, fastmath }, b) => {
      const x = new Real(b, value);
      return x.binary(arith.MinimumF, x.with(max), { fastmath }).binary(arith.MaximumF, x.with(min), { fastmath });
    },
    () => true,
  ),
];

const opNameOf = ({ roots }: Rule): string => (roots as readonly AnyOpDef[])[0].name.replace("math.", "");

export const mathExpandOps = definePass({
  name: "math-expand-ops",
  summary: "Replaces functions of math by formulas of simpler ones, which round differently",
  options: { ops: listOption("The ops to expand, without 'math.'. All of them, if there are none") },
  requires: ["arith", "math"],
  run(root, rewriter, { ops }) {
    const known = RULES.map(opNameOf);
    const unknown = ops.find((name) => !known.includes(name));
    if (unknown !== undefined)
      throw new DiagnosticError(
        plainError(root, `'${unknown}' has no expansion; these do: ${known.sort().join(", ")}`),
      );
    applyPatterns(
      rewriter,
      root,
      RULES.filter((each) => ops.length === 0 || ops.includes(opNameOf(each))),
    );
  },
});
