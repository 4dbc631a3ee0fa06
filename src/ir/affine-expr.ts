import { Pool } from "./interned.ts";

export type AffineOperator = "+" | "*" | "mod" | "floordiv" | "ceildiv";
export type AffineOperand = AffineExpr | number | bigint;

/** Expressions are walked recursively, and a long sum is a deep tree. */
export const MAX_AFFINE_DEPTH = 1000;
/** Substitution repeats parts, which can double an expression at each step. Simplifying and composing stop here. */
export const MAX_AFFINE_SIZE = MAX_AFFINE_DEPTH;

let nextId = 0;

/** An interned affine expression. The arithmetic methods simplify as MLIR's do, since that shows in printed maps. */
export abstract class AffineExpr {
  readonly id: number = nextId++;

  protected constructor(
    /** Whether it mentions no dimension. */
    readonly isSymbolic: boolean,
    readonly depth: number,
    /** How many operations it has when written out. */
    readonly size = 0,
  ) {}

  add(other: AffineOperand): AffineExpr {
    return affineBinary("+", this, toExpr(other));
  }

  sub(other: AffineOperand): AffineExpr {
    return this.add(toExpr(other).mul(-1));
  }

  mul(other: AffineOperand): AffineExpr {
    return affineBinary("*", this, toExpr(other));
  }

  floorDiv(other: AffineOperand): AffineExpr {
    return affineBinary("floordiv", this, toExpr(other));
  }

  ceilDiv(other: AffineOperand): AffineExpr {
    return affineBinary("ceildiv", this, toExpr(other));
  }

  mod(other: AffineOperand): AffineExpr {
    return affineBinary("mod", this, toExpr(other));
  }

  /** Replaces each dimension and symbol that has an entry. */
  substitute(dims: readonly (AffineExpr | undefined)[], symbols: readonly (AffineExpr | undefined)[] = []): AffineExpr {
    if (this instanceof AffineDim) return dims[this.position] ?? this;
    if (this instanceof AffineSymbol) return symbols[this.position] ?? this;
    if (!(this instanceof AffineBinary)) return this;
    const [lhs, rhs] = [this.lhs.substitute(dims, symbols), this.rhs.substitute(dims, symbols)];
    return lhs === this.lhs && rhs === this.rhs ? this : affineBinary(this.operator, lhs, rhs);
  }

  /** Nothing if it needs an input that is not given, a divisor is zero or a modulus is not positive. */
  evaluate(dims: readonly (bigint | undefined)[], symbols: readonly (bigint | undefined)[] = []): bigint | undefined {
    if (this instanceof AffineDim) return dims[this.position];
    if (this instanceof AffineSymbol) return symbols[this.position];
    if (!(this instanceof AffineBinary)) return constantOf(this);
    const [lhs, rhs] = [this.lhs.evaluate(dims, symbols), this.rhs.evaluate(dims, symbols)];
    return lhs === undefined || rhs === undefined ? undefined : applyOperator(this.operator, lhs, rhs);
  }

  /** Whether this or any part of it passes `test`. */
  some(test: (part: AffineExpr) => boolean): boolean {
    return test(this) || (this instanceof AffineBinary && (this.lhs.some(test) || this.rhs.some(test)));
  }

  mentions(leaf: AffineExpr): boolean {
    return this.some((part) => part === leaf);
  }

  toString(): string {
    return spellAffineExpr(this, (leaf) => `${leaf instanceof AffineDim ? "d" : "s"}${leaf.position}`);
  }
}

export class AffineDim extends AffineExpr {
  private static readonly pool = new Pool<AffineDim, number>();
  declare private readonly isDim: true;

  static get(position: number): AffineDim {
    return AffineDim.pool.get(position, () => new AffineDim(position));
  }

  private constructor(readonly position: number) {
    super(false, 0);
  }
}

export class AffineSymbol extends AffineExpr {
  private static readonly pool = new Pool<AffineSymbol, number>();
  declare private readonly isSymbol: true;

  static get(position: number): AffineSymbol {
    return AffineSymbol.pool.get(position, () => new AffineSymbol(position));
  }

  private constructor(readonly position: number) {
    super(true, 0);
  }
}

export class AffineConstant extends AffineExpr {
  private static readonly pool = new Pool<AffineConstant, bigint>();

  static get(value: number | bigint): AffineConstant {
    return AffineConstant.pool.get(BigInt(value), () => new AffineConstant(BigInt(value)));
  }

  private constructor(readonly value: bigint) {
    super(true, 0);
  }
}

export class AffineBinary extends AffineExpr {
  private static readonly pool = new Pool<AffineBinary>();

