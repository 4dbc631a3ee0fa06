import type { Indices } from "../nest.ts";
import type { ScalarExpr } from "../scalar.ts";
import type { TensorExpr } from "../tensor.ts";
import { Reducer } from "./reduction.ts";

/** exp(x) / sum(exp(x)) along `axis`. A line of nothing but minus infinity is NaN, unless `zeroesMaskedLines`. */
export function softmax(x: TensorExpr, axis: number, { zeroesMaskedLines = false } = {}): TensorExpr {
  const over = new Reducer(x, [axis]);
  const unlessMasked = (values: TensorExpr, sign: number, instead: number): TensorExpr =>
    zeroesMaskedLines ? values.map((value) => value.eq(sign).select(instead, value)) : values;
  const shifts = unlessMasked(over.max(), -Infinity, 0);
  const powers = x.map((element, i) => element.widened().sub(over.at(shifts, i)).exp());
  const sums = unlessMasked(new Reducer(powers, [axis]).sum(), 0, 1);
  return powers.map((power, i) => power.div(over.at(sums, i)).to(x.type));
}

export function logSoftmax(x: TensorExpr, axis: number): TensorExpr {
  const over = new Reducer(x, [axis]);
  const largest = over.max();
  const shifted = (element: ScalarExpr, i: Indices): ScalarExpr => element.widened().sub(over.at(largest, i));
  const logs = over.sum((element, i) => shifted(element, i).exp()).map((sum) => sum.log());
  return x.map((element, i) => shifted(element, i).sub(over.at(logs, i)).to(x.type));
}
