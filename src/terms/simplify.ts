import * as arith from "../dialects/arith/ops.ts";
import {
  allDefined,
  evaluateConstants,
  FloatAttr,
  floorDivide,
  greatestCommonDivisor,
  IntegerAttr,
  i1,
  i64,
  type Operation,
} from "../dialects/kit.ts";
import type { Algebra } from "./algebra.ts";
import { isSmallProduct, Polynomial, polynomialOf } from "./polynomial.ts";
import { integerOf, isApply, type Term } from "./term.ts";

type Simplifier = (algebra: Algebra, operands: readonly Term[], sample: Operation) => Term | undefined | false;

/** Past this, multiplying out costs more than it shows. */
const MAX_MONOMIALS = 16;
const MAX_DEGREE = 8;

const truth = (algebra: Algebra, value: boolean): Term => algebra.constant(IntegerAttr.bool(value));

/** Arithmetic on positions becomes a polynomial. Arithmetic between data stays as it was written. */
function ring(combine: (a: Polynomial, b: Polynomial) => Polynomial | false): Simplifier {
  return (algebra, [a, b]) => {
    if (a.isData && b.isData && !(a.variables.size > 0 && (a.kind === "sum" || b.kind === "sum"))) return undefined;
    const result = combine(polynomialOf(a), polynomialOf(b));
    return (
      result &&
      result.monomials.length <= MAX_MONOMIALS &&
      result.monomials.every(({ atoms }) => atoms.length <= MAX_DEGREE) &&
      algebra.sum(result)
    );
  };
}

/** (g * q + r) / (g * d) -> q / d, where 0 <= r < g */
function dropLowPart(algebra: Algebra, dividend: Polynomial, divisor: Polynomial): Term | undefined {
  const { facts } = algebra;
  const [whole, ...others] = divisor.monomials;
  if (others.length > 0) return undefined;
  const factors = dividend.monomials
    .filter(({ atoms }) => atoms.length > 0)
    .map(({ coefficient, atoms }) => ({
      coefficient: greatestCommonDivisor(coefficient, whole.coefficient),
      atoms: [...new Set(whole.atoms)].filter((atom) => atoms.includes(atom)),
    }))
    .sort((a, b) => b.atoms.length - a.atoms.length || Number(b.coefficient - a.coefficient))
    .map((monomial) => new Polynomial([monomial]));
  const tried = new Set([divisor.key, Polynomial.constant(1n).key]);
  for (const factor of factors) {
    if (tried.has(factor.key)) continue;
    tried.add(factor.key);
    const { quotient, rest } = splitOff(dividend, factor);
    if (facts.proves(rest) && facts.proves(factor.sub(rest).add(-1n)))
      return algebra.div(algebra.sum(quotient), algebra.sum(divisor.divide(factor).quotient));
  }
  return undefined;
}

/** As `divide`, and a constant divisor also takes its multiples out of the constant part. */
function splitOff(dividend: Polynomial, divisor: Polynomial): { quotient: Polynomial; rest: Polynomial } {
  const { quotient, rest } = dividend.divide(divisor);
  const whole = divisor.isConstant ? floorDivide(rest.constantPart, divisor.constantPart) : 0n;
  return { quotient: quotient.add(whole), rest: rest.sub(divisor.scale(whole)) };
}

const divide: Simplifier = (algebra, [a, b]) => {
  const { facts } = algebra;
  if (integerOf(b) === 1n) return a;
  if (integerOf(b) === 0n || !facts.isNonNegative(a) || !facts.isNonNegative(b)) return undefined;
  const [dividend, divisor] = [polynomialOf(a), polynomialOf(b)];
  if (isApply(a, "arith.divui") && facts.isNonNegative(a.operands[1]))
    return algebra.div(a.operands[0], algebra.mul(a.operands[1], b));
  const isRemainder = (rest: Polynomial): boolean =>
    rest.isZero || (facts.proves(rest) && facts.proves(divisor.sub(rest).add(-1n)));
  if (isRemainder(dividend)) return algebra.integer(0);
  const { quotient, rest } = splitOff(dividend, divisor);
  if (isRemainder(rest)) return algebra.sum(quotient);
  // A reversed index, such as d * q + (d - 1) - i, keeps a whole divisor's worth in its rest.
  if (isRemainder(rest.add(divisor))) return algebra.sum(quotient.add(-1n));
  if (!quotient.isZero && facts.proves(rest))
    return algebra.add(algebra.sum(quotient), algebra.div(algebra.sum(rest), b));
  return dropLowPart(algebra, dividend, divisor);
};

