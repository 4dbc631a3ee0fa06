import { type ElementType, elementTypeFor, INT32, INT64, limitsOf, widened } from "../../builder/element-types.ts";
import type { Site } from "../../builder/lowering.ts";
import { channelsLast, convolve, convolveTransposed } from "../../builder/ops/convolution.ts";
import { type Complex, fft, halfSpectrum } from "../../builder/ops/fft.ts";
import { argExtreme, reduce } from "../../builder/ops/reduction.ts";
import {
  averagePool,
  maxPool,
  reduceWindows,
  type Slide,
  slide,
  sumPool,
  tapCounts,
} from "../../builder/ops/windows.ts";
import type { Operand, ScalarExpr } from "../../builder/scalar.ts";
import type { TensorExpr } from "../../builder/tensor.ts";
import { requireShape, reshape } from "../../builder/views.ts";
import type { Rule, Type, Value, ViewOf } from "../../dialects/kit.ts";
import * as tosa from "../../dialects/tosa/ops.ts";
import { define } from "./define.ts";
import { extremum } from "./elementwise.ts";
import { narrowed, scaledMean } from "./fixed-point.ts";

/** A tensor less its zero point, in the type that its products are summed in. */
function centered(site: Site, value: Value, zeroPoint: Value, accumulator: ElementType): TensorExpr {
  const x = site.tensor(value);
  if (x.type.kind === "float") return x;
  const zero = site.scalar(zeroPoint).reinterpreted(x.type).to(accumulator);
  return x.map((element) => element.to(accumulator).sub(zero));
}

interface Sliding {
  readonly pad: readonly number[];
  readonly stride: readonly number[];
  readonly dilation?: readonly number[];
}

const slidesOver = (x: TensorExpr, kernel: readonly Operand[], { pad, stride, dilation }: Sliding): Slide[] =>
  kernel.map((taps, dim) =>
    slide(x, dim + 1, taps, {
      low: pad[2 * dim],
      high: pad[2 * dim + 1],
      stride: stride[dim],
      dilation: dilation?.[dim],
    }),
  );

type Convolving = Record<"input" | "weight" | "bias" | "input_zp" | "weight_zp" | "output", Value> & {
  readonly acc_type: Type;
};

/** What `sums` makes of the input and the weights, plus the bias. */
function biased(
  op: Convolving,
  site: Site,
  rank: number,
  sums: (x: TensorExpr, weights: TensorExpr) => TensorExpr,
): TensorExpr {
  const accumulator = elementTypeFor(op.acc_type);
  const x = centered(site, op.input, op.input_zp, accumulator);
  const weights = centered(site, op.weight, op.weight_zp, accumulator);
  for (const each of [x, weights]) each.sizes(rank);
  const result = sums(x, weights);
  const bias = site.tensor(op.bias);
  site.program.broadcasts.requireInto(bias.sizes(1), result.shape);
  return result.map((sum, i) => sum.add(bias.atBroadcast(i).to(sum.type)).to(site.typeOf(op.output)));
}

function dense(op: Convolving & Sliding, site: Site): TensorExpr {
  return biased(op, site, op.stride.length + 2, (x, weights) =>
    convolve(x, weights, { slides: slidesOver(x, weights.shape.slice(1, -1), op), input: channelsLast(x.rank) }),
  );
}

const lowerDepthwise = define(tosa.DepthwiseConv2D, (op, site) =>
  biased(op, site, 4, (x, weights) => {
    const [height, width, channels, multiplier] = weights.shape;
    return convolve(x, reshape(weights, [height, width, 1, channels.mul(multiplier)]), {
      slides: slidesOver(x, [height, width], op),
      input: channelsLast(4),
      weights: { spatial: [0, 1], channel: 2, batch: 3 },
      groups: channels,
    });
  }),
);

const lowerTransposed = define(tosa.TransposeConv2D, (op, site) =>
  biased(op, site, 4, (x, weights) => {
    const slides = op.stride.map((stride, dim): Slide => {
      const axis = dim + 1;
      const [low, high] = site.program.ints(op.out_pad.slice(2 * dim, 2 * dim + 2).map((amount) => -amount));
      const taps = weights.shape[axis];
      const size = x.shape[axis].sub(1).mul(stride).add(taps).sub(low).sub(high);
      return { axis, taps, stride, dilation: 1, low, high, count: x.shape[axis], size };
    });
    return convolveTransposed(x, weights, {
      slides,
      input: channelsLast(4),
      weights: { channel: 0, spatial: [1, 2], batch: 3 },
    });
  }),
);

