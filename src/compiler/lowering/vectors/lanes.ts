import {
  type Builder,
  type OpDef,
  type Operation,
  type Rule,
  ruleForAny,
  type Slots,
  TensorType,
  type Value,
  VectorType,
  type View,
} from "../../../dialects/kit.ts";
import type { Ranked } from "../../../dialects/tensor/types.ts";
import { isMasked } from "../../../dialects/vector/maskable.ts";
import * as vector from "../../../dialects/vector/ops.ts";
import { fromTensor, toTensor } from "../../calling/entry-points.ts";
import type { Retyping } from "../../retyping/retype.ts";

/** A vector becomes a tensor of its shape. A scalable dimension has its least size. */
export const vectorsAsTensors: Retyping = {
  name: "vectors-to-tensors",
  ends: "vector",
  typesFor: (type) => [type instanceof VectorType ? TensorType.get(type.shape, type.element) : type],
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
