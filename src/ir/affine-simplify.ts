import {
  AffineBinary,
  AffineConstant,
  AffineDim,
  type AffineExpr,
  type AffineOperator,
  AffineSymbol,
  affineBinary,
  greatestCommonDivisor,
  MAX_AFFINE_SIZE,
} from "./affine-expr.ts";
import type { AffineMap } from "./affine-map.ts";

const ZERO = AffineConstant.get(0);
const ONE = AffineConstant.get(1);

/** A sum of terms, as the coefficient of each. The constant part is the coefficient of the term `1`. */
export type LinearForm = ReadonlyMap<AffineExpr, bigint>;

type Leaf = AffineDim | AffineSymbol;
const isLeaf = (expr: AffineExpr): expr is Leaf => expr instanceof AffineDim || expr instanceof AffineSymbol;

/** Whether `expr` only multiplies and divides by constants. */
export function isPureAffine(expr: AffineExpr): boolean {
  return !expr.some(
    (part) => part instanceof AffineBinary && part.operator !== "+" && !(part.rhs instanceof AffineConstant),
  );
}

/** The terms of a sum, from left to right. */
export function summandsOf(expr: AffineExpr): AffineExpr[] {
  return expr instanceof AffineBinary && expr.operator === "+"
    ? [...summandsOf(expr.lhs), ...summandsOf(expr.rhs)]
    : [expr];
}

export function sumOf(terms: readonly AffineExpr[]): AffineExpr {
  return terms.reduce((sum, term) => sum.add(term), ZERO);
}

/** Rebuilds `expr` from the leaves up, passing each part through `change`. */
export function mapParts(expr: AffineExpr, change: (part: AffineExpr) => AffineExpr): AffineExpr {
  if (!(expr instanceof AffineBinary)) return change(expr);
  const [lhs, rhs] = [mapParts(expr.lhs, change), mapParts(expr.rhs, change)];
  return change(lhs === expr.lhs && rhs === expr.rhs ? expr : affineBinary(expr.operator, lhs, rhs));
}

const single = (term: AffineExpr): LinearForm => new Map([[term, 1n]]);

function plusMultiple(base: LinearForm, addend: LinearForm, factor: bigint): LinearForm {
  const sum = new Map(base);
  for (const [term, coefficient] of addend) {
    const total = (sum.get(term) ?? 0n) + coefficient * factor;
    if (total === 0n) sum.delete(term);
    else sum.set(term, total);
  }
  return sum;
}

/** Turns expressions into linear forms. A quotient, or a product of two unknowns, becomes a term of its own. */
class Flattener {
  /** Such terms, numbered as they are met, which is the order that they are written in. */
  private readonly compounds = new Map<AffineExpr, number>();

  /** Nothing if a divisor is not positive, a coefficient needs more than 64 bits, or a term grows too large. */
  flatten(expr: AffineExpr): LinearForm | undefined {
    if (expr instanceof AffineConstant) return plusMultiple(new Map(), single(ONE), expr.value);
    if (!(expr instanceof AffineBinary)) return single(expr);
    const [lhs, rhs] = [this.flatten(expr.lhs), this.flatten(expr.rhs)];
    const form = lhs && rhs && this.combine(expr, lhs, rhs);
    const fits = ([term, factor]: [AffineExpr, bigint]): boolean =>
      term.size <= MAX_AFFINE_SIZE && factor === BigInt.asIntN(64, factor);
    return form && [...form].every(fits) ? form : undefined;
  }

  private combine({ operator, rhs: right }: AffineBinary, lhs: LinearForm, rhs: LinearForm): LinearForm | undefined {
    if (operator === "+") return plusMultiple(lhs, rhs, 1n);
    if (!(right instanceof AffineConstant))
      return this.compound(affineBinary(operator, this.rebuild(lhs), this.rebuild(rhs)));
    if (operator === "*") return plusMultiple(new Map(), lhs, right.value);
    if (right.value <= 0n) return undefined;
    return operator === "mod"
      ? plusMultiple(lhs, this.quotient("floordiv", lhs, right.value), -right.value)
      : this.quotient(operator, lhs, right.value);
  }

  private quotient(operator: AffineOperator, dividend: LinearForm, divisor: bigint): LinearForm {
    const common = [...dividend.values()].reduce(greatestCommonDivisor, divisor);
    const reduced = new Map([...dividend].map(([term, coefficient]) => [term, coefficient / common]));
    if (common === divisor) return reduced;
    return this.compound(affineBinary(operator, this.rebuild(reduced), AffineConstant.get(divisor / common)));
  }

  private compound(term: AffineExpr): LinearForm {
    if (term instanceof AffineConstant) return plusMultiple(new Map(), single(ONE), term.value);
    if (term instanceof AffineBinary && !this.compounds.has(term)) this.compounds.set(term, this.compounds.size);
    return single(term);
  }

