// Tensors under other types, in ops that compile.
import * as arith from "../../dialects/arith/ops.ts";
import { UnrealizedConversionCast } from "../../dialects/builtin/ops.ts";
import { storedWidth } from "../../dialects/flow/bits.ts";
import { TensorBitcast } from "../../dialects/flow/tensor-ops.ts";
import {
  type Builder,
  haveCompatibleShapes,
  type IndexType,
  indexType,
  rankedTensor,
  TensorType,
  type Type,
  type Value,
} from "../../dialects/kit.ts";
import { joinMixed, splitMixed } from "../../dialects/shared/mixed.ts";
import * as tensor from "../../dialects/tensor/ops.ts";
import type { Ranked } from "../../dialects/tensor/types.ts";

export type Dims = readonly Value<IndexType>[];

/** `value` as a `type`, through a cast that a later step makes needless. */
export function standingFor(b: Builder, value: Value, type: Type): Value {
  return value.type === type ? value : b.create(UnrealizedConversionCast, { inputs: [value], outputs: [type] })[0];
}

/** The same tensor, under another encoding or with other sizes static. Encodings are dropped with the signs, later. */
export function recast(b: Builder, source: Ranked, type: TensorType): Ranked {
  const encoded = TensorType.get(source.type.shape, source.type.element, type.encoding);
  return tensor.castTo(b, standingFor(b, source, encoded).as(rankedTensor), type);
}

/** The same elements in the shape of `type`. */
export function reshaped(b: Builder, source: Ranked, type: TensorType, dims: Dims): Ranked {
  if (type.isStatic && source.type.isStatic && haveCompatibleShapes(source.type, type)) return recast(b, source, type);
  const elements = joinMixed(type.shape, dims).map((size) => arith.indexValue(b, size));
  const shape = b.create(tensor.FromElements, { elements, result: TensorType.get([type.rank], indexType) });
  const result = source.type.withShape(type.shape);
  return recast(b, b.create(tensor.Reshape, { source, shape, result }).as(rankedTensor), type);
}

export const hasSameElements = (a: TensorType, b: TensorType): boolean =>
  a.element === b.element && storedWidth(a) === storedWidth(b);

/** The same bits as a `type`, whose dynamic sizes are `dims`, or else those of `source`. */
export function reinterpreted(b: Builder, source: Ranked, type: TensorType, dims?: Dims): Ranked {
  if (source.type === type) return source;
  const source_dims = splitMixed(tensor.sizesOf(b, source)).dynamics;
  return b.create(TensorBitcast, { source, source_dims, result: type, result_dims: dims ?? source_dims });
}