  /** Exactly this node, with no simplification. */
  static get(operator: AffineOperator, lhs: AffineExpr, rhs: AffineExpr): AffineBinary {
    return AffineBinary.pool.get(`${lhs.id}${operator}${rhs.id}`, () => new AffineBinary(operator, lhs, rhs));
  }

  private constructor(
    readonly operator: AffineOperator,
    readonly lhs: AffineExpr,
    readonly rhs: AffineExpr,
  ) {
    super(lhs.isSymbolic && rhs.isSymbolic, 1 + Math.max(lhs.depth, rhs.depth), 1 + lhs.size + rhs.size);
  }
}

function toExpr(operand: AffineOperand): AffineExpr {
  return operand instanceof AffineExpr ? operand : AffineConstant.get(operand);
}

function constantOf(expr: AffineExpr): bigint | undefined {
  return expr instanceof AffineConstant ? expr.value : undefined;
}

function asBinary(expr: AffineExpr, operator: AffineOperator): AffineBinary | undefined {
  return expr instanceof AffineBinary && expr.operator === operator ? expr : undefined;
}

/** `expr` as `rest operator constant`. */
function withConstant(expr: AffineExpr, operator: AffineOperator): { rest: AffineExpr; constant: bigint } | undefined {
  const node = asBinary(expr, operator);
  return node?.rhs instanceof AffineConstant ? { rest: node.lhs, constant: node.rhs.value } : undefined;
}

export function floorDivide(a: bigint, b: bigint): bigint {
  return a / b - (a % b !== 0n && a < 0n !== b < 0n ? 1n : 0n);
}

export function ceilDivide(a: bigint, b: bigint): bigint {
  return -floorDivide(-a, b);
}

export function greatestCommonDivisor(a: bigint, b: bigint): bigint {
  return b === 0n ? (a < 0n ? -a : a) : greatestCommonDivisor(b, a % b);
}

function applyOperator(operator: AffineOperator, a: bigint, b: bigint): bigint | undefined {
  if (operator === "+") return a + b;
  if (operator === "*") return a * b;
  if (operator === "mod") return b < 1n ? undefined : a - floorDivide(a, b) * b;
  if (b === 0n) return undefined;
  return operator === "floordiv" ? floorDivide(a, b) : ceilDivide(a, b);
}

/** The largest number known to divide `expr`. */
export function knownDivisor(expr: AffineExpr): bigint {
  if (!(expr instanceof AffineBinary)) return greatestCommonDivisor(constantOf(expr) ?? 1n, 0n);
  const [lhs, rhs] = [knownDivisor(expr.lhs), knownDivisor(expr.rhs)];
  if (expr.operator === "*") return lhs * rhs;
  if (expr.operator === "+" || expr.operator === "mod") return greatestCommonDivisor(lhs, rhs);
  return expr.rhs instanceof AffineConstant && rhs !== 0n && lhs % rhs === 0n ? lhs / rhs : 1n;
}

function simplifySum(lhs: AffineExpr, rhs: AffineExpr): AffineExpr | undefined {
  if (lhs instanceof AffineConstant || (lhs.isSymbolic && !rhs.isSymbolic)) return rhs.add(lhs);
  const addend = constantOf(rhs);
  if (addend === 0n) return lhs;
  const inner = withConstant(lhs, "+");
  if (inner && addend !== undefined) return inner.rest.add(BigInt.asIntN(64, inner.constant + addend));
  const [left, right] = [lhs, rhs].map((term) => withConstant(term, "*") ?? { rest: term, constant: 1n });
  if (left.rest === right.rest) return left.rest.mul(BigInt.asIntN(64, left.constant + right.constant));
  if (inner) return inner.rest.add(rhs).add(inner.constant);

  // e - (e floordiv q) * q  ->  e mod q
  const scaled = right.constant === -1n ? asBinary(right.rest, "*") : undefined;
  const quotient = asBinary(scaled?.lhs ?? right.rest, "floordiv");
  const divisor = scaled?.rhs ?? AffineConstant.get(-right.constant);
  if (quotient?.lhs === lhs && quotient.rhs === divisor && (constantOf(divisor) ?? 1n) > 0n) return lhs.mod(divisor);

  // The dividend may be the last term of a longer sum.
  const sum = asBinary(asBinary(rhs, "*")?.lhs ?? lhs, "floordiv") && asBinary(lhs, "+");
  const tail = sum && simplifySum(sum.rhs, rhs);
  return tail && sum.lhs.add(tail);
}

