import { allDefined, evaluateConstants, FloatAttr, IntegerAttr, i64, type Operation } from "../dialects/kit.ts";
import { perDefinition } from "../ir/per-definition.ts";
import type { Arithmetic } from "./arithmetic.ts";
import { divisionRules } from "./rules/divisions.ts";
import { identityRules } from "./rules/identities.ts";
import { orderRules, polynomialRules } from "./rules/positions.ts";
import type { TermRule } from "./rules/term-rule.ts";
import type { Term } from "./term.ts";

/** For one op, earlier rules are tried first. Those after the identities are for i64 only. */
export const termRules: readonly TermRule[] = [...identityRules, ...polynomialRules, ...divisionRules, ...orderRules];

const rulesOf = perDefinition((def) => {
  const own = (rules: readonly TermRule[]): TermRule[] => rules.filter(({ roots }) => roots.includes(def));
  return {
    forAny: own(identityRules),
    forI64: own(termRules),
    proves: own([...divisionRules, ...orderRules]).length > 0,
  };
});

const isOnI64 = (sample: Operation): boolean => sample.operand(sample.operandCount - 1).type === i64;

export const rulesFor = (sample: Operation): readonly TermRule[] =>
  isOnI64(sample) ? rulesOf(sample.def).forI64 : rulesOf(sample.def).forAny;

/** Whether simplifying this op searches for proofs, so that its result is worth remembering. */
export const needsProof = (sample: Operation): boolean => rulesOf(sample.def).proves && isOnI64(sample);

function foldConstants(
  algebra: Arithmetic,
  sample: Operation,
  operands: readonly Term[],
  result: number,
): Term | undefined {
  if (operands[0].kind !== "constant") return undefined;
  const constants = allDefined(operands.map((operand) => (operand.kind === "constant" ? operand.value : undefined)));
  const value = constants && evaluateConstants(sample, constants)?.[result];
  return value instanceof IntegerAttr || value instanceof FloatAttr ? algebra.constant(value) : undefined;
}

/** A simpler term with the same value, if one is known. */
export function simplify(
  algebra: Arithmetic,
  sample: Operation,
  operands: readonly Term[],
  result: number,
): Term | undefined {
  const rules = rulesFor(sample);
  for (let i = 0; i < rules.length; i++) {
    const simpler = rules[i].simplify(algebra, operands, sample);
    if (simpler) return simpler;
  }
  return foldConstants(algebra, sample, operands, result);
}
