import * as arith from "../../dialects/arith/ops.ts";
import {
  type Builder,
  FloatType,
  f16,
  f32,
  f64,
  IntegerType,
  i1,
  i32,
  i64,
  indexType,
  type Type,
} from "../../dialects/kit.ts";
import { Int, Real } from "../../dialects/math/formula.ts";
import { decode, encode, roundTo } from "../../dialects/math/narrow-floats.ts";
import * as tessera from "../../dialects/tessera/ops.ts";

// A number that no target has is carried in one that all have. It comes in every form that a user could want, and the
// forms that nothing uses are erased afterwards. So a chain of additions extends nothing until a comparison needs it.

const MACHINE_TYPES: readonly Type[] = [i1, i32, i64, indexType, f32, f64];

export const widthOf = (type: Type): number => arith.widthOf({ type });

export function needsCarrier(type: Type): boolean {
  return (type instanceof IntegerType || type instanceof FloatType) && !MACHINE_TYPES.includes(type);
}

/** The type that arithmetic on `type` is done in. */
export function carrierOf(type: Type): Type {
  const isWord = widthOf(type) <= 32;
  if (type instanceof FloatType) return isWord ? f32 : f64;
  return isWord ? i32 : i64;
}

/** What lies above an integer's own width: anything, zeros, or copies of its sign. */
export type Form = "bits" | "unsigned" | "signed";

export class CarriedInteger {
  readonly unsigned: Int;
  readonly signed: Int;

  constructor(
    readonly width: number,
    readonly bits: Int,
    known: { readonly unsigned?: Int; readonly signed?: Int } = {},
  ) {
    this.unsigned = known.unsigned ?? bits.lowBits(width);
    this.signed = known.signed ?? bits.shl(this.padding).shrs(this.padding);
  }

  static inForm(form: Form, width: number, value: Int): CarriedInteger {
    return new CarriedInteger(width, value, { [form]: value });
  }

  get padding(): number {
    return this.bits.width - this.width;
  }

  /** The same number, for building ops with `b`. */
  at(b: Builder): CarriedInteger {
    const [bits, unsigned, signed] = [this.bits, this.unsigned, this.signed].map(({ value }) => new Int(b, value));
    return new CarriedInteger(this.width, bits, { unsigned, signed });
  }

  /** Whether `form` costs nothing more. */
  has(form: Form): boolean {
    return this[form].value === this.bits.value;
  }

  /** Truncated to `type`, or extended as `form` says. */
  resize(type: Type, form: Form): CarriedInteger {
    const [width, carrier] = [widthOf(type), carrierOf(type)];
    if (width === this.width) return this;
    if (width < this.width) return new CarriedInteger(width, this.bits.resize(carrier));
    if (form === "signed") return CarriedInteger.inForm(form, width, this.signed.resize(carrier));
    const value = this.unsigned.resize(carrier, arith.ExtUI);
    return new CarriedInteger(width, value, { unsigned: value, signed: value });
  }
}

export class CarriedFloat {
  /** Moves keep this as it is, with any NaN's payload. */
  readonly pattern: CarriedInteger;

  /** `type` must hold `real` exactly. */
  constructor(
    readonly type: FloatType,
    readonly real: Real,
    pattern?: CarriedInteger,
  ) {
    this.pattern =
      pattern ??
      CarriedInteger.inForm("unsigned", type.width, type === real.type ? real.bits() : encode(real, type.format));
  }

  at(b: Builder): CarriedFloat {
    return new CarriedFloat(this.type, new Real(b, this.real.value), this.pattern.at(b));
  }

  static fromPattern(type: FloatType, pattern: CarriedInteger): CarriedFloat {
    const { bits } = pattern;
    if (type === f16)
      return new CarriedFloat(
        type,
        new Real(bits.b, bits.b.create(tessera.WidenHalf, { source: bits.value.as(tessera.words), result: f32 })),
        pattern,
      );
    return new CarriedFloat(type, needsCarrier(type) ? decode(bits, type.format) : bits.asReal(), pattern);
  }

  static rounded(type: FloatType, x: Real, mode: arith.RoundingMode = "to_nearest_even"): CarriedFloat {
    if (type === f16 && x.type === f32 && mode === "to_nearest_even") {
      const bits = new Int(x.b, x.b.create(tessera.NarrowHalf, { source: x.value.as(tessera.floats), result: i32 }));
      return CarriedFloat.fromPattern(type, CarriedInteger.inForm("unsigned", type.width, bits));
    }
    const hasInstruction = type.width >= x.width || (type === f32 && mode === "to_nearest_even");
    return new CarriedFloat(type, (hasInstruction ? x : roundTo(x, type.format, mode)).convert(carrierOf(type)));
  }
}

export type Carried = CarriedInteger | CarriedFloat;

/** The one value that stands for a number where it crosses a region's or a function's boundary. */
export const passed = (x: Carried): Int | Real => (x instanceof CarriedFloat ? x.real : x.bits);
