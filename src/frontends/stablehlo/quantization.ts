// A quantized tensor is held as the floats that it stands for, and rounded to its steps after each op.
import { type ElementType, float, limitsOf, signed, unsigned, widened } from "../../builder/element-types.ts";
import type { Indices } from "../../builder/nest.ts";
import { refuse } from "../../builder/refusal.ts";
import type { ScalarExpr } from "../../builder/scalar.ts";
import type { TensorExpr, TensorProgram } from "../../builder/tensor.ts";
import { DenseElementsAttr, type DialectType, FloatType, TensorType } from "../../dialects/kit.ts";
import { convertNumber } from "./elements/conversions.ts";

/** `uniform<i8<-127:127>:f32, 0.5:3>`, or `uniform<u8:f32:1, {0.5:3, 0.25}>` with steps along dimension 1. */
const UNIFORM = /^uniform<(u|i)i?(\d+)(?:<(-?\d+):(-?\d+)>)?:(\w+)(?::(\d+))?,\{?([^{}]+)\}?>$/;

export class Quantization {
  readonly storage: ElementType;
  readonly expressed: ElementType;
  private readonly limits: readonly number[];
  private readonly axis: number | undefined;
  private readonly steps: readonly (readonly number[])[];

  constructor(type: DialectType) {
    const unsupported = (): never => refuse(`values of type '${type}' are not supported`);
    const [, sign, width, least, most, expressed, axis, steps] =
      UNIFORM.exec(type.body.replace(/\s/g, "")) ?? unsupported();
    this.storage = (sign === "u" ? unsigned : signed)(Number(width));
    this.expressed = float(FloatType.named(expressed) ?? unsupported());
    this.limits = (least ? [least, most] : limitsOf(this.storage)).map(Number);
    this.axis = axis ? Number(axis) : undefined;
    this.steps = steps.split(",").map((step) => `${step}:0`.split(":", 2).map(Number));
    if (this.steps.flat().some(Number.isNaN)) unsupported();
  }

  /** Gives the scale and the zero point of the element of `x` at some indices. */
  private stepsOf(x: TensorExpr): (i: Indices) => ScalarExpr[] {
    const { axis, steps } = this;
    const { program } = x;
    if (axis !== undefined)
      program.requireEqual(x.shape[x.axis(axis)], steps.length, "it needs a scale for each slice");
    const tables = [0, 1].map((part) =>
      table(
        program,
        steps.map((step) => step[part]),
        widened(this.expressed),
      ),
    );
    return (i): ScalarExpr[] => tables.map((each) => each.at([axis === undefined ? 0 : i[axis]]));
  }

  quantize(x: TensorExpr): TensorExpr {
    const stepAt = this.stepsOf(x);
    return x.map((element, i) => {
      const [scale, zero] = stepAt(i);
      const [least, most] = this.limits;
      return convertNumber(element.to(scale.type).div(scale).add(zero).clamp(least, most).round(), this.storage);
    });
  }

  dequantize(x: TensorExpr): TensorExpr {
    const stepAt = this.stepsOf(x);
    return x.map((bits, i) => {
      const [scale, zero] = stepAt(i);
      return bits.reinterpreted(this.storage).to(scale.type).sub(zero).mul(scale).to(this.expressed);
    });
  }
}

const table = (program: TensorProgram, values: readonly number[], type: ElementType): TensorExpr =>
  program.constant(DenseElementsAttr.get(TensorType.get([values.length], type.mlir), values), type);