const ifNonNegative =
  (simplifier: (algebra: Algebra, a: Term, b: Term) => Term): Simplifier =>
  (algebra, [a, b]): Term | false =>
    integerOf(b) !== 0n &&
    algebra.facts.isNonNegative(a) &&
    algebra.facts.isNonNegative(b) &&
    simplifier(algebra, a, b);

const extremum =
  (wantsLarger: boolean): Simplifier =>
  ({ facts }, [a, b]): Term | false =>
    facts.isAtMost(a, b) ? (wantsLarger ? b : a) : facts.isAtMost(b, a) && (wantsLarger ? a : b);

const compare: Simplifier = (algebra, operands, sample) => {
  const { facts } = algebra;
  const { predicate } = arith.CmpI.view(sample);
  const [a, b] = predicate[1] === "g" ? operands.toReversed() : operands;
  if (predicate === "eq" || predicate === "ne") {
    const difference = integerOf(algebra.sub(a, b));
    const isEqual =
      difference !== undefined
        ? difference === 0n
        : facts.isAtMost(a, b, 1n) || facts.isAtMost(b, a, 1n)
          ? false
          : undefined;
    return isEqual !== undefined && truth(algebra, isEqual === (predicate === "eq"));
  }
  const margin = predicate[2] === "t" ? 1n : 0n;
  const isSigned = predicate[0] === "s";
  if (facts.isAtMost(a, b, margin) && (isSigned || facts.isNonNegative(a))) return truth(algebra, true);
  return facts.isAtMost(b, a, 1n - margin) && (isSigned || facts.isNonNegative(b)) && truth(algebra, false);
};

/** select(n == 1, 0, i) -> i, where 0 <= i < n. Front ends write a broadcast of unknown extent so. */
const selectWithinRange: Simplifier = (algebra, [condition, a, b]) => {
  if (
    !isApply(condition, "arith.cmpi") ||
    arith.CmpI.view(condition.sample).predicate !== "eq" ||
    condition.operands[0].type !== i64
  )
    return undefined;
  const [gap, slack] = [algebra.sub(b, a), algebra.sub(condition.operands[0], condition.operands[1])];
  return algebra.facts.isNonNegative(gap) && algebra.facts.isAtMost(gap, slack) && b;
};

/** select(c, a, b) -> b + c * (a - b), where only a and b vary. Addresses then stay linear in their loops. */
const selectAsProduct: Simplifier = (algebra, [condition, a, b]) =>
  condition.variables.size === 0 &&
  a.variables.size + b.variables.size > 0 &&
  !a.isData &&
  !b.isData &&
  algebra.add(b, algebra.mul(algebra.op(arith.ExtUI, [condition], i64), algebra.sub(a, b)));

const FOR_I64: Readonly<Record<string, Simplifier | undefined>> = {
  "arith.addi": ring((a, b) => a.add(b)),
  "arith.subi": ring((a, b) => a.sub(b)),
  "arith.muli": ring((a, b) => isSmallProduct([a, b]) && a.mul(b)),
  "arith.divui": divide,
  "arith.divsi": ifNonNegative((algebra, a, b) => algebra.div(a, b)),
  "arith.floordivsi": ifNonNegative((algebra, a, b) => algebra.div(a, b)),
  "arith.ceildivsi": ifNonNegative((algebra, a, b) =>
    algebra.facts.isExact(polynomialOf(a).add(polynomialOf(b))) ? algebra.ceilDiv(a, b) : exactCeiling(algebra, a, b),
  ),
  "arith.remui": ifNonNegative((algebra, a, b) => algebra.mod(a, b)),
  "arith.remsi": ifNonNegative((algebra, a, b) => algebra.mod(a, b)),
  "arith.minsi": extremum(false),
  "arith.maxsi": extremum(true),
  "arith.minui": ifNonNegative((algebra, a, b) => algebra.min(a, b)),
  "arith.maxui": ifNonNegative((algebra, a, b) => algebra.max(a, b)),
  "arith.cmpi": compare,
  "arith.select": (algebra, operands, sample) =>
    selectWithinRange(algebra, operands, sample) || selectAsProduct(algebra, operands, sample),
};

