import * as arith from "../../../dialects/arith/ops.ts";
import {
  AffineMap,
  anyVector,
  type Builder,
  FloatType,
  floatLike,
  type Rule,
  range,
  rule,
  type Value,
} from "../../../dialects/kit.ts";
import * as linalg from "../../../dialects/linalg/ops.ts";
import { convert } from "../../../dialects/linalg/scalar-functions.ts";
import * as math from "../../../dialects/math/ops.ts";
import * as tensor from "../../../dialects/tensor/ops.ts";
import type { Ranked } from "../../../dialects/tensor/types.ts";
import * as tm from "../../../dialects/tm_tensor/ops.ts";
import * as vector from "../../../dialects/vector/ops.ts";
import { toTensor } from "../../calling/entry-points.ts";
import { select } from "../../single-ops.ts";
import { type Masking, vectorRule } from "./lanes.ts";

/** A generic over the inputs and then the accumulator, which changes only where the mask allows. */
function accumulate(
  b: Builder,
  operands: readonly Value[],
  maps: readonly AffineMap[],
  { enabled }: Masking,
  step: (b: Builder, lanes: readonly Value[]) => Value,
): Ranked {
  const tensors = operands.map((operand) => toTensor(b, operand));
  const [written] = maps.slice(-1);
  const parts = {
    inputs: [...(enabled ? [enabled] : []), ...tensors.slice(0, -1)],
    inits: tensors.slice(-1),
    indexingMaps: [...(enabled ? [AffineMap.identity(written.dimCount)] : []), ...maps],
    iteratorTypes: linalg.iteratorsWriting(written),
  };
  return linalg.generic(b, parts, (inner, args) =>
    enabled ? select(inner, args[0], step(inner, args.slice(1)), args[args.length - 1]) : step(inner, args),
  )[0];
}

function reduce(
  b: Builder,
  kind: vector.CombiningKind,
  source: vector.Vector,
  acc: Value,
  dims: readonly number[],
  masking: Masking,
): Ranked {
  const { rank } = source.type;
  const maps = [
    AffineMap.identity(rank),
    AffineMap.projection(
      rank,
      range(rank).filter((dim) => !dims.includes(dim)),
    ),
  ];
  return accumulate(b, [source, acc], maps, masking, (inner, [lane, total]) =>
    vector.combine(inner, kind, total, lane),
  );
}

/** reduction -> generic */
const lowerReduction = vectorRule(
  "lower-vector-reduction",
  vector.Reduction,
  (b, { kind, vector: source, acc, dest: { type } }, masking) => {
    const start = acc ?? arith.constant(b, type, vector.neutralElement(kind, type) as number | bigint);
    return reduce(b, kind, source, start, range(source.type.rank), masking);
  },
);

/** multi_reduction -> generic */
const lowerMultiReduction = vectorRule(
  "lower-vector-multi-reduction",
  vector.MultiDimReduction,
  (b, { kind, source, acc, reduction_dims }, masking) => reduce(b, kind, source, acc, reduction_dims, masking),
);

/** contract -> generic */
const lowerContraction = vectorRule(
  "lower-vector-contraction",
  vector.Contraction,
  (b, { op, kind, indexing_maps }, masking) =>
    accumulate(b, op.operands, indexing_maps, masking, (inner, [x, y, total]) =>
      vector.combine(
        inner,
        kind,
        total,
        vector.combine(inner, "mul", convert(inner, x, total.type), convert(inner, y, total.type)),
      ),
    ),
);

const fused = (b: Builder, [x, y, z]: readonly Value[]): Value =>
  b.create(math.Fma, { a: x.as(floatLike), b: y.as(floatLike), c: z.as(floatLike) });

/** outerproduct -> generic */
const lowerOuterProduct = vectorRule(
  "lower-vector-outer-product",
  vector.OuterProduct,
  (b, { lhs, rhs, acc, kind, result: { type } }, masking) => {
    const maps = [[0], range(type.rank).slice(1), range(type.rank)].map((dims) =>
      AffineMap.projection(type.rank, dims),
    );
    return accumulate(
      b,
      [lhs, rhs, acc ?? tensor.empty(b, type.shape, type.element)],
      maps,
      masking,
      (inner, lanes) => {
        if (acc && kind === "add" && type.element instanceof FloatType) return fused(inner, lanes);
        const product = vector.combine(inner, "mul", lanes[0], lanes[1]);
        return acc ? vector.combine(inner, kind, product, lanes[2]) : product;
      },
    );
  },
);

/** vector.fma -> math.fma */
const lowerFma = rule("lower-vector-fma", vector.FMA, {
  match: () => true,
  build: (_, b, { op }) => fused(b, op.operands).as(anyVector),
});

/** vector.scan -> tm_tensor.scan */
const lowerScan = vectorRule("lower-vector-scan", vector.Scan, (b, view) => {
  const { kind, reduction_dim: dimension, inclusive } = view;
  const outputs = [view.source, view.initial_value].map((operand) => toTensor(b, operand));
  const { element } = view.source.type;
  const region = b.region([element, element], (inner, [total, lane]) =>
    inner.create(tm.Yield, { operands: [vector.combine(inner, kind, total, lane)] }),
  );
  const results = outputs.map(({ type }) => type);
  return b.create(tm.Scan, { inputs: [outputs[0]], outputs, dimension, inclusive, region, results });
});

export const vectorArithmeticRules: readonly Rule[] = [
  lowerReduction,
  lowerMultiReduction,
  lowerContraction,
  lowerOuterProduct,
  lowerFma,
  lowerScan,
];
