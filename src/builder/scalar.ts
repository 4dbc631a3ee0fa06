import * as arith from "../dialects/arith/ops.ts";
import { type AnyOpDef, IntegerAttr, i1 } from "../dialects/kit.ts";
import * as math from "../dialects/math/ops.ts";
import type { Algebra } from "../terms/algebra.ts";
import { integerOf, type Term } from "../terms/term.ts";
import { BOOL, type ElementType, INT32, INT64, widened } from "./element-types.ts";
import { refuse } from "./refusal.ts";

/** A plain number takes the type of the scalar that it meets. */
export type Operand = ScalarExpr | number | bigint;
type ByKind = readonly [float: AnyOpDef | undefined, signed: AnyOpDef, unsigned?: AnyOpDef];

const RELATIONS = {
  eq: (a: bigint, b: bigint): boolean => a === b,
  ne: (a: bigint, b: bigint): boolean => a !== b,
  lt: (a: bigint, b: bigint): boolean => a < b,
  le: (a: bigint, b: bigint): boolean => a <= b,
  gt: (a: bigint, b: bigint): boolean => a > b,
  ge: (a: bigint, b: bigint): boolean => a >= b,
};

/**
 * A size, an index or an element, as a term of the compiler's algebra. Terms fold and simplify as they are built, so
 * the same code gives a constant for a static shape and scalar arithmetic for a dynamic one.
 */
export class ScalarExpr {
  static of(algebra: Algebra, value: Operand, type: ElementType): ScalarExpr {
    if (value instanceof ScalarExpr) return value;
    if (type === INT64 && Number.isSafeInteger(value)) return new ScalarExpr(algebra, algebra.integer(value), type);
    const number = type.kind !== "float" && typeof value === "number" ? Math.trunc(value) : value;
    if (type.kind !== "float" && !Number.isFinite(Number(number)))
      refuse(`${value} is not a value of type ${type.name}`);
    return new ScalarExpr(algebra, algebra.number(type.mlir, number), type);
  }

  constructor(
    private readonly algebra: Algebra,
    private readonly given: Term,
    readonly type: ElementType,
  ) {}

  /** Its simplest form, given the equalities that have been asserted so far. */
  get term(): Term {
    return this.given.kind === "constant" ? this.given : this.algebra.normalize(this.given);
  }

  /** Its value, if that is known while building. */
  get known(): number | undefined {
    const { term, type } = this;
    if (term.kind !== "constant") return undefined;
    const { value } = term.value;
    return Number(typeof value === "bigint" && type.kind !== "signed" ? BigInt.asUintN(type.mlir.width, value) : value);
  }

  get isFloat(): boolean {
    return this.type.kind === "float";
  }

  /** Whether the two are known to be equal. */
  is(other: Operand): boolean {
    return this.term === this.like(other).term;
  }

  like(value: Operand): ScalarExpr {
    const scalar = ScalarExpr.of(this.algebra, value, this.type);
    return scalar.type === this.type ? scalar : refuse(`it mixes the types ${this.type.name} and ${scalar.type.name}`);
  }

  /** An elementwise op on this and `others`, with a result of the same type. */
  apply(def: AnyOpDef, ...others: Operand[]): ScalarExpr {
    return this.applyAs(this.type, def, others);
  }

  applyAs(type: ElementType, def: AnyOpDef, others: readonly Operand[] = [], attributes = {}): ScalarExpr {
    const operands = [this, ...others].map((operand) => this.like(operand).term);
    return new ScalarExpr(this.algebra, this.algebra.op(def, operands, type.mlir, attributes), type);
  }

  private byKind([float, signed, unsigned = signed]: ByKind, other: Operand): ScalarExpr {
    const def = this.isFloat ? float : this.type.kind === "signed" ? signed : unsigned;
    return this.apply(def ?? refuse(`it needs integers, not ${this.type.name}`), other);
  }

  // Most arithmetic here is on sizes and indices, with 0 or 1. That needs no algebra.
  private isInteger(value: bigint): boolean {
    return this.type !== BOOL && integerOf(this.given) === value;
  }

