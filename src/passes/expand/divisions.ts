import * as arith from "../../dialects/arith/ops.ts";
import type { Rule } from "../../dialects/kit.ts";
import { Int } from "../../dialects/math/formula.ts";
import { expansion } from "./expansion.ts";

/** ceildivui(n, d) -> n == 0 ? 0 : (n - 1) / d + 1 */
const ceilDivUI = expansion(arith.CeilDivUI, ({ lhs, rhs }, b) => {
  const n = new Int(b, lhs);
  const zero = n.of(0);
  const isZero = n.is("eq", zero);
  const one = n.of(1);
  return n.sub(one).binary(arith.DivUI, n.with(rhs)).add(one).unless(isZero, zero);
});

/** ceildivsi(n, d) -> n / d, plus 1 if that is inexact and positive */
const ceilDivSI = expansion(arith.CeilDivSI, ({ lhs, rhs }, b) => {
  const n = new Int(b, lhs);
  const d = new Int(b, rhs);
  const zero = n.of(0);
  const one = n.of(1);
  const quotient = n.binary(arith.DivSI, d);
  const isInexact = n.is("ne", quotient.mul(d));
  const isPositive = n.is("slt", zero).is("eq", d.is("slt", zero));
  return quotient.unless(isInexact.and(isPositive), quotient.add(one));
});

/** floordivsi(n, d) -> n / d, minus 1 if that is inexact and negative */
const floorDivSI = expansion(arith.FloorDivSI, ({ lhs, rhs }, b) => {
  const n = new Int(b, lhs);
  const d = new Int(b, rhs);
  const quotient = n.binary(arith.DivSI, d);
  const isInexact = n.is("ne", quotient.mul(d));
  const zero = n.of(0);
  const isNegative = n.is("slt", zero).is("ne", d.is("slt", zero));
  return quotient.unless(isInexact.and(isNegative), quotient.add(-1));
});

export const divisionRules: readonly Rule[] = [ceilDivUI, ceilDivSI, floorDivSI];
