import { type ElementType, unsigned } from "../../builder/element-types.ts";
import { lowering } from "../../builder/lowering.ts";
import { refuse } from "../../builder/refusal.ts";
import type { ScalarExpr } from "../../builder/scalar.ts";
import type { TensorExpr } from "../../builder/tensor.ts";
import { valueFor } from "../../builder/values.ts";
import { reshape } from "../../builder/views.ts";
import * as arith from "../../dialects/arith/ops.ts";
import { storedWidth } from "../../dialects/flow/bits.ts";
import * as flow from "../../dialects/flow/tensor-ops.ts";
import * as tensorExt from "../../dialects/iree_tensor_ext/ops.ts";
import { type Rule, range, rankedTensor, rule, TensorType } from "../../dialects/kit.ts";
import { joinMixed } from "../../dialects/shared/mixed.ts";
import { splitComplexBitcast } from "./complex-bitcast.ts";
import { hasSameElements, recast, reshaped } from "./views.ts";

const CONVERSIONS = [flow.TensorReshape, flow.TensorEncode, flow.TensorBitcast, tensorExt.Bitcast];

/** reshape(x), and a bitcast to the same elements -> tensor.reshape */
const lowerReshape = rule("lower-flow-reshape", CONVERSIONS, {
  match: ({ source, result }) => hasSameElements(source.type, result.type),
  build: (_, b, { source, result, result_dims }) => reshaped(b, source, result.type, result_dims),
});

const withoutEncoding = ({ shape, element }: TensorType): TensorType => TensorType.get(shape, element);

/** The bits of `x` as an unsigned integer, cut or filled with zeros to `width`. */
function bitsOf(x: ScalarExpr, width: number): ScalarExpr {
  const own = x.type.mlir.width;
  const bits = x.reinterpreted(unsigned(own));
  return own === width ? bits : bits.applyAs(unsigned(width), own < width ? arith.ExtUI : arith.TruncI);
}

/** The bits of a list, whose elements take `from` bits each, as a list of `type`, whose elements take `to`. */
function regrouped(list: TensorExpr, from: number, to: number, type: ElementType): TensorExpr {
  const wide = Math.max(from, to);
  const ratio = wide / Math.min(from, to);
  if (!Number.isInteger(ratio)) refuse(`elements of ${from} bits do not line up with elements of ${to}`);
  const count = from < to ? list.count.div(ratio) : list.count.mul(ratio);
  list.program.requireEqual(count.mul(to), list.count.mul(from), "its source and its result differ in size");
  return list.program.compute([count], ([i]) => {
    const joined = (): ScalarExpr =>
      range(ratio)
        .map((k) => bitsOf(list.at([i.mul(ratio).add(k)]), wide).apply(arith.ShLI, k * from))
        .reduce((a, b) => a.or(b));
    const split = (): ScalarExpr =>
      bitsOf(list.at([i.div(ratio)]), wide).apply(arith.ShRUI, bitsOf(i.rem(ratio).mul(to), wide));
    return bitsOf(from < to ? joined() : split(), type.mlir.width).reinterpreted(type);
  });
}

/** bitcast(x) -> shifts of its elements, lowest bits first */
const lowerBitcast = (def: typeof flow.TensorBitcast): Rule =>
  lowering(def, ({ source, result, result_dims }, site) => {
    const [from, to] = [source.type, result.type].map(storedWidth);
    const { builder } = site.program;
    const x = site.tensor(recast(builder, source, withoutEncoding(source.type)));
    const element = site.typeOf(result);
    const converted =
      from === to
        ? x.map((each) => bitsOf(each, element.mlir.width).reinterpreted(element))
        : regrouped(reshape(x, [x.count]), from, to, element);
    const shaped = reshape(converted, joinMixed(result.type.shape, result_dims.map(site.scalar)));
    return recast(builder, valueFor(site.program, shaped, withoutEncoding(result.type)).as(rankedTensor), result.type);
  });

export const conversionRules: readonly Rule[] = [
  lowerReshape,
  splitComplexBitcast,
  ...[flow.TensorBitcast, tensorExt.Bitcast].map(lowerBitcast),
];