  add(operand: Operand): ScalarExpr {
    const other = this.like(operand);
    if (this.isInteger(0n)) return other;
    return other.isInteger(0n) ? this : this.byKind([arith.AddF, arith.AddI], other);
  }

  sub(other: Operand): ScalarExpr {
    return this.byKind([arith.SubF, arith.SubI], other);
  }

  mul(operand: Operand): ScalarExpr {
    const other = this.like(operand);
    if (this.isInteger(1n)) return other;
    return other.isInteger(1n) ? this : this.byKind([arith.MulF, arith.MulI], other);
  }

  /** Integers round towards zero. */
  div(other: Operand): ScalarExpr {
    return this.byKind([arith.DivF, arith.DivSI, arith.DivUI], other);
  }

  ceilDiv(other: Operand): ScalarExpr {
    return this.isFloat ? this.div(other).apply(math.Ceil) : this.apply(arith.CeilDivSI, other);
  }

  /** The remainder that has this one's sign. */
  rem(other: Operand): ScalarExpr {
    return this.byKind([arith.RemF, arith.RemSI, arith.RemUI], other);
  }

  /** The remainder that has the divisor's sign. */
  mod(other: Operand): ScalarExpr {
    const rest = this.rem(other);
    return rest
      .ne(0)
      .and(rest.lt(0).xor(this.like(other).lt(0)))
      .select(rest.add(other), rest);
  }

  min(other: Operand): ScalarExpr {
    return this.byKind([arith.MinimumF, arith.MinSI, arith.MinUI], other);
  }

  max(other: Operand): ScalarExpr {
    return this.byKind([arith.MaximumF, arith.MaxSI, arith.MaxUI], other);
  }

  /** `high` wins where the bounds cross. */
  clamp(low: Operand, high: Operand): ScalarExpr {
    return this.max(low).min(high);
  }

  and(other: Operand): ScalarExpr {
    return this.byKind([undefined, arith.AndI], other);
  }

  or(other: Operand): ScalarExpr {
    return this.byKind([undefined, arith.OrI], other);
  }

  xor(other: Operand): ScalarExpr {
    return this.byKind([undefined, arith.XOrI], other);
  }

  not(): ScalarExpr {
    return this.xor(-1);
  }

  neg(): ScalarExpr {
    return this.isFloat ? this.apply(arith.NegF) : this.like(0).sub(this);
  }

  abs(): ScalarExpr {
    return this.isFloat ? this.apply(math.AbsF) : this.lt(0).select(this.neg(), this);
  }

  square(): ScalarExpr {
    return this.mul(this);
  }

  /** How many times 1 must double to reach this integer. */
  ceilLog2(): ScalarExpr {
    return this.like(this.type.mlir.width).sub(this.max(1).sub(1).apply(math.CountLeadingZeros));
  }

  /** 2 to the power of this integer. */
  powerOfTwo(): ScalarExpr {
    return this.like(1).apply(arith.ShLI, this);
  }

  /** A function of the math dialect, which takes floats. */
  math(def: AnyOpDef, ...others: Operand[]): ScalarExpr {
    return this.isFloat ? this.apply(def, ...others) : refuse(`it needs floats, not ${this.type.name}`);
  }

  exp(): ScalarExpr {
    return this.math(math.Exp);
  }

  log(): ScalarExpr {
    return this.math(math.Log);
  }

  sqrt(): ScalarExpr {
    return this.math(math.Sqrt);
  }

  tanh(): ScalarExpr {
    return this.math(math.Tanh);
  }

  floor(): ScalarExpr {
    return this.math(math.Floor);
  }

  /** To the nearest whole number, and ties to the even one. */
  round(): ScalarExpr {
    return this.math(math.RoundEven);
  }

  private truth(holds: boolean): ScalarExpr {
    return new ScalarExpr(this.algebra, this.algebra.constant(IntegerAttr.bool(holds)), BOOL);
  }

