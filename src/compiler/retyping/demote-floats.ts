import * as arith from "../../dialects/arith/ops.ts";
import {
  type Attribute,
  Cloner,
  DenseElementsAttr,
  elementOf,
  FloatAttr,
  f32,
  f64,
  type Operation,
  type Value,
  withElementOf,
} from "../../dialects/kit.ts";
import * as memref from "../../dialects/memref/ops.ts";
import * as tensor from "../../dialects/tensor/ops.ts";
import * as vector from "../../dialects/vector/ops.ts";
import { cannotCompile } from "../unsupported.ts";
import type { Retyping } from "./retype.ts";

const FLAG = "--iree-input-demote-f64-to-f32";
const isWide = ({ type }: Value): boolean => elementOf(type) === f64;

function narrowed(op: Operation, wide: number | bigint): number {
  const narrow = Math.fround(Number(wide));
  return Number.isFinite(wide) && !Number.isFinite(narrow)
    ? cannotCompile(op, `the constant ${wide} does not fit in f32, which ${FLAG} requires`)
    : narrow;
}

/** Every `f64` becomes an `f32`. The bits of one are still those of an `f64`. */
export const narrowFloats: Retyping = {
  name: "demote-f64-to-f32",
  convert: (type) => [elementOf(type) === f64 ? withElementOf(type, f32) : type],
  convertConstant(constant, _, op): Attribute {
    if (constant instanceof FloatAttr) return FloatAttr.get(f32, narrowed(op, constant.value));
    if (!(constant instanceof DenseElementsAttr)) return constant;
    return DenseElementsAttr.get(
      constant.type.withElement(f32),
      Float32Array.from(constant.stored, (wide) => narrowed(op, wide)),
    );
  },
  rebuild(b, op, [operand], [type]): Value[] | undefined {
    const { def, result } = op;
    if (def === arith.ExtF || def === arith.TruncF) return operand.type === type ? [operand] : undefined;
    if (![...op.operands, ...op.results].some(isWide)) return undefined;
    if (def === memref.View) cannotCompile(op, `${FLAG} would change which bytes it covers`);
    if (def !== arith.Bitcast && def !== tensor.Bitcast && def !== vector.BitCast) return undefined;
    const source = op.operand(0);
    const wide = isWide(source) ? b.create(arith.ExtF, { in: operand, out: source.type }) : operand;
    const cast = b.clone(op, new Cloner().map([source], [wide])).result;
    return [isWide(result) ? b.create(arith.TruncF, { in: cast, out: type }) : cast];
  },
};
