import * as arith from "../../dialects/arith/ops.ts";
import { type AnyOpDef, floorDivide, greatestCommonDivisor, i64 } from "../../dialects/kit.ts";
import type { Arithmetic } from "../arithmetic.ts";
import { Polynomial, polynomialOf } from "../polynomial.ts";
import { integerOf, isApply, type Term } from "../term.ts";

import { type TermRule, termRule } from "./term-rule.ts";

// Divisions of i64 values that are known not to be negative. Reshapes bring these into addresses, and most cancel.

/** As `divide`, and a constant divisor also takes its multiples out of the constant part. */
function splitOff(dividend: Polynomial, divisor: Polynomial): { quotient: Polynomial; rest: Polynomial } {
  const { quotient, rest } = dividend.divide(divisor);
  const whole = divisor.isConstant ? floorDivide(rest.constantPart, divisor.constantPart) : 0n;
  return { quotient: quotient.add(whole), rest: rest.sub(divisor.scale(whole)) };
}

/** A rule for `a / b`, where both are exact and not negative. */
function quotientRule(
  name: string,
  simplify: (algebra: Arithmetic, a: Term, b: Term) => Term | undefined | false,
  root: AnyOpDef | readonly AnyOpDef[] = arith.DivUI,
): TermRule {
  return termRule(
    name,
    root,
    (algebra, [a, b]) =>
      integerOf(b) !== 0n &&
      algebra.facts.isNonNegative(a) &&
      algebra.facts.isNonNegative(b) &&
      simplify(algebra, a, b),
  );
}

/** Whether 0 <= rest < divisor. */
const isRemainder = ({ facts }: Arithmetic, rest: Polynomial, divisor: Polynomial): boolean =>
  rest.isZero || (facts.proves(rest) && facts.proves(divisor.sub(rest).add(-1n)));

/** x / 1 -> x */
const divideByOne = termRule("divide-by-one", arith.DivUI, (_, [a, b]) => integerOf(b) === 1n && a);

/** (x / a) / b -> x / (a * b) */
const mergeQuotients = quotientRule("merge-quotients", (algebra, a, b) => {
  if (!isApply(a, "arith.divui") || !algebra.facts.isNonNegative(a.operands[1])) return undefined;
  const divisor = polynomialOf(a.operands[1]).mul(polynomialOf(b));
  return algebra.facts.isExact(divisor) && algebra.div(a.operands[0], algebra.sum(divisor));
});

/** (d * q + r) / d -> q + r / d, where r >= 0. The last part is 0 if r < d. */
const divideMultiples = quotientRule("divide-multiples", (algebra, a, b) => {
  const { facts } = algebra;
  const dividend = polynomialOf(a);
  const divisor = polynomialOf(b);
  if (isRemainder(algebra, dividend, divisor)) return algebra.integer(0);
  const { quotient, rest } = splitOff(dividend, divisor);
  if (!quotient.isZero && isRemainder(algebra, rest, divisor)) return algebra.sum(quotient);
  // A reversed index, such as d * q + (d - 1) - i, keeps a whole divisor's worth in its rest.
  if (!quotient.isZero && isRemainder(algebra, rest.add(divisor), divisor)) return algebra.sum(quotient.add(-1n));
  return (
    !quotient.isZero &&
    facts.proves(rest) &&
    facts.isExact(rest) &&
    algebra.add(algebra.sum(quotient), algebra.div(algebra.sum(rest), b))
  );
});

/** (g * q + r) / (g * d) -> q / d, where 0 <= r < g */
const dropLowPart = quotientRule("drop-low-part", (algebra, a, b) => {
  const dividend = polynomialOf(a);
  const divisor = polynomialOf(b);
  const [whole, ...others] = divisor.monomials;
  if (others.length > 0 || whole.coefficient < 0n) return undefined;
  const factors = dividend.monomials
    .filter(({ atoms }) => atoms.length > 0)
    .map(({ coefficient, atoms }) => ({
      coefficient: greatestCommonDivisor(coefficient, whole.coefficient),
      atoms: [...new Set(whole.atoms)].filter((atom) => atoms.includes(atom)),
    }))
    .sort((a, b) => b.atoms.length - a.atoms.length || Number(b.coefficient - a.coefficient))
    .map((monomial) => Polynomial.of(monomial));
  const tried = [divisor, Polynomial.constant(1n)];
  for (const factor of factors) {
    if (tried.some((other) => other.equals(factor))) continue;
    tried.push(factor);
    const { quotient, rest } = splitOff(dividend, factor);
    if (algebra.facts.proves(factor) && isRemainder(algebra, rest, factor))
      return algebra.div(algebra.sum(quotient), algebra.sum(divisor.divide(factor).quotient));
  }
  return undefined;
});

const signedQuotient = quotientRule("signed-quotient-as-unsigned", (algebra, a, b) => algebra.div(a, b), [
  arith.DivSI,
  arith.FloorDivSI,
]);

/** ceil(a / b) -> (a + b - 1) / b, or a / b + (a % b != 0) where that sum could wrap */
const ceilingAsQuotient = quotientRule(
  "ceiling-as-quotient",
  (algebra, a, b) =>
    algebra.facts.isExact(polynomialOf(a).add(polynomialOf(b)))
      ? algebra.ceilDiv(a, b)
      : algebra.add(algebra.div(a, b), algebra.op(arith.ExtUI, [algebra.compare("ne", algebra.mod(a, b), 0)], i64)),
  arith.CeilDivSI,
);

/** a % b -> a - b * (a / b) */
const remainderAsQuotient = quotientRule("remainder-as-quotient", (algebra, a, b) => algebra.mod(a, b), [
  arith.RemUI,
  arith.RemSI,
]);

/** a / d < c -> true, where a < d * c */
const quotientIsBelow = termRule("quotient-is-below", arith.CmpI, (algebra, [quotient, limit], sample) => {
  if (!isApply(quotient, "arith.divui") || quotient.type !== i64 || arith.CmpI.view(sample).predicate !== "ult")
    return undefined;
  const [dividend, divisor] = quotient.operands;
  const [a, b] = [divisor, limit].map((term) => integerOf(term) ?? 0n);
  const room = Polynomial.constant(a * b - 1n).sub(polynomialOf(dividend));
  return a > 0n && b > 0n && algebra.facts.isNonNegative(dividend) && algebra.facts.proves(room) && algebra.and();
});

export const divisionRules: readonly TermRule[] = [
  divideByOne,
  mergeQuotients,
  divideMultiples,
  dropLowPart,
  signedQuotient,
  ceilingAsQuotient,
  remainderAsQuotient,
  quotientIsBelow,
];