const lowerMatMul = define(tosa.MatMul, (op, site) => {
  const type = widened(site.typeOf(op.output));
  const a = centered(site, op.a, op.a_zp, type);
  const b = centered(site, op.b, op.b_zp, type);
  const [batch, rows, depth] = a.sizes(3);
  requireShape(b, [batch, depth, b.sizes(3)[2]]);
  return site.program.sum([batch, rows, b.shape[2]], [depth], ([n, i, j], [k]) =>
    a
      .at([n, i, k])
      .to(type)
      .mul(b.at([n, k, j]).to(type)),
  );
});

const lowerAveragePool = define(tosa.AvgPool2d, (op, site) => {
  const x = centered(site, op.input, op.input_zp, INT32);
  const slides = slidesOver(x, op.kernel, op);
  if (x.type.kind === "float") return averagePool(x, slides, false);
  const countAt = tapCounts(site.program, slides, false, INT64);
  const type = site.typeOf(op.output);
  const zero = site.scalar(op.output_zp).reinterpreted(type).to(INT64);
  return sumPool(x, slides).map((sum, i) => narrowed(scaledMean(sum, countAt(i)).add(zero), type));
});

const lowerMaxPool = define(tosa.MaxPool2d, (op, site) => {
  const x = site.tensor(op.input);
  const slides = slidesOver(x, op.kernel, op);
  if (op.nan_mode === "PROPAGATE" || x.type.kind !== "float") return maxPool(x, slides);
  const larger = extremum("max", "IGNORE");
  return reduceWindows([x], slides, [site.program.number(Number.NaN, x.type)], ([a], [b]) => [larger(a, b)]);
});

type Combine = (sofar: ScalarExpr, element: ScalarExpr) => ScalarExpr;
type Reducing = Pick<ViewOf<typeof tosa.ReduceSum>, "input" | "axis">;

function reduced({ input, axis }: Reducing, site: Site, start: Operand, combine: Combine): TensorExpr {
  const x = site.tensor(input);
  const inits = [site.program.number(start, x.type).widened()];
  const [totals] = reduce([x], [x.axis(axis)], inits, ([sofar], [element]) => [combine(sofar, element.widened())]);
  return reshape(totals, x.shape.with(axis, site.program.int(1)));
}

const lowerExtreme = (def: typeof tosa.ReduceMax, side: "min" | "max"): Rule =>
  define(def, (op, site) => {
    const type = site.typeOf(op.input);
    const skipsNaN = op.nan_mode === "IGNORE" && type.kind === "float";
    return reduced(
      op,
      site,
      skipsNaN ? Number.NaN : limitsOf(type)[side === "max" ? 0 : 1],
      extremum(side, op.nan_mode),
    );
  });

/** The first NaN wins, unless NaN is ignored. Then it loses to every number, even to minus infinity. */
const lowerArgMax = define(tosa.ArgMax, ({ input, axis, nan_mode }, site) => {
  const x = site.tensor(input);
  const isFloat = x.type.kind === "float";
  const start = isFloat && nan_mode === "IGNORE" ? Number.NaN : limitsOf(x.type)[0];
  return argExtreme(x, x.axis(axis), start, (element, best) => {
    if (!isFloat) return element.gt(best);
    const [nan, number] = nan_mode === "IGNORE" ? [best, element] : [element, best];
    return element.gt(best).or(nan.ne(nan).and(number.eq(number)));
  });
});

/** Swapping the parts before and after a transform makes it the inverse one, unscaled. */
const lowerFFT = define(tosa.FFT2d, ({ op, inverse }, site) => {
  const ordered = (parts: TensorExpr[]): TensorExpr[] => (inverse ? parts.toReversed() : parts);
  const [real, imaginary] = ordered(op.operands.map((operand) => site.tensor(operand).widened()));
  requireShape(imaginary, real.sizes(3));
  return ordered(partsOf(fft(fft({ real, imaginary }, 2), 1)));
});

const partsOf = ({ real, imaginary }: Required<Complex>): TensorExpr[] => [real, imaginary];

export const networkLowerings: readonly Rule[] = [
  define(tosa.Conv2D, dense),
  define(tosa.Conv3D, dense),
  lowerDepthwise,
  lowerTransposed,
  lowerMatMul,
  lowerAveragePool,
  lowerMaxPool,
  define(tosa.ReduceAll, (op, site) => reduced(op, site, 1, (a, b) => a.and(b))),
  define(tosa.ReduceAny, (op, site) => reduced(op, site, 0, (a, b) => a.or(b))),
  define(tosa.ReduceSum, (op, site) => reduced(op, site, 0, (a, b) => a.add(b))),
  define(tosa.ReduceProduct, (op, site) => reduced(op, site, 1, (a, b) => a.mul(b))),
  lowerExtreme(tosa.ReduceMax, "max"),
  lowerExtreme(tosa.ReduceMin, "min"),
  lowerArgMax,
  lowerFFT,
  define(tosa.RFFT2d, ({ input_real }, site) =>
    partsOf(fft(halfSpectrum({ real: site.tensor(input_real).widened() }, 2), 1)),
  ),
];