  /** Dimensions, symbols, compound terms, and then the constant. */
  private readonly byKind = (term: AffineExpr): number[] => {
    if (isLeaf(term)) return [term instanceof AffineDim ? 0 : 1, term.position];
    return term === ONE ? [3] : [2, this.compounds.get(term) ?? 0];
  };

  /** Each simple product or quotient stands beside the leaf that it starts with. */
  readonly byLeadingLeaf = (term: AffineExpr): number[] => {
    if (isLeaf(term)) return [0, term.position, term instanceof AffineDim ? 0 : 3];
    if (!(term instanceof AffineBinary && isLeaf(term.lhs)) || term.rhs instanceof AffineBinary)
      return this.byKind(term);
    const number = this.compounds.get(term) ?? 0;
    if (term.lhs instanceof AffineSymbol) return [0, term.lhs.position, 4, number];
    return isLeaf(term.rhs) ? [0, term.lhs.position, 2, term.rhs.position] : [0, term.lhs.position, 1, -number];
  };

  rebuild(form: LinearForm, sortKey: (term: AffineExpr) => number[] = this.byKind): AffineExpr {
    const terms = [...form].map(([term, coefficient]) => ({ key: sortKey(term), scaled: term.mul(coefficient) }));
    terms.sort((a, b) => a.key.map((part, i) => part - b.key[i]).find((difference) => difference !== 0) ?? 0);
    return sumOf(terms.map(({ scaled }) => scaled));
  }
}

/** The coefficient of each dimension, symbol and compound term of `expr`, and of the constant `1`. */
export function flattenAffineExpr(expr: AffineExpr): LinearForm | undefined {
  return new Flattener().flatten(expr);
}

/** `expr / symbol`, if that leaves no remainder. */
function exactQuotient(expr: AffineExpr, symbol: AffineSymbol): AffineExpr | undefined {
  if (!(expr instanceof AffineBinary)) return expr === symbol ? ONE : expr === ZERO ? ZERO : undefined;
  const [lhs, rhs] = [exactQuotient(expr.lhs, symbol), exactQuotient(expr.rhs, symbol)];
  if (expr.operator === "*") return lhs?.mul(expr.rhs) ?? (rhs && expr.lhs.mul(rhs));
  const distributes = expr.operator === "+" || expr.operator === "mod";
  return distributes && lhs && rhs ? affineBinary(expr.operator, lhs, rhs) : undefined;
}

/** Two divisions that round the same way commute, and a multiple of the divisor passes through the rounding. */
function roundedQuotient(operator: AffineOperator, expr: AffineExpr, symbol: AffineSymbol): AffineExpr | undefined {
  if (expr instanceof AffineBinary && expr.operator === "+") {
    const [lhs, rhs] = [exactQuotient(expr.lhs, symbol), exactQuotient(expr.rhs, symbol)];
    if (rhs) return roundedQuotient(operator, expr.lhs, symbol)?.add(rhs);
    const rounded = lhs && roundedQuotient(operator, expr.rhs, symbol);
    return rounded && lhs.add(rounded);
  }
  if (!(expr instanceof AffineBinary && expr.operator === operator)) return exactQuotient(expr, symbol);
  const inner = roundedQuotient(operator, expr.lhs, symbol);
  return inner && affineBinary(operator, inner, expr.rhs);
}

/** Whether `expr` is `x - x mod modulus`. */
function isRoundedDown(expr: AffineExpr, modulus: AffineExpr): boolean {
  return summandsOf(expr).some((term) => {
    const remainder = term.mul(-1);
    if (!(remainder instanceof AffineBinary && remainder.operator === "mod" && remainder.rhs === modulus)) return false;
    return flattenAffineExpr(expr.sub(term).sub(remainder.lhs))?.size === 0;
  });
}

function cancelSymbolicDivisor(expr: AffineExpr): AffineExpr {
  if (!(expr instanceof AffineBinary) || expr.operator === "+" || expr.operator === "*") return expr;
  const { operator, lhs, rhs } = expr;
  if (operator !== "mod") return (rhs instanceof AffineSymbol && roundedQuotient(operator, lhs, rhs)) || expr;
  return isRoundedDown(lhs, rhs) || (rhs instanceof AffineSymbol && exactQuotient(lhs, rhs)) ? ZERO : expr;
}

/** Collects like terms and cancels common factors. The value is kept wherever every divisor is positive. */
export function simplifyAffineExpr(original: AffineExpr): AffineExpr {
  if (!(original instanceof AffineBinary)) return original;
  const expr = isPureAffine(original) ? original : mapParts(original, cancelSymbolicDivisor);
  const flattener = new Flattener();
  const form = flattener.flatten(expr);
  if (!form) return expr;
  const rebuilt = flattener.rebuild(form);
  if (rebuilt.size > MAX_AFFINE_SIZE) return expr;
  return rebuilt === expr || isPureAffine(expr) ? rebuilt : flattener.rebuild(form, flattener.byLeadingLeaf);
}

export function simplifyAffineMap(map: AffineMap): AffineMap {
  return map.withResults(map.results.map(simplifyAffineExpr));
}
