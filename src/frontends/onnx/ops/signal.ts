import { FLOAT32, FLOAT64 } from "../../../builder/element-types.ts";
import { Axes } from "../../../builder/ops/axes.ts";
import { fft, fromHalfSpectrum, halfSpectrum } from "../../../builder/ops/fft.ts";
import type { ScalarExpr } from "../../../builder/scalar.ts";
import type { TensorExpr, TensorProgram } from "../../../builder/tensor.ts";
import { reshape, take } from "../../../builder/views.ts";
import * as math from "../../../dialects/math/ops.ts";
import type { Node, Operator, Operators } from "../node.ts";
import { firstBinsImaginaryPart, MAX_ROUNDED_LENGTH, roundedTransform } from "./rounded-fourier.ts";

const turns = (numerator: ScalarExpr, denominator: ScalarExpr): ScalarExpr =>
  numerator
    .to(FLOAT64)
    .mul(2 * Math.PI)
    .div(denominator.to(FLOAT64));

/** A sum of cosines, with alternating signs. */
const cosineWindow =
  (coefficientsOf: (node: Node) => readonly number[]): Operator =>
  (node, g): TensorExpr => {
    const size = g.int(node.input().item());
    const period = node.flag("periodic", true) ? size : size.sub(1);
    return g.compute([size], ([i]) =>
      coefficientsOf(node)
        .map((coefficient, k) =>
          turns(i.mul(k), period)
            .math(math.Cos)
            .mul(k % 2 ? -coefficient : coefficient),
        )
        .reduce((a, b) => a.add(b))
        .to(node.elementType("output_datatype", FLOAT32)),
    );
  };

interface Transform {
  readonly length: ScalarExpr;
  readonly isInverse: boolean;
  /** Only the bins up to the middle: those of the result, or of the input if the transform is inverse. */
  readonly isOneSided: boolean;
}

/** The transform along dimension 1 of [outer, samples, inner, 1 or 2]. */
function fourier(x: TensorExpr, { length, isInverse, isOneSided }: Transform): TensorExpr {
  const { program: g, shape } = x;
  const parts = shape[3];
  g.require(parts.eq(1).or(parts.eq(2)), "the last size of its input must be 1 or 2");
  const isForwardFloat = Number(!isInverse && x.type.mlir.width === 32);
  const isRounded = parts
    .eq(1)
    .and(length.and(length.sub(1)).ne(0))
    .and(isForwardFloat);
  const { known = Infinity } = length;
  if (isRounded.known && known <= MAX_ROUNDED_LENGTH)
    return roundedTransform(x, known, isOneSided ? Math.floor(known / 2) + 1 : known);
  const imaginary = parts.is(1)
    ? undefined
    : g.compute(shape.slice(0, 3), (i) => parts.eq(2).select(x.at([...i, parts.sub(1)]), 0));
  const signal = { real: take(x, 3, 0), imaginary };
  if (isInverse && isOneSided) return reshape(fromHalfSpectrum(signal, 1, length), [shape[0], length, shape[2], 1]);
  const bins = isOneSided ? halfSpectrum(signal, 1, length) : fft(signal, 1, { length, isInverse });
  return g.compute([...bins.real.shape, 2], (i) => {
    const at = i.slice(0, 3);
    const real = bins.real.at(at);
    return i[3]
      .eq(0)
      .select(real, isRounded.and(i[1].eq(0)).select(firstBinsImaginaryPart(real), bins.imaginary.at(at)));
  });
}

function dft(node: Node, g: TensorProgram): TensorExpr {
  const x = node.input();
  const axis = g.int(node.optional(2)?.item() ?? node.int("axis", node.opset < 20 ? 1 : -2)).wrapped(x.rank);
  const [sizes, parts] = [x.shape.slice(0, -1), x.shape[x.rank - 1]];
  const axes = new Axes(g, [axis], sizes.length);
  const [outer, samples, inner] = axes.around(sizes);
  const [isInverse, isOneSided] = [node.flag("inverse"), node.flag("onesided")];
  const length = g.int(node.optional(1)?.item() ?? (isInverse && isOneSided ? samples.sub(1).mul(2) : samples));
  const bins = fourier(reshape(x, [outer, samples, inner, parts]), { length, isInverse, isOneSided });
  return reshape(bins, [...axes.spread([bins.shape[1]], (dim) => sizes[dim]), bins.shape[3]]);
}

function stft(node: Node, g: TensorProgram): TensorExpr {
  const [given, hop, window] = [node.input(), g.int(node.input(1).item()), node.optional(2)];
  // PyTorch exports a real signal without its last dimension.
  const signal = given.rank === 2 ? reshape(given, [...given.shape, 1]) : given;
  const [batch, samples, parts] = signal.sizes(3);
  const length = g.int(node.optional(3)?.item() ?? window?.shape[0] ?? samples);
  g.requireAtLeast(hop, 1, "its frames must move forward");
  g.requireAtLeast(samples, length, "the size of its signal is less than that of a frame");
  const count = samples.sub(length).div(hop).add(1);
  const frames = g.compute([batch, count, length, parts], ([b, frame, k, part]) =>
    signal.at([b, frame.mul(hop).add(k), part]).mul(window?.at([k]) ?? 1),
  );
  const transform = { length, isInverse: false, isOneSided: node.flag("onesided", true) };
  const bins = fourier(reshape(frames, [batch.mul(count), length, 1, parts]), transform);
  return reshape(bins, [batch, count, bins.shape[1], 2]);
}

/** Triangular filters whose corners are evenly spaced in mels, and rounded down to whole bins. */
function melWeightMatrix(node: Node, g: TensorProgram): TensorExpr {
  const [filters, length, rate, ...edges] = node.inputs(5).map((input) => input.item().to(FLOAT64));
  const [low, high] = edges.map((hertz) => hertz.div(700).math(math.Log1p));
  const corners = g.compute([g.int(filters).add(2)], ([i]) => {
    const mel = low.add(i.to(FLOAT64).mul(high.sub(low).div(filters.add(2))));
    return mel.math(math.ExpM1).mul(700).mul(length.add(1)).div(rate).floor();
  });
  return g.compute([g.int(length).div(2).add(1), filters], ([bin, filter]) => {
    const [at, [left, peak, right]] = [bin.to(FLOAT64), [0, 1, 2].map((k) => corners.at([filter.add(k)]))];
    const slope = at.lt(peak).select(at.sub(left).div(peak.sub(left)), right.sub(at).div(right.sub(peak)));
    return at.eq(peak).select(1, slope.max(0)).to(node.elementType("output_datatype", FLOAT32));
  });
}

export const SIGNALS: Operators = {
  HannWindow: cosineWindow(() => [0.5, 0.5]),
  HammingWindow: cosineWindow((node) =>
    node.opset < 29 ? [25 / 46, 21 / 46] : [node.float("alpha", 0.54), node.float("beta", 0.46)],
  ),
  BlackmanWindow: cosineWindow(() => [0.42, 0.5, 0.08]),
  DFT: dft,
  STFT: stft,
  MelWeightMatrix: melWeightMatrix,
};
