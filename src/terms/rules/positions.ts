import * as arith from "../../dialects/arith/ops.ts";
import { type AnyOpDef, IntegerAttr, i64 } from "../../dialects/kit.ts";
import type { Arithmetic } from "../arithmetic.ts";
import { isSmallProduct, type Polynomial, polynomialOf } from "../polynomial.ts";
import { isApply, type Term } from "../term.ts";

import { type TermRule, termRule } from "./term-rule.ts";

// Sums, products and order of i64 values.

/** Past this, multiplying out costs more than it shows. */
const MAX_MONOMIALS = 16;
const MAX_DEGREE = 8;

const truth = (algebra: Arithmetic, value: boolean): Term => algebra.constant(IntegerAttr.bool(value));

/** Arithmetic on positions becomes a polynomial. Arithmetic between data stays as it was written. */
function polynomialRule(
  name: string,
  root: AnyOpDef,
  combine: (a: Polynomial, b: Polynomial) => Polynomial | false,
): TermRule {
  return termRule(name, root, (algebra, [a, b]) => {
    if (a.isData && b.isData && !(a.variables.size > 0 && (a.kind === "sum" || b.kind === "sum"))) return undefined;
    const result = combine(polynomialOf(a), polynomialOf(b));
    return (
      result &&
      result.monomials.length <= MAX_MONOMIALS &&
      result.monomials.every(({ atoms }) => atoms.length <= MAX_DEGREE) &&
      algebra.sum(result)
    );
  });
}

/** min(a, b) -> a, where a <= b */
const orderedExtremum = termRule("ordered-extremum", [arith.MinSI, arith.MaxSI], ({ facts }, [a, b], { def }) => {
  const wantsLarger = def === arith.MaxSI;
  return facts.isAtMost(a, b) ? (wantsLarger ? b : a) : facts.isAtMost(b, a) && (wantsLarger ? a : b);
});

const unsignedExtremum = termRule(
  "unsigned-extremum-as-signed",
  [arith.MinUI, arith.MaxUI],
  (algebra, [a, b], { def }) =>
    algebra.facts.isNonNegative(a) &&
    algebra.facts.isNonNegative(b) &&
    (def === arith.MaxUI ? algebra.max(a, b) : algebra.min(a, b)),
);

/** a == b -> false, where a < b or b < a */
const decideEquality = termRule("decide-equality", arith.CmpI, (algebra, [a, b], sample) => {
  const { facts } = algebra;
  const { predicate } = arith.CmpI.view(sample);
  if (predicate !== "eq" && predicate !== "ne") return undefined;
  const difference = polynomialOf(a).sub(polynomialOf(b)).wrapped();
  if (difference.isConstant) return truth(algebra, difference.isZero === (predicate === "eq"));
  return (facts.isAtMost(a, b, 1n) || facts.isAtMost(b, a, 1n)) && truth(algebra, predicate === "ne");
});

/** a < b -> true or false, where that can be proved */
const decideOrder = termRule("decide-order", arith.CmpI, (algebra, operands, sample) => {
  const { facts } = algebra;
  const { predicate } = arith.CmpI.view(sample);
  if (predicate === "eq" || predicate === "ne") return undefined;
  const [a, b] = predicate[1] === "g" ? operands.toReversed() : operands;
  const margin = predicate[2] === "t" ? 1n : 0n;
  const isSigned = predicate[0] === "s";
  if (facts.isAtMost(a, b, margin) && (isSigned || facts.isNonNegative(a))) return truth(algebra, true);
  return facts.isAtMost(b, a, 1n - margin) && (isSigned || facts.isNonNegative(b)) && truth(algebra, false);
});

/** select(n == 1, 0, i) -> i, where 0 <= i < n. Front ends write a broadcast of unknown extent so. */
const selectWithinRange = termRule("select-within-range", arith.Select, (algebra, [condition, a, b]) => {
  if (
    !isApply(condition, "arith.cmpi") ||
    arith.CmpI.view(condition.sample).predicate !== "eq" ||
    condition.operands[0].type !== i64
  )
    return undefined;
  const gap = algebra.sub(b, a);
  const slack = algebra.sub(condition.operands[0], condition.operands[1]);
  return algebra.facts.isNonNegative(gap) && algebra.facts.isAtMost(gap, slack) && b;
});

/** select(c, a, b) -> b + c * (a - b), where only a and b vary. Addresses then stay linear in their loops. */
const selectAsProduct = termRule(
  "select-as-product",
  arith.Select,
  (algebra, [condition, a, b]) =>
    condition.variables.size === 0 &&
    a.variables.size + b.variables.size > 0 &&
    !a.isData &&
    !b.isData &&
    algebra.add(b, algebra.mul(algebra.op(arith.ExtUI, [condition], i64), algebra.sub(a, b))),
);

export const polynomialRules: readonly TermRule[] = [
  polynomialRule("add-polynomials", arith.AddI, (a, b) => a.add(b)),
  polynomialRule("subtract-polynomials", arith.SubI, (a, b) => a.sub(b)),
  polynomialRule("multiply-polynomials", arith.MulI, (a, b) => isSmallProduct([a, b]) && a.mul(b)),
];

export const orderRules: readonly TermRule[] = [
  orderedExtremum,
  unsignedExtremum,
  decideEquality,
  decideOrder,
  selectWithinRange,
  selectAsProduct,
];
