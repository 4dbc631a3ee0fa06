import * as arith from "../arith/ops.ts";
import {
  type AnyOpDef,
  type Builder,
  elementOf,
  type FloatFormat,
  f32,
  f64,
  IntegerType,
  type Type,
  type Value,
  withElementOf,
} from "../kit.ts";
import * as math from "./ops.ts";

// Machine numbers whose methods each build one op, so that an expansion reads as its formula. Unlike the builder's
// expressions, nothing is simplified or moved, so the order of roundings is as written. A plain number takes the type of
// the value that it meets. A vector or a static tensor serves as a number too, and a type that is asked for is its element.

type Operand<T> = T | number | bigint;

export abstract class Formula {
  constructor(
    readonly b: Builder,
    readonly value: Value,
  ) {}

  get type(): Type {
    return this.value.type;
  }

  get width(): number {
    return arith.widthOf(this.value);
  }

  /** The type of this shape with other elements. */
  typeWith(element: Type): Type {
    return withElementOf(this.type, element);
  }

  /** A scalar of the same kind. */
  with(value: Value): this {
    return new (this.constructor as new (b: Builder, value: Value) => this)(this.b, value);
  }

  /** A number as a constant of this type, and a scalar as it is. */
  of(operand: Operand<this>): this {
    return typeof operand === "object" ? operand : this.with(arith.constant(this.b, this.type, operand));
  }

  private emit(def: AnyOpDef, fields: object): Value {
    return this.b.insert(def.instantiate(fields, this.b.location)).result;
  }

  unary(def: AnyOpDef): this {
    return this.with(this.emit(def, { operand: this.value }));
  }

  binary(def: AnyOpDef, other: Operand<this>, attributes: object = {}): this {
    return this.with(this.emit(def, { lhs: this.value, rhs: this.of(other).value, ...attributes }));
  }

  cast(def: AnyOpDef, element: Type, attributes: object = {}): Value {
    const out = this.typeWith(element);
    return out === this.type ? this.value : this.emit(def, { in: this.value, out, ...attributes });
  }

  protected compare(def: AnyOpDef, predicate: string, other: Operand<this>): Bool {
    return new Bool(this.b, this.binary(def, other, { predicate }).value);
  }

  /** This, or `replacement` where `condition` holds. */
  unless(condition: Pick<Bool, "value">, replacement: Operand<this>): this {
    const choices = { true_value: this.of(replacement).value, false_value: this.value };
    return this.with(this.emit(arith.Select, { condition: condition.value, ...choices }));
  }
}

abstract class Bits extends Formula {
  and(other: Operand<this>): this {
    return this.binary(arith.AndI, other);
  }

  or(other: Operand<this>): this {
    return this.binary(arith.OrI, other);
  }

  xor(other: Operand<this>): this {
    return this.binary(arith.XOrI, other);
  }

  is(predicate: arith.IntegerPredicate, other: Operand<this>): Bool {
    return this.compare(arith.CmpI, predicate, other);
  }
}

export class Bool extends Bits {
  not(): this {
    return this.xor(1);
  }

  /** 0 or 1. */
  toInt(type: Type): Int {
    return new Int(this.b, this.cast(arith.ExtUI, type));
  }
}

/** An integer or an index. Only an `i32` and an `i64` have a float of their own width. */
export class Int extends Bits {
  add(other: Operand<this>): this {
    return this.binary(arith.AddI, other);
  }

  sub(other: Operand<this>): this {
    return this.binary(arith.SubI, other);
  }

  mul(other: Operand<this>): this {
    return this.binary(arith.MulI, other);
  }

  neg(): this {
    return this.of(0).sub(this);
  }

  shl(amount: Operand<this>): this {
    return amount === 0 ? this : this.binary(arith.ShLI, amount);
  }

  shrs(amount: Operand<this>): this {
    return amount === 0 ? this : this.binary(arith.ShRSI, amount);
  }

  shru(amount: Operand<this>): this {
    return amount === 0 ? this : this.binary(arith.ShRUI, amount);
  }

  /** Signed. */
  clamp(low: number, high: number): this {
    return this.binary(arith.MaxSI, low).binary(arith.MinSI, high);
  }

  lowBits(count: number): this {
    return count === this.width ? this : this.and(arith.unsigned(count, -1n));
  }

  hasBit(position: number): Bool {
    return this.and(1n << BigInt(position)).is("ne", 0);
  }

  /** Truncated, or extended by `extension`. */
  resize(type: Type, extension: AnyOpDef = arith.ExtSI): this {
    return this.with(this.cast(arith.widthOf({ type }) < this.width ? arith.TruncI : extension, type));
  }

