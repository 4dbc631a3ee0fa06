import type { Domain, Float, Int } from "../../dialects/arith/ops.ts";
import { type Data, poison, type Scalar, ShapedData } from "../../ir/data.ts";
import { sameItems } from "../../ir/lists.ts";
import { elementOf, FloatType, IntegerType, isNumberType, type NumberType, type Type } from "../../ir/types.ts";
import { floatSort, SymbolicFloats } from "./floats.ts";
import { BOOL, bitsSort, FALSE, type Formula, Formulas, TRUE, Unprovable } from "./formulas.ts";
import { SymbolicIntegers } from "./integers.ts";
import { Paths } from "./paths.ts";

/** A number, which counts only where it is not poison. */
export interface Unknown {
  readonly value: Int | Float;
  readonly poisonWhen: Formula;
}

/** Thrown for two values that no one value can stand for, such as two buffers. */
export class CannotJoin extends Unprovable {}

const isSigned = (type: NumberType): boolean => !(type instanceof IntegerType && type.signedness === "unsigned");

export const isUnknown = (data: Data | string): boolean => typeof data === "symbol" && data !== poison;

export const holdsUnknown = (data: Data): boolean =>
  data instanceof ShapedData ? Array.prototype.some.call(data.elements, isUnknown) : isUnknown(data);

/**
 * The symbolic domain. To the interpreter an unknown number is a JavaScript symbol, as poison is, so that the ops that
 * only move elements run unchanged.
 */
export class Unknowns implements Domain {
  readonly formulas: Formulas = new Formulas();
  readonly paths: Paths = new Paths(this.formulas);
  readonly int: SymbolicIntegers = new SymbolicIntegers(this.formulas, this.paths);
  readonly float: SymbolicFloats = new SymbolicFloats(this.formulas, this.paths, this.int);
  private readonly bySymbol = new Map<Scalar, Unknown>();

  /** `value`, wrapped or rounded to `type`, as the interpreter holds it. */
  scalar(type: NumberType, value: Int | Float, poisonWhen = FALSE): Scalar {
    const fitted =
      type instanceof FloatType
        ? this.float.round(type.format, value as Float)
        : this.int.wrapped(type.width, isSigned(type), value as Int);
    if (typeof fitted !== "object" && poisonWhen === FALSE) return fitted;
    const symbol = Symbol("unknown") as Scalar;
    this.bySymbol.set(symbol, { value: fitted, poisonWhen });
    return symbol;
  }

  /** Any number of `type`. The solver chooses its `bits`, and whether it `isPoison`. */
  variable(type: NumberType, name: string, mayBePoison: boolean): { scalar: Scalar; bits: Formula; isPoison: Formula } {
    if (type.width === 0) throw new Unprovable(`the solver has no model of '${type}'`);
    const bits = this.formulas.variable(bitsSort(type.width), name);
    const isPoison = mayBePoison ? this.formulas.variable(BOOL, name) : FALSE;
    const whole = this.int.held(bits, type.width, isSigned(type));
    return {
      scalar: this.scalar(type, type instanceof FloatType ? this.float.fromBits(type.format, whole) : whole, isPoison),
      bits,
      isPoison,
    };
  }

  /** A function of `operands` of which only the `name` is known. It may give poison. */
  opaque(type: NumberType, name: string, operands: readonly Formula[]): Scalar {
    const term = this.formulas.opaque(
      type instanceof FloatType ? floatSort(type.format) : bitsSort(type.width),
      name,
      operands,
    );
    const value =
      type instanceof FloatType ? this.float.held(type.format, term) : this.int.held(term, type.width, isSigned(type));
    return this.scalar(type, value, this.formulas.opaque(BOOL, name, operands));
  }

  partsOf(scalar: Scalar, type: NumberType): Unknown {
    if (scalar === poison) return { value: type instanceof FloatType ? 0 : 0n, poisonWhen: TRUE };
    return this.bySymbol.get(scalar) ?? { value: scalar, poisonWhen: FALSE };
  }

  termOf(scalar: Scalar, type: NumberType): Formula {
    const { value } = this.partsOf(scalar, type);
    return type instanceof FloatType
      ? this.float.termOf(value as Float, type.format)
      : this.int.bitsOf(value as Int, type.width);
  }

  /** Poison on the paths where `scalar` is that, and `scalar` on the others. */
  orPoison(scalar: Scalar): Scalar {
    return this.paths.decide(this.bySymbol.get(scalar)?.poisonWhen ?? FALSE) ? poison : scalar;
  }

  /** Runs `run` along every path, and goes on with values of the `types` that hold for all of them. */
  merged<T extends Data>(types: readonly Type[], run: () => readonly T[]): T[] {
    return this.paths.merge(
      () => [...run()],
      (condition, yes, no) => yes.map((data, i) => this.join(types[i], condition, data, no[i]) as T),
    );
  }

  private joinScalars(type: NumberType, condition: Formula, yes: Scalar, no: Scalar): Scalar {
    if (Object.is(yes, no)) return yes;
    const a = this.partsOf(yes, type);
    const b = this.partsOf(no, type);
    const poisonWhen = this.formulas.choose(condition, a.poisonWhen, b.poisonWhen);
    if (yes === poison || no === poison) return this.scalar(type, (yes === poison ? b : a).value, poisonWhen);
    const value =
      type instanceof FloatType
        ? this.float.choose(condition, a.value as Float, b.value as Float, type.format)
        : this.int.choose(condition, a.value as Int, b.value as Int, type.width, isSigned(type));
    return this.scalar(type, value, poisonWhen);
  }

  /** The value of `type` that is `yes` where the condition holds, and `no` elsewhere. */
  join(type: Type, condition: Formula, yes: Data, no: Data): Data {
    if (Object.is(yes, no)) return yes;
    const element = elementOf(elementOf(type));
    const shape = [yes, no].find((data) => data instanceof ShapedData)?.shape;
    // Poison as a whole has no shape, unless the type gives it one.
    const isStatic = "isStatic" in type && type.isStatic;
    const lanesOf = (data: Data): ArrayLike<Scalar> => {
      if (shape && data === poison && isStatic) return ShapedData.filled(shape, poison).elements;
      if (shape && data instanceof ShapedData && sameItems(data.shape, shape)) return data.elements;
      if (!shape && typeof data !== "object") return [data];
      throw new CannotJoin("a shape depends on the input");
    };
    if (!isNumberType(element)) throw new CannotJoin(`a '${type}' depends on the input`);
    const others = lanesOf(no);
    const lanes = Array.from(lanesOf(yes), (lane, i) => this.joinScalars(element, condition, lane, others[i]));
    return shape ? new ShapedData(shape, lanes) : lanes[0];
  }
}
