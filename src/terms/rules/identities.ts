import * as arith from "../../dialects/arith/ops.ts";
import { type AnyOpDef, f32, i1, i32 } from "../../dialects/kit.ts";
import { integerOf, isApply, type Term } from "../term.ts";

import { type TermRule, termRule } from "./term-rule.ts";

// Identities of every type. Those of floats hold for infinities, NaN and both zeros too.

/** x op identity -> x, and x op absorbing -> absorbing, in either order */
function identityRule(name: string, root: AnyOpDef, identity: number | bigint, absorbing?: bigint): TermRule {
  const is = (term: Term, value: number | bigint | undefined): boolean =>
    term.kind === "constant" && Object.is(term.value.value, value);
  return termRule(name, root, (_, [a, b]) =>
    is(a, identity) || is(b, absorbing) ? b : (is(b, identity) || is(a, absorbing)) && a,
  );
}

/** The bits of `term` that may be set. */
export function possibleBits(term: Term): bigint {
  const all = arith.unsigned(arith.widthOf(term), integerOf(term) ?? -1n);
  if (isApply(term, "arith.extui")) return possibleBits(term.operands[0]);
  if (isApply(term, "arith.andi")) return possibleBits(term.operands[0]) & possibleBits(term.operands[1]);
  if (isApply(term, "arith.xori")) return possibleBits(term.operands[0]) | possibleBits(term.operands[1]);
  const amount = isApply(term, "arith.shrui") ? integerOf(term.operands[1]) : undefined;
  return isApply(term) && amount !== undefined && amount >= 0n ? possibleBits(term.operands[0]) >> amount : all;
}

/** x & mask -> x, where x has no other bits */
const keepEveryBit = termRule(
  "keep-every-bit",
  arith.AndI,
  (_, [a, b]) => b.kind === "constant" && (possibleBits(a) & ~possibleBits(b)) === 0n && a,
);

/** select(true, a, b) -> a, and select(c, a, a) -> a */
const selectKnown = termRule("select-known", arith.Select, (_, [condition, a, b]) =>
  a === b || integerOf(condition) ? a : integerOf(condition) === 0n && b,
);

/** uitofp(x) -> sitofp(x), where x has no sign bit. x64 has one instruction for that, and needs several otherwise. */
const convertWithoutSign = termRule(
  "convert-without-sign",
  arith.UIToFP,
  (algebra, [a], { result }) =>
    arith.widthOf(a) >= 32 &&
    possibleBits(a) <= arith.highestSigned(arith.widthOf(a)) &&
    algebra.op(arith.SIToFP, [a], result.type),
);

/** sitofp(a) - sitofp(b) -> sitofp(a - b), for integers of 16 bits. A CPU has more units for integers than for floats. */
const subtractBeforeConverting = termRule("subtract-before-converting", arith.SubF, (algebra, operands) => {
  const isSmall = (term: Term): boolean => term.type === i32 && possibleBits(term) <= 0xffffn;
  const integers = operands.flatMap((term) =>
    isApply(term, "arith.sitofp") && term.type === f32 ? term.operands : [],
  );
  return (
    integers.length === 2 &&
    integers.every(isSmall) &&
    algebra.op(arith.SIToFP, [algebra.op(arith.SubI, integers)], f32)
  );
});

/** trunci(extsi(x)) -> x */
const truncateExtension = termRule(
  "truncate-extension",
  arith.TruncI,
  (_, [a], { result }) =>
    (isApply(a, "arith.extsi") || isApply(a, "arith.extui")) && a.operands[0].type === result.type && a.operands[0],
);

const compareWithItself = termRule(
  "compare-with-itself",
  arith.CmpI,
  (algebra, [a, b], sample) =>
    a === b && algebra.number(i1, BigInt(arith.compareIntegers(arith.CmpI.view(sample).predicate, 1, 0n, 0n))),
);

export const identityRules: readonly TermRule[] = [
  identityRule("and-identity", arith.AndI, -1n, 0n),
  identityRule("or-identity", arith.OrI, 0n, -1n),
  identityRule("xor-identity", arith.XOrI, 0n),
  identityRule("add-identity", arith.AddI, 0n),
  identityRule("multiply-identity", arith.MulI, 1n, 0n),
  identityRule("float-multiply-identity", arith.MulF, 1),
  identityRule("float-add-identity", arith.AddF, -0),
  termRule("shift-by-nothing", arith.ShRUI, (_, [a, b]) => integerOf(b) === 0n && a),
  keepEveryBit,
  selectKnown,
  convertWithoutSign,
  subtractBeforeConverting,
  truncateExtension,
  compareWithItself,
];
