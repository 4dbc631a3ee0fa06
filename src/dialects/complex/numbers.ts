import {
  type AnyOpDef,
  Block,
  elementEvaluator,
  type FloatType,
  f32,
  Operation,
  required,
  roundFloat,
  unknownLocation,
} from "../kit.ts";
import type { Real } from "./formulas.ts";

/** A float of the interpreter, which rounds after each step as compiled code does. A truth value is 0 or 1. */
export class RealNumber implements Real<RealNumber> {
  readonly value: number;
  private readonly type: FloatType;

  constructor(value: number | boolean, type: FloatType) {
    // Narrow floats compute in f32.
    this.type = type.width < 32 ? f32 : type;
    this.value = roundFloat(this.type.format, Number(value));
  }

  like(value: RealNumber | number | boolean): RealNumber {
    return value instanceof RealNumber ? value : new RealNumber(value, this.type);
  }

  private binary(compute: (a: number, b: number) => number | boolean): (other: RealNumber | number) => RealNumber {
    return (other): RealNumber => this.like(compute(this.value, this.like(other).value));
  }

  readonly add = this.binary((a, b) => a + b);
  readonly sub = this.binary((a, b) => a - b);
  readonly mul = this.binary((a, b) => a * b);
  readonly div = this.binary((a, b) => a / b);
  readonly min = this.binary(Math.min);
  readonly max = this.binary(Math.max);
  readonly eq = this.binary((a, b) => a === b);
  readonly ne = this.binary((a, b) => a !== b);
  readonly lt = this.binary((a, b) => a < b);
  readonly gt = this.binary((a, b) => a > b);
  readonly and = this.binary((a, b) => a & b);
  readonly or = this.binary((a, b) => a | b);

  neg(): RealNumber {
    return this.like(-this.value);
  }

  abs(): RealNumber {
    return this.like(Math.abs(this.value));
  }

  select(whenTrue: RealNumber | number, whenFalse: RealNumber | number): RealNumber {
    return this.like(this.value ? whenTrue : whenFalse);
  }

  math(def: AnyOpDef, ...others: RealNumber[]): RealNumber {
    const operands = [this, ...others];
    const placeholders = new Block(operands.map(({ type }) => type)).arguments;
    const sample = new Operation(def, unknownLocation, placeholders, [this.type], def.defaultProperties);
    const [result] = required(elementEvaluator(sample), "meaning")(operands.map(({ value }) => value));
    return this.like(Number(result));
  }
}
