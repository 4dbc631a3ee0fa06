import { FLOAT32 } from "../../../builder/element-types.ts";
import type { ScalarExpr } from "../../../builder/scalar.ts";
import type { TensorExpr } from "../../../builder/tensor.ts";
import { reshape } from "../../../builder/views.ts";
import { range } from "../../../dialects/kit.ts";
import { constantOf } from "./constants.ts";

// Vocoders take the phases of a transform. Where a bin is exactly real or zero, as the first bin is and as most are in
// silence, its phase is decided by the transform's errors. ONNX Runtime's are systematic for a length that is not a
// power of two: it uses Bluestein's algorithm, with angles that are rounded to float32. So models are tried and
// published with those phases, and this file gives the same ones.

/** Up to this length, the rounded angles move a bin by less than 1e-5 of the signal's norm. */
export const MAX_ROUNDED_LENGTH = 32;

type Complex = readonly [real: number, imaginary: number];

const { fround } = Math;
const PI = fround(Math.PI);
const ZERO: Complex = [0, 0];

const unit = (angle: number): Complex => [fround(Math.cos(fround(angle))), fround(Math.sin(fround(angle)))];
const plus = ([a, b]: Complex, [c, d]: Complex): Complex => [a + c, b + d];
const times = ([a, b]: Complex, [c, d]: Complex): Complex => [a * c - b * d, a * d + b * c];

/** The transform of a length that is a power of two, where `roots` are all the roots of unity of the whole length. */
function byHalves(signal: readonly Complex[], roots: readonly Complex[]): readonly Complex[] {
  const { length } = signal;
  if (length === 1) return signal;
  const [even, odd] = [0, 1].map((parity) =>
    byHalves(
      signal.filter((_, i) => i % 2 === parity),
      roots,
    ),
  );
  return signal.map((_, k) =>
    plus(even[k % even.length], times(roots[(k * roots.length) / length], odd[k % odd.length])),
  );
}

/** For each sample, the bins that it alone gives. */
function impulseResponses(length: number): Complex[][] {
  const padded = 2 ** Math.ceil(Math.log2(2 * length - 1));
  const [forward, backward] = [-1, 1].map((sign) => range(padded).map((k) => unit((sign * 2 * PI * k) / padded)));
  const chirp = range(length).map((n) => unit(-fround(fround(PI * n) * n) / length));
  const wrapped = range(padded).map((k): Complex => {
    const [real, imaginary] = chirp.at(Math.min(k, padded - k)) ?? ZERO;
    return [real / padded, -imaginary / padded];
  });
  const filter = byHalves(wrapped, forward);
  return range(length).map((sample) => {
    const spectrum = byHalves(
      range(padded).map((k) => (k === sample ? chirp[k] : ZERO)),
      forward,
    );
    const convolved = byHalves(
      spectrum.map((bin, k) => times(bin, filter[k])),
      backward,
    );
    return chirp.map((factor, bin) => times(factor, convolved[bin]));
  });
}

/** The first `bins` bins of the transform along dimension 1 of real signals [outer, samples, inner, 1], as one product. */
export function roundedTransform(x: TensorExpr, length: number, bins: number): TensorExpr {
  const { program: g } = x;
  const [outer, samples, inner] = x.shape;
  const entries = impulseResponses(length).flatMap((response) => response.slice(0, bins).flat());
  const matrix = reshape(constantOf(g, entries, FLOAT32, true), [length, bins, 2]);
  return g
    .sum([outer, bins, inner, 2], [samples.min(length)], ([o, bin, i, part], [sample]) =>
      x
        .at([o, sample, i, 0])
        .widened()
        .mul(matrix.at([sample, bin, part])),
    )
    .to(x.type);
}

/** For longer signals, the error that matters: the first bin turns a little, so that a negative one has the phase +π. */
export const firstBinsImaginaryPart = (real: ScalarExpr): ScalarExpr => real.mul(-(2 ** -22));
