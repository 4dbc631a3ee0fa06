import { FLOAT32 } from "../../../builder/element-types.ts";
import type { Indices } from "../../../builder/nest.ts";
import { Reducer } from "../../../builder/ops/reduction.ts";
import { logSoftmax, softmax } from "../../../builder/ops/softmax.ts";
import type { ScalarExpr } from "../../../builder/scalar.ts";
import type { TensorExpr, TensorProgram } from "../../../builder/tensor.ts";
import { grouped, pad, requireShape, reshape } from "../../../builder/views.ts";
import { range } from "../../../dialects/kit.ts";
import * as math from "../../../dialects/math/ops.ts";
import type { Node, Operator, Operators } from "../node.ts";
import { extremePosition } from "./reduction.ts";

const dimsFrom = (first: number, { rank }: TensorExpr): number[] => range(rank).slice(first);
const epsilonOf = (node: Node): number => node.float("epsilon", 1e-5);
const inverseRoot = (x: ScalarExpr, epsilon: number): ScalarExpr => x.like(1).div(x.add(epsilon).sqrt());

function hardmax(x: TensorExpr, axis: number): TensorExpr {
  const best = extremePosition(x, axis, "gt");
  return x.program.compute(x.shape, (i) => best.at(i.toSpliced(axis, 1)).eq(i[axis]).to(x.type));
}

/** Before opset 13, these work on all the dimensions from the axis on, as one. */
const alongAxis =
  (normalize: (x: TensorExpr, axis: number) => TensorExpr): Operator =>
  (node): TensorExpr => {
    const x = node.input();
    const axis = x.axis(node.int("axis", node.opset < 13 ? 1 : -1));
    if (node.opset >= 13 || axis === x.rank - 1) return normalize(x, axis);
    return reshape(normalize(grouped(x, axis), 1), x.shape);
  };

interface Standardized {
  readonly mean: TensorExpr;
  readonly variance: TensorExpr;
  readonly inverseDeviation: TensorExpr;
  readonly result: TensorExpr;
}

/** (x - mean) / sqrt(variance + epsilon) over `axes`, in float32 at least. */
function standardize(x: TensorExpr, axes: readonly number[], epsilon: number): Standardized {
  const over = new Reducer(x, axes);
  const mean = over.mean();
  const centered = (element: ScalarExpr, i: Indices): ScalarExpr => element.widened().sub(over.at(mean, i));
  const variance = over.mean((element, i) => centered(element, i).square());
  const inverseDeviation = variance.map((value) => inverseRoot(value, epsilon));
  const result = x.map((element, i) => centered(element, i).mul(over.at(inverseDeviation, i)));
  return { mean, variance, inverseDeviation, result };
}

/** x * scale + bias, in the type of `scale`. */
function rescaled(x: TensorExpr, scale: TensorExpr, bias?: TensorExpr): TensorExpr {
  for (const { shape } of [scale, bias ?? scale]) x.program.broadcasts.requireInto(shape, x.shape);
  return x.map((element, i) => {
    const scaled = element.mul(scale.atBroadcast(i).to(x.type));
    return (bias ? scaled.add(bias.atBroadcast(i).to(x.type)) : scaled).to(scale.type);
  });
}

/** A value for each channel of `x`, in a shape that broadcasts to it. */
function perChannel(values: TensorExpr, x: TensorExpr): TensorExpr {
  requireShape(values, [x.shape[1] ?? 1]);
  return reshape(values, [values.shape[0], ...x.shape.slice(2).map(() => 1)]);
}

export function layerNorm(
  x: TensorExpr,
  axis: number,
  epsilon: number,
  scale: TensorExpr,
  bias?: TensorExpr,
): TensorExpr[] {
  const { result, mean, inverseDeviation } = standardize(x, dimsFrom(x.axis(axis), x), epsilon);
  return [rescaled(result, scale, bias), mean.to(FLOAT32), inverseDeviation.to(FLOAT32)];
}

export function rmsNorm(x: TensorExpr, axis: number, epsilon: number, scale: TensorExpr): TensorExpr[] {
  const over = new Reducer(x, dimsFrom(x.axis(axis), x));
  const factors = over.mean((element) => element.square()).map((mean) => inverseRoot(mean, epsilon));
  return [
    rescaled(
      x.map((element, i) => element.widened().mul(over.at(factors, i))),
      scale,
    ),
    factors,
  ];
}

