import {
  type Builder,
  DYNAMIC,
  type IndexType,
  range,
  rankedTensor,
  TensorType,
  type Type,
  type Value,
} from "../../dialects/kit.ts";
import * as tensor from "../../dialects/tensor/ops.ts";
import type { Ranked } from "../../dialects/tensor/types.ts";

// Between dispatches, a tensor is one-dimensional, so reshaping it is free. Its sizes are values, static or not.

export const dynamicTensor = (rank: number, element: Type): TensorType =>
  TensorType.get(new Array(rank).fill(DYNAMIC), element);

export function flattened(b: Builder, value: Ranked): Ranked {
  const { rank, element } = value.type;
  if (rank > 0) {
    const dynamic = tensor.castTo(b, value, dynamicTensor(rank, element));
    return rank === 1 ? dynamic : tensor.collapseShape(b, dynamic, [range(rank)]);
  }
  const single = b.create(tensor.ExpandShape, {
    src: value,
    reassociation: [],
    static_output_shape: [1],
    result: TensorType.get([1], element),
  });
  return flattened(b, single.as(rankedTensor));
}

export function unflattened(b: Builder, flat: Ranked, sizes: readonly Value<IndexType>[]): Ranked {
  const { element } = flat.type;
  if (sizes.length === 0) return tensor.collapseShape(b, tensor.castTo(b, flat, TensorType.get([1], element)), []);
  const result = dynamicTensor(sizes.length, element);
  const fields = {
    src: flat,
    reassociation: [range(sizes.length)],
    output_shape: sizes,
    static_output_shape: result.shape,
    result,
  };
  return sizes.length === 1 ? flat : b.create(tensor.ExpandShape, fields).as(rankedTensor);
}