function simplifyProduct(lhs: AffineExpr, rhs: AffineExpr): AffineExpr | undefined {
  if (!lhs.isSymbolic && !rhs.isSymbolic) return undefined;
  if (!rhs.isSymbolic || lhs instanceof AffineConstant) return rhs.mul(lhs);
  const factor = constantOf(rhs);
  if (factor === 1n) return lhs;
  if (factor === 0n) return rhs;
  const inner = withConstant(lhs, "*");
  if (!inner) return undefined;
  return factor === undefined
    ? inner.rest.mul(rhs).mul(inner.constant)
    : inner.rest.mul(BigInt.asIntN(64, inner.constant * factor));
}

function simplifyQuotient(operator: AffineOperator, lhs: AffineExpr, divisor: bigint): AffineExpr | undefined {
  if (divisor === 1n) return lhs;
  const scaled = withConstant(lhs, "*");
  if (scaled && scaled.constant % divisor === 0n) return scaled.rest.mul(scaled.constant / divisor);
  const sum = operator === "floordiv" ? asBinary(lhs, "+") : undefined;
  if (sum && [sum.lhs, sum.rhs].some((term) => knownDivisor(term) % divisor === 0n))
    return sum.lhs.floorDiv(divisor).add(sum.rhs.floorDiv(divisor));
  return undefined;
}

function simplifyRemainder(lhs: AffineExpr, modulus: bigint): AffineExpr | undefined {
  if (knownDivisor(lhs) % modulus === 0n) return AffineConstant.get(0);
  const sum = asBinary(lhs, "+");
  if (sum && knownDivisor(sum.lhs) % modulus === 0n) return sum.rhs.mod(modulus);
  if (sum && knownDivisor(sum.rhs) % modulus === 0n) return sum.lhs.mod(modulus);
  const inner = withConstant(lhs, "mod");
  return inner && inner.constant >= 1n && inner.constant % modulus === 0n ? inner.rest.mod(modulus) : undefined;
}

/** Dimensions come before symbols, each in the order of their positions. */
function outOfOrder(lhs: AffineExpr, rhs: AffineExpr): boolean {
  if (lhs instanceof AffineDim) return rhs instanceof AffineDim && rhs.position < lhs.position;
  return lhs instanceof AffineSymbol && rhs instanceof AffineSymbol && rhs.position < lhs.position;
}

export function affineBinary(operator: AffineOperator, lhs: AffineExpr, rhs: AffineExpr): AffineExpr {
  const constant = constantOf(rhs);
  let simpler: AffineExpr | undefined;
  if (lhs instanceof AffineConstant && constant !== undefined) {
    const value = applyOperator(operator, lhs.value, constant);
    if (value !== undefined && value === BigInt.asIntN(64, value)) return AffineConstant.get(value);
  } else if (operator === "+" || operator === "*") {
    simpler = operator === "+" ? simplifySum(lhs, rhs) : simplifyProduct(lhs, rhs);
    if (!simpler && outOfOrder(lhs, rhs)) return AffineBinary.get(operator, rhs, lhs);
  } else if (operator === "mod") {
    simpler = constant !== undefined && constant > 0n ? simplifyRemainder(lhs, constant) : undefined;
  } else if (constant) {
    simpler = simplifyQuotient(operator, lhs, constant);
  }
  return simpler ?? AffineBinary.get(operator, lhs, rhs);
}

/** The text of `expr`, with dimensions and symbols spelled by `leaf`. */
export function spellAffineExpr(expr: AffineExpr, leaf: (leaf: AffineDim | AffineSymbol) => string): string {
  const loose = (part: AffineExpr): string => spellAffineExpr(part, leaf);
  const tight = (part: AffineExpr): string => (part instanceof AffineBinary ? `(${loose(part)})` : loose(part));
  if (expr instanceof AffineDim || expr instanceof AffineSymbol) return leaf(expr);
  if (!(expr instanceof AffineBinary)) return String(constantOf(expr));
  const { operator, lhs, rhs } = expr;
  if (operator === "*" && constantOf(rhs) === -1n) return `-${tight(lhs)}`;
  if (operator !== "+") return `${tight(lhs)} ${operator} ${tight(rhs)}`;
  const scaled = withConstant(rhs, "*");
  if (scaled?.constant === -1n) return `${loose(lhs)} - ${(asBinary(scaled.rest, "+") ? tight : loose)(scaled.rest)}`;
  if (scaled && scaled.constant < 0n) return `${loose(lhs)} - ${tight(scaled.rest)} * ${-scaled.constant}`;
  const addend = constantOf(rhs) ?? 0n;
  return addend < 0n ? `${loose(lhs)} - ${-addend}` : `${loose(lhs)} + ${loose(rhs)}`;
}
