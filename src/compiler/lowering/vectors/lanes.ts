import { built, type Site } from "../../../builder/lowering.ts";
import type { Indices } from "../../../builder/nest.ts";
import type { ScalarExpr } from "../../../builder/scalar.ts";
import type { TensorExpr } from "../../../builder/tensor.ts";
import { grouped, reshape } from "../../../builder/views.ts";
import {
  type Builder,
  DYNAMIC,
  elementOf,
  type OpDef,
  type Operation,
  type Rule,
  ruleForAny,
  type Slots,
  TensorType,
  type Type,
  type Value,
  VectorType,
  type View,
} from "../../../dialects/kit.ts";
import { type Mixed, splitMixed } from "../../../dialects/shared/mixed.ts";
import type { Ranked } from "../../../dialects/tensor/types.ts";
import { isMasked } from "../../../dialects/vector/maskable.ts";
import * as vector from "../../../dialects/vector/ops.ts";
import { shapeOf } from "../../../dialects/vector/shapes.ts";
import { fromTensor, toTensor } from "../../calling/entry-points.ts";
import type { Retyping } from "../../retyping/retype.ts";

/** A vector becomes a tensor of its shape. A scalable dimension has its least size. */
export const vectorsAsTensors: Retyping = {
  name: "vectors-to-tensors",
  ends: "vector",
  convert: (type) => [type instanceof VectorType ? TensorType.get(type.shape, type.element) : type],
};

/** What the `vector.mask` around an op gives it. */
export interface Masking {
  readonly enabled?: Ranked;
  readonly passthru?: Ranked;
}

/** A rule for a vector op, masked or not, that builds tensors in place of the vectors and scalars that it gives. */
export function vectorRule<S extends Slots>(
  name: string,
  roots: OpDef<S> | readonly OpDef<S>[],
  build: (b: Builder, view: View<S>, masking: Masking) => Value | readonly Value[],
): Rule {
  const defs = [roots].flat();
  return ruleForAny(name, [...defs, vector.Mask], {
    match(op): Operation | false {
      const inner = vector.Mask.match(op)?.maskRegion.body.first ?? op;
      return !isMasked(op) && defs.some((def) => def === inner.def) && inner;
    },
    build(inner, b, op) {
      const [enabled, passthru] = inner === op ? [] : op.operands.map((operand) => toTensor(b, operand));
      const results = [build(b, inner.def.view(inner) as View<S>, { enabled, passthru })].flat();
      return results.map((result, i) => fromTensor(b, result, op.results[i].type));
    },
  });
}

/** The elements of a tensor in another shape. */
export function reshaped(b: Builder, source: Ranked, sizes: readonly Mixed[]): Ranked {
  const type = source.type.withShape(splitMixed(sizes).statics);
  return built(b, type, (site) => reshape(site.tensor(source), sizes.map(site.scalar)));
}

/** The elements of a scalar, vector or tensor, as a list. */
export function lanesOf(b: Builder, value: Value): Ranked {
  const source = toTensor(b, value);
  const type = source.type.withShape([source.type.isStatic ? source.type.elementCount : DYNAMIC]);
  return built(b, type, (site) => grouped(site.tensor(source)));
}

/** A tensor in the shape of a vector, with the lanes that `laneAt` makes of `sources`. */
export function computed(
  b: Builder,
  type: Type,
  sources: readonly Value[],
  laneAt: (at: Indices, sources: readonly TensorExpr[], site: Site) => ScalarExpr,
): Ranked {
  const shape = shapeOf(type);
  return built(b, TensorType.get(shape, elementOf(type)), (site) => {
    const tensors = sources.map(site.tensor);
    return site.program.compute(shape, (at) => laneAt(at, tensors, site));
  });
}