function exactCeiling(algebra: Algebra, a: Term, b: Term): Term {
  return algebra.add(algebra.div(a, b), algebra.op(arith.ExtUI, [algebra.compare("ne", algebra.mod(a, b), 0)], i64));
}

/** x op identity -> x, in either order */
function withIdentity(identity: number | bigint, absorbing?: bigint): Simplifier {
  const is = (term: Term, value: number | bigint | undefined): boolean =>
    term.kind === "constant" && Object.is(term.value.value, value);
  return (_, [a, b]) => (is(a, identity) || is(b, absorbing) ? b : (is(b, identity) || is(a, absorbing)) && a);
}

/** The bits of `term` that may be set. */
export function possibleBits(term: Term): bigint {
  const all = arith.unsigned(arith.widthOf(term), integerOf(term) ?? -1n);
  if (isApply(term, "arith.extui")) return possibleBits(term.operands[0]);
  if (isApply(term, "arith.andi")) return possibleBits(term.operands[0]) & possibleBits(term.operands[1]);
  const amount = isApply(term, "arith.shrui") ? integerOf(term.operands[1]) : undefined;
  return isApply(term) && amount !== undefined && amount >= 0n ? possibleBits(term.operands[0]) >> amount : all;
}

/** x & mask -> x, where x has no other bits */
const keepsEveryBit: Simplifier = (_, [a, b]) =>
  b.kind === "constant" && (possibleBits(a) & ~possibleBits(b)) === 0n && a;

const FOR_ANY_TYPE: Readonly<Record<string, Simplifier | undefined>> = {
  "arith.select": (_, [condition, a, b]) => (a === b || integerOf(condition) ? a : integerOf(condition) === 0n && b),
  "arith.andi": (algebra, operands, sample) =>
    withIdentity(-1n, 0n)(algebra, operands, sample) || keepsEveryBit(algebra, operands, sample),
  "arith.ori": withIdentity(0n, -1n),
  "arith.xori": withIdentity(0n),
  "arith.addi": withIdentity(0n),
  "arith.muli": withIdentity(1n, 0n),
  "arith.shrui": (_, [a, b]) => integerOf(b) === 0n && a,
  // x64 has one instruction for the signed conversion, and needs several for the unsigned.
  "arith.uitofp": (algebra, [a], { result }) =>
    arith.widthOf(a) >= 32 &&
    possibleBits(a) <= arith.highestSigned(arith.widthOf(a)) &&
    algebra.op(arith.SIToFP, [a], result.type),
  "arith.mulf": withIdentity(1),
  "arith.addf": withIdentity(-0),
  "arith.trunci": (_, [a], { result }) =>
    (isApply(a, "arith.extsi") || isApply(a, "arith.extui")) && a.operands[0].type === result.type && a.operands[0],
  "arith.cmpi": (algebra, [a, b], sample) =>
    a === b && algebra.number(i1, BigInt(arith.compareIntegers(arith.CmpI.view(sample).predicate, 1, 0n, 0n))),
};

function foldConstants(
  algebra: Algebra,
  sample: Operation,
  operands: readonly Term[],
  result: number,
): Term | undefined {
  const constants = allDefined(operands.map((operand) => (operand.kind === "constant" ? operand.value : undefined)));
  const value = constants && evaluateConstants(sample, constants)?.[result];
  return value instanceof IntegerAttr || value instanceof FloatAttr ? algebra.constant(value) : undefined;
}

/** A simpler term with the same value, if one is known. */
export function simplify(
  algebra: Algebra,
  sample: Operation,
  operands: readonly Term[],
  result: number,
): Term | undefined {
  return (
    FOR_ANY_TYPE[sample.name]?.(algebra, operands, sample) ||
    (operands.at(-1)?.type === i64 && FOR_I64[sample.name]?.(algebra, operands, sample)) ||
    foldConstants(algebra, sample, operands, result)
  );
}