  private compare(relation: keyof typeof RELATIONS, other: Operand): ScalarExpr {
    const right = this.like(other);
    if (this.type === INT64) {
      const a = integerOf(this.term);
      const b = integerOf(right.term);
      if (a !== undefined && b !== undefined) return this.truth(RELATIONS[relation](a, b));
      if (this.term === right.term) return this.truth(RELATIONS[relation](0n, 0n));
    }
    const sign = relation === "eq" || relation === "ne" ? "" : this.type.kind === "signed" ? "s" : "u";
    const predicate = (this.isFloat ? (relation === "ne" ? "u" : "o") : sign) + relation;
    return this.applyAs(BOOL, this.isFloat ? arith.CmpF : arith.CmpI, [right], { predicate });
  }

  eq(other: Operand): ScalarExpr {
    return this.compare("eq", other);
  }

  ne(other: Operand): ScalarExpr {
    return this.compare("ne", other);
  }

  lt(other: Operand): ScalarExpr {
    return this.compare("lt", other);
  }

  le(other: Operand): ScalarExpr {
    return this.compare("le", other);
  }

  gt(other: Operand): ScalarExpr {
    return this.compare("gt", other);
  }

  ge(other: Operand): ScalarExpr {
    return this.compare("ge", other);
  }

  /** Whether 0 <= this < `size`. */
  isBelow(size: Operand): ScalarExpr {
    const limit = this.like(size);
    const a = integerOf(this.term);
    const b = integerOf(limit.term);
    if (a !== undefined && b !== undefined && b >= 0n) return this.truth(a >= 0n && a < b);
    return this.applyAs(BOOL, arith.CmpI, [limit], { predicate: "ult" });
  }

  /** Two plain numbers are int64. */
  select(whenTrue: Operand, whenFalse: Operand): ScalarExpr {
    if (this.type.mlir !== i1) refuse(`a condition must be bool, not ${this.type.name}`);
    const a = ScalarExpr.of(this.algebra, whenTrue, whenFalse instanceof ScalarExpr ? whenFalse.type : INT64);
    const b = a.like(whenFalse);
    if (this.given.kind === "constant") return this.known ? a : b;
    const term = this.algebra.op(arith.Select, [this.term, a.term, b.term], a.type.mlir);
    return new ScalarExpr(this.algebra, term, a.type);
  }

  /** An index along a dimension of `size`, where a negative one counts from the end. */
  wrapped(size: Operand): ScalarExpr {
    const index = this.to(INT64);
    return index.lt(0).select(index.add(size), index);
  }

  /** Floats narrower than float32 compute in float32. */
  widened(): ScalarExpr {
    return this.to(widened(this.type));
  }

  /** The same bits as another type of the same width. */
  reinterpreted(type: ElementType): ScalarExpr {
    return type.mlir === this.type.mlir
      ? new ScalarExpr(this.algebra, this.term, type)
      : this.applyAs(type, arith.Bitcast);
  }

  /** Converts as C does: floats are cut towards zero, integers wrap, and all but zero is true. */
  to(type: ElementType): ScalarExpr {
    if (type === this.type) return this;
    if (type === BOOL) return this.ne(0);
    const [from, to, isSigned] = [this.type.mlir.width, type.mlir.width, this.type.kind === "signed"];
    if (this.isFloat && type.mlir === this.type.mlir) return this.reinterpreted(type);
    if (this.isFloat && type.kind === "float")
      return from === to ? this.widened().to(type) : this.applyAs(type, from < to ? arith.ExtF : arith.TruncF);
    if (!this.isFloat && type.kind !== "float") {
      const extend = isSigned ? arith.ExtSI : arith.ExtUI;
      return from === to ? this.reinterpreted(type) : this.applyAs(type, from < to ? extend : arith.TruncI);
    }
    if ((this.isFloat ? to : from) < 32) return this.to(INT32).to(type);
    if (this.isFloat) return this.applyAs(type, type.kind === "signed" ? arith.FPToSI : arith.FPToUI);
    return this.applyAs(type, isSigned ? arith.SIToFP : arith.UIToFP);
  }
}