function batchNorm(node: Node, g: TensorProgram): TensorExpr[] {
  const [x, ...parameters] = node.inputs(5);
  const [scale, bias, mean, variance] = parameters.map((values) => {
    if (node.flag("spatial", true)) return perChannel(values, x);
    requireShape(values, x.shape.slice(1));
    return values;
  });
  if (!node.flag("training_mode")) {
    const { type } = g.number(0, x.type).widened();
    const factors = g.map([scale, variance], (s, v) => s.to(type).mul(inverseRoot(v.to(type), epsilonOf(node))));
    return [
      g.map([x, mean, factors, bias], (e, m, f, b) => e.to(type).sub(m.to(type)).mul(f).add(b.to(type)).to(x.type)),
    ];
  }
  const batch = standardize(x, range(x.rank).toSpliced(1, 1), epsilonOf(node));
  const momentum = node.float("momentum", 0.9);
  const running = (old: TensorExpr, current: TensorExpr): TensorExpr =>
    g.map([old, reshape(current, old.shape)], (a, b) => a.mul(momentum).add(b.to(a.type).mul(1 - momentum)));
  const y = rescaled(batch.result, scale, bias).to(x.type);
  return [y, running(parameters[2], batch.mean), running(parameters[3], batch.variance)];
}

/** `parameters` are a scale and a bias, with a value for each channel or else for each group. */
export function groupNormalized(
  x: TensorExpr,
  groups: number,
  epsilon: number,
  parameters: readonly TensorExpr[],
  arePerGroup = false,
): TensorExpr {
  const split = reshape(x, [x.shape[0], groups, x.shape[1].div(groups), ...x.shape.slice(2)]);
  const { result } = standardize(split, dimsFrom(2, split), epsilon);
  const target = arePerGroup ? result : reshape(result, x.shape);
  const [scale, bias] = parameters.map((values) => perChannel(values, target));
  return reshape(rescaled(target, scale, bias), x.shape).to(x.type);
}

function localResponse(node: Node, g: TensorProgram): TensorExpr {
  const [x, size] = [node.input(), node.int("size")];
  const around = (amount: number): number[] => x.shape.map((_, dim) => (dim === 1 ? amount : 0));
  const padded = pad(x, around(Math.floor((size - 1) / 2)), around(Math.ceil((size - 1) / 2)), g.number(0, x.type));
  const sums = g.sum(x.shape, [size], (i, [k]) =>
    padded
      .at(i.with(1, i[1].add(k)))
      .widened()
      .square(),
  );
  const [alpha, beta, bias] = [node.float("alpha", 1e-4), node.float("beta", 0.75), node.float("bias", 1)];
  return g.map([x, sums], (element, sum) =>
    element
      .widened()
      .div(
        sum
          .mul(alpha / size)
          .add(bias)
          .math(math.PowF, beta),
      )
      .to(x.type),
  );
}

export const NORMALIZATIONS: Operators = {
  Softmax: alongAxis(softmax),
  LogSoftmax: alongAxis(logSoftmax),
  Hardmax: alongAxis(hardmax),
  LayerNormalization: (node) =>
    layerNorm(node.input(), node.int("axis", -1), epsilonOf(node), node.input(1), node.optional(2)),
  RMSNormalization: (node) => rmsNorm(node.input(), node.int("axis", -1), epsilonOf(node), node.input(1)),
  BatchNormalization: batchNorm,
  GroupNormalization: (node) =>
    groupNormalized(node.input(), node.int("num_groups"), epsilonOf(node), node.inputs(3).slice(1), node.opset < 21),
  InstanceNormalization: (node) => {
    const [x, scale, bias] = node.inputs(3);
    return rescaled(standardize(x, dimsFrom(2, x), epsilonOf(node)).result, perChannel(scale, x), perChannel(bias, x));
  },
  MeanVarianceNormalization: (node, g) => {
    const x = node.input();
    const axes = node.ints("axes", [0, 2, 3]);
    const { mean, variance } = standardize(x, axes.length > 0 ? axes : range(x.rank), 0);
    return g.map([x, mean, variance], (e, m, v) =>
      e
        .widened()
        .sub(m)
        .div(v.sqrt().add(node.float("epsilon", 1e-9)))
        .to(x.type),
    );
  },
  LpNormalization: (node) => {
    const x = node.input();
    const isEuclidean = node.intChoice("p", [2, 1]) === 2;
    const over = new Reducer(x, [node.int("axis", -1)]);
    const norms = isEuclidean ? over.sum((e) => e.square()).map((sum) => sum.sqrt()) : over.sum((e) => e.abs());
    return x.map((e, i) =>
      over
        .at(norms, i)
        .eq(0)
        .select(0, e.widened().div(over.at(norms, i)))
        .to(x.type),
    );
  },
  LRN: localResponse,
};
