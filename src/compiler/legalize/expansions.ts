import * as arith from "../../dialects/arith/ops.ts";
import {
  type AnyOpDef,
  type Builder,
  isNumberType,
  type Operation,
  type Rule,
  ruleForAny,
  type Value,
} from "../../dialects/kit.ts";
import { type Formula, Int, Real } from "../../dialects/math/formula.ts";
import * as math from "../../dialects/math/ops.ts";
import { extremumOfNumbers, fusedMultiplyAdd, remainder, roundHalfAway } from "./exact.ts";
import { cosh, erf, erfc, exp, exp2, expm1, sinh, tanh } from "./exponentials.ts";
import {
  ceilDivideSigned,
  ceilDivideUnsigned,
  floorDivideSigned,
  highProductSigned,
  highProductUnsigned,
  ipowi,
} from "./integers.ts";
import { acosh, asinh, atanh, log, log1p, log2, log10 } from "./logarithms.ts";
import { cbrt, fpowi, powf } from "./powers.ts";
import { acos, asin, atan, atan2, sincos, tan } from "./trigonometry.ts";

type Results = Formula | Formula[];

/** op(operands) -> its formula */
function expansion<T>(
  def: AnyOpDef,
  Kind: new (b: Builder, value: Value) => T,
  formula: (operands: T[], op: Operation) => Results,
): Rule {
  return ruleForAny(`expand-${def.name.split(".")[1].replace("_", "-")}`, [def], {
    match: ({ result }) => isNumberType(result.type),
    build(_, b, op): Value[] {
      const operands = op.operands.map((value) => new Kind(b, value));
      return [formula(operands, op)].flat().map(({ value }) => value);
    },
  });
}

const ofReals = (def: AnyOpDef, formula: (...operands: Real[]) => Results): Rule =>
  expansion(def, Real, (operands) => formula(...operands));
const ofIntegers = (def: AnyOpDef, formula: (...operands: Int[]) => Results): Rule =>
  expansion(def, Int, (operands) => formula(...operands));

/** Rules for the ops on machine types that no target has an instruction for. */
export const expansionRules: readonly Rule[] = [
  ofReals(arith.RemF, remainder),
  ofReals(math.Acos, acos),
  ofReals(math.Acosh, acosh),
  ofReals(math.Asin, asin),
  ofReals(math.Asinh, asinh),
  ofReals(math.Atan, atan),
  ofReals(math.Atan2, atan2),
  ofReals(math.Atanh, atanh),
  ofReals(math.Cbrt, cbrt),
  ofReals(math.ClampF, (x, low, high) => x.binary(arith.MinimumF, high).binary(arith.MaximumF, low)),
  ofReals(math.Cos, (x) => sincos(x)[1]),
  ofReals(math.Cosh, cosh),
  ofReals(math.Erf, erf),
  ofReals(math.Erfc, erfc),
  ofReals(math.Exp, exp),
  ofReals(math.Exp2, exp2),
  ofReals(math.ExpM1, expm1),
  ofReals(math.Fma, fusedMultiplyAdd),
  ofReals(math.IsFinite, (x) => x.isFinite()),
  ofReals(math.IsInf, (x) => x.abs().is("oeq", Infinity)),
  ofReals(math.IsNaN, (x) => x.isNaN()),
  ofReals(math.IsNormal, (x) => x.isFinite().and(x.abs().is("oge", x.smallestNormal))),
  ofReals(math.Log, log),
  ofReals(math.Log10, log10),
  ofReals(math.Log1p, log1p),
  ofReals(math.Log2, log2),
  ofReals(math.PowF, powf),
  ofReals(math.Round, roundHalfAway),
  ofReals(math.Rsqrt, (x) => x.sqrt().reciprocal()),
  ofReals(math.Sin, (x) => sincos(x)[0]),
  ofReals(math.Sincos, sincos),
  ofReals(math.Sinh, sinh),
  ofReals(math.Tan, tan),
  ofReals(math.Tanh, tanh),
  ofIntegers(arith.AddUIExtended, (a, b) => [a.add(b), a.add(b).is("ult", a)]),
  ofIntegers(arith.CeilDivSI, ceilDivideSigned),
  ofIntegers(arith.CeilDivUI, ceilDivideUnsigned),
  ofIntegers(arith.FloorDivSI, floorDivideSigned),
  ofIntegers(arith.MulSIExtended, (a, b) => [a.mul(b), highProductSigned(a, b)]),
  ofIntegers(arith.MulUIExtended, (a, b) => [a.mul(b), highProductUnsigned(a, b)]),
  ofIntegers(math.AbsI, (a) => a.binary(arith.MaxSI, a.neg())),
  ofIntegers(math.IPowI, ipowi),
  ...[arith.MaxNumF, arith.MinNumF].map((def) => expansion(def, Real, (xs, op) => extremumOfNumbers(op, xs))),
  expansion(math.FPowI, Real, ([x, n]) => fpowi(x, new Int(n.b, n.value))),
];