  /** The nearest float to the signed value. */
  toReal(type: Type = this.width === 32 ? f32 : f64): Real {
    return new Real(this.b, this.cast(arith.SIToFP, type));
  }

  toRealUnsigned(type: Type): Real {
    return new Real(this.b, this.cast(arith.UIToFP, type));
  }

  /** The float with these bits. */
  asReal(): Real {
    return new Real(this.b, this.cast(arith.Bitcast, this.width === 32 ? f32 : f64));
  }
}

/** A float. Tables have entries for `f32` and `f64`. Only `madd` may be fused, so other formulas can count on each rounding. */
export class Real extends Formula {
  get format(): FloatFormat {
    return arith.formatOf(this.value);
  }

  /** The number of significant bits. */
  get precision(): number {
    return this.format.fractionBits + 1;
  }

  get smallestNormal(): number {
    return 2 ** (1 - this.format.bias);
  }

  /** The entry of a table for this type. */
  pick<T>(table: { readonly f32: T; readonly f64: T }): T {
    return elementOf(this.type) === f32 ? table.f32 : table.f64;
  }

  add(other: Operand<this>): this {
    return this.binary(arith.AddF, other);
  }

  sub(other: Operand<this>): this {
    return this.binary(arith.SubF, other);
  }

  mul(other: Operand<this>): this {
    return other === 1 ? this : this.binary(arith.MulF, other);
  }

  div(other: Operand<this>): this {
    return this.binary(arith.DivF, other);
  }

  /** other - this */
  from(other: number): this {
    return this.of(other).sub(this);
  }

  reciprocal(): this {
    return this.of(1).div(this);
  }

  /** this * factor + addend, rounded once or twice as the target likes. */
  madd(factor: Operand<this>, addend: Operand<this>): this {
    const flags = { fastmath: ["contract"] };
    return this.binary(arith.MulF, factor, flags).binary(arith.AddF, addend, flags);
  }

  /** By Horner's rule. The lowest power comes first. */
  polynomial(table: { readonly f32: readonly number[]; readonly f64: readonly number[] }): this {
    return this.pick(table)
      .map((coefficient) => this.of(coefficient))
      .reduceRight((sum, coefficient) => sum.madd(this, coefficient));
  }

  neg(): this {
    return this.unary(arith.NegF);
  }

  abs(): this {
    return this.unary(math.AbsF);
  }

  sqrt(): this {
    return this.unary(math.Sqrt);
  }

  withSignOf(other: this): this {
    return this.binary(math.CopySign, other);
  }

  /** NaN stays. */
  atLeast(limit: Operand<this>): this {
    const bound = this.of(limit);
    return this.unless(this.is("olt", bound), bound);
  }

  /** NaN stays. */
  atMost(limit: Operand<this>): this {
    const bound = this.of(limit);
    return this.unless(this.is("ogt", bound), bound);
  }

  is(predicate: arith.FloatPredicate, other: Operand<this>): Bool {
    return this.compare(arith.CmpF, predicate, other);
  }

  isNaN(): Bool {
    return this.is("une", this);
  }

  isFinite(): Bool {
    return this.abs().is("olt", Infinity);
  }

  hasSignBit(): Bool {
    return this.bits().is("slt", 0);
  }

  bits(): Int {
    return new Int(this.b, this.cast(arith.Bitcast, IntegerType.get(this.width)));
  }

  /** Rounds towards zero. Poison if that does not fit. */
  toInt(): Int {
    return new Int(this.b, this.cast(arith.FPToSI, IntegerType.get(this.width)));
  }

  convert(type: Type): this {
    return this.with(this.cast(type === f64 ? arith.ExtF : arith.TruncF, type));
  }

  /** This times 2^n, rounded once. Each half of n must be the exponent of a normal number. */
  scale(n: Int): Real {
    const { bias, fractionBits } = this.format;
    const half = n.shrs(1);
    return [half, n.sub(half)].reduce<Real>((x, part) => x.mul(part.add(bias).shl(fractionBits).asReal()), this);
  }

  /** This as significand * 2^exponent, with the significand in [lowest, 2 * lowest). For finite values above zero. */
  decompose(lowest = 1): { significand: Real; exponent: Int } {
    const { fractionBits } = this.format;
    const isSubnormal = this.is("olt", this.smallestNormal);
    const bits = this.mul(this.of(1).unless(isSubnormal, 2 ** fractionBits)).bits();
    const exponent = bits.sub(this.of(lowest).bits()).shrs(fractionBits);
    return {
      significand: bits.sub(exponent.shl(fractionBits)).asReal(),
      exponent: exponent.sub(bits.of(0).unless(isSubnormal, fractionBits)),
    };
  }
}
