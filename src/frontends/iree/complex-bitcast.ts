// PyTorch's `view_as_complex` and `view_as_real` become bitcasts. Each goes through a tensor of pairs of parts.
import * as arith from "../../dialects/arith/ops.ts";
import * as complex from "../../dialects/complex/ops.ts";
import { TensorBitcast } from "../../dialects/flow/tensor-ops.ts";
import { Bitcast } from "../../dialects/iree_tensor_ext/ops.ts";
import {
  AffineConstant,
  AffineMap,
  anyFloat,
  type Builder,
  ComplexType,
  type Rule,
  range,
  rule,
  TensorType,
  type Value,
} from "../../dialects/kit.ts";
import * as linalg from "../../dialects/linalg/ops.ts";
import * as tensor from "../../dialects/tensor/ops.ts";
import type { Ranked } from "../../dialects/tensor/types.ts";
import { type Dims, reinterpreted } from "./views.ts";

const pairsFor = ({ shape }: TensorType, { part }: ComplexType): TensorType => TensorType.get([...shape, 2], part);

function pairsOf(b: Builder, source: Ranked, { part }: ComplexType): Ranked {
  const { rank } = source.type;
  const parts = {
    inputs: [source],
    inits: [tensor.empty(b, [...tensor.sizesOf(b, source), 2], part)],
    indexingMaps: [AffineMap.projection(rank + 1, range(rank)), AffineMap.identity(rank + 1)],
  };
  return linalg.generic(b, parts, (inner, [z]) => {
    const [real, imaginary] = [complex.Re, complex.Im].map(
      (def): Value => inner.insert(def.instantiate({ complex: z }, inner.location)).result,
    );
    const lhs = inner.create(linalg.Index, { dim: rank });
    const isReal = inner.create(arith.CmpI, { predicate: "eq", lhs, rhs: arith.indexValue(inner, 0) });
    return inner.create(arith.Select, { condition: isReal, true_value: real, false_value: imaginary });
  })[0];
}

function fromPairs(b: Builder, pairs: Ranked, result: TensorType, dynamicSizes: Dims): Ranked {
  const whole = AffineMap.identity(result.rank);
  const parts = {
    inputs: [pairs, pairs],
    inits: [b.create(tensor.Empty, { dynamicSizes, result })],
    indexingMaps: [...[0, 1].map((at) => whole.withResults([...whole.results, AffineConstant.get(at)])), whole],
  };
  return linalg.generic(b, parts, (inner, [real, imaginary]) =>
    inner.create(complex.Create, {
      real: real.as(anyFloat),
      imaginary: imaginary.as(anyFloat),
      complex: result.element,
    }),
  )[0];
}

/** bitcast(z) -> bitcast(pairs(z)), and a bitcast to complex numbers -> one to pairs, which are then joined */
export const splitComplexBitcast: Rule = rule("split-complex-bitcast", [TensorBitcast, Bitcast], {
  match: ({ source, result }) => [source.type.element, result.type.element].find((type) => type instanceof ComplexType),
  build: (element, b, { source, result: { type }, result_dims }) =>
    element === source.type.element
      ? reinterpreted(b, pairsOf(b, source, element), type, result_dims)
      : fromPairs(b, reinterpreted(b, source, pairsFor(type, element), result_dims), type, result_dims),
});
