import * as arith from "../../dialects/arith/ops.ts";
import { type AnyOpDef, constantNumbers, elementOf, type Rule, type Value } from "../../dialects/kit.ts";
import { Int, Real } from "../../dialects/math/formula.ts";
import { expansion } from "./expansion.ts";

type FloatExtremum = typeof arith.MaximumF;

const always = (): boolean => true;

/** maxsi(a, b) -> a > b ? a : b, and so on */
const ofIntegers = (def: typeof arith.MaxSI, prefersLeft: arith.IntegerPredicate): Rule =>
  expansion(
    def,
    ({ lhs, rhs }, b) => {
      const left = new Int(b, lhs);
      const right = new Int(b, rhs);
      return right.unless(left.is(prefersLeft, right), left);
    },
    always,
  );

const mayBe = (value: Value, number: number): boolean =>
  Array.from(constantNumbers(value) ?? [number]).some((each) => Object.is(each, number));

/**
 * maximumf(a, b) -> isnan(b) ? b : a >u b ? a : b. That gives b for two zeros, so where b may be the `losing` one, equal
 * operands have their bits merged.
 */
const propagatingNaN = (def: FloatExtremum, prefersLeft: "ugt" | "ult", losing: number, merge: AnyOpDef): Rule =>
  expansion(
    def,
    ({ lhs, rhs, fastmath }, b) => {
      const left = new Real(b, lhs);
      const right = new Real(b, rhs);
      const chosen = right.unless(left.is(prefersLeft, right), left);
      const result = chosen.unless(right.is("uno", right), right);
      if (fastmath.includes("nsz") || !mayBe(rhs, losing) || !mayBe(lhs, -losing)) return result;
      const merged = left.bits().binary(merge, right.bits()).cast(arith.Bitcast, elementOf(lhs.type));
      return result.unless(left.is("oeq", right), result.with(merged));
    },
    always,
  );

/** maxnumf(a, b) -> isnan(a) ? b : a >u b ? a : b. Of two zeros, it may give either. */
const ignoringNaN = (def: FloatExtremum, prefersLeft: "ugt" | "ult"): Rule =>
  expansion(
    def,
    ({ lhs, rhs }, b) => {
      const left = new Real(b, lhs);
      const right = new Real(b, rhs);
      return right.unless(left.is(prefersLeft, right), left).unless(left.is("uno", left), right);
    },
    always,
  );

export const extremumRules: readonly Rule[] = [
  ofIntegers(arith.MaxSI, "sgt"),
  ofIntegers(arith.MaxUI, "ugt"),
  ofIntegers(arith.MinSI, "slt"),
  ofIntegers(arith.MinUI, "ult"),
  propagatingNaN(arith.MaximumF, "ugt", -0, arith.AndI),
  propagatingNaN(arith.MinimumF, "ult", 0, arith.OrI),
  ignoringNaN(arith.MaxNumF, "ugt"),
  ignoringNaN(arith.MinNumF, "ult"),
];
