import { DenseElementsAttr, TensorType } from "../../dialects/kit.ts";
import * as math from "../../dialects/math/ops.ts";
import { type ElementType, FLOAT64 } from "../element-types.ts";
import { choose, repeat } from "../loops.ts";
import type { Operand, ScalarExpr } from "../scalar.ts";
import type { TensorExpr, TensorProgram } from "../tensor.ts";
import { grouped, moveAxis, narrow, pad, reshape, take } from "../views.ts";

/** Complex numbers, as two tensors of one shape. Without `imaginary`, they are real. */
export interface Complex {
  readonly real: TensorExpr;
  readonly imaginary?: TensorExpr;
}

// In here, a signal is a tensor [parts, samples, lines]. Its parts are the real one and, unless that is all, the
// imaginary one. With the lines innermost, each stage is one wide matrix product.

/** A stage's work for each element grows with its radix, and its passes over memory do not. */
const MAX_RADIX = 32;
/** For a larger prime factor, a convolution costs less than a stage of that radix. */
const MAX_PRIME_RADIX = 127;
/** Larger tables are computed at run time, to keep them out of the module. */
const MAX_CONSTANT_TABLE = 2 ** 18;

/** [2, rows, columns]: exp(-2πi * row * column / period) */
function rotations(program: TensorProgram, sizes: readonly ScalarExpr[], type: ElementType): TensorExpr {
  const [rows, columns, period] = sizes.map(({ known }) => known);
  if (rows === undefined || columns === undefined || period === undefined || rows * columns > MAX_CONSTANT_TABLE)
    return program.compute([2, sizes[0], sizes[1]], ([part, row, column]) =>
      rotation(part, row.mul(column), sizes[2]).to(type),
    );
  const count = rows * columns;
  const table = Float64Array.from({ length: 2 * count }, (_, i) => {
    const quarters =
      (4 * ((Math.floor((i % count) / columns) * (i % columns)) % period)) / period + Math.floor(i / count);
    const cosine = Math.cos((quarters * Math.PI) / 2);
    return Number.isInteger(quarters) ? Math.round(cosine) + 0 : cosine;
  });
  return program.constant(DenseElementsAttr.get(TensorType.get([2, rows, columns], type.mlir), table), type);
}

/** One part of exp(-2πi * turns / period) */
function rotation(part: ScalarExpr, turns: ScalarExpr, period: ScalarExpr): ScalarExpr {
  const quarters = turns.to(FLOAT64).mul(4).div(period.to(FLOAT64)).add(part.to(FLOAT64));
  return quarters.mul(Math.PI / 2).math(math.Cos);
}

type Parts = (part: Operand) => ScalarExpr;

/** One part of a complex product. */
function times(part: ScalarExpr, a: Parts, b: Parts): ScalarExpr {
  const cross = a(part.like(1).sub(part)).mul(b(1));
  return a(part).mul(b(0)).add(part.eq(0).select(cross.neg(), cross));
}

/** [2, bins, parts, samples]: the whole transform of a short length, as a real matrix. */
function matrixOf(program: TensorProgram, radix: number, parts: Operand, type: ElementType): TensorExpr {
  const roots = rotations(program, program.ints([radix, radix, radix]), type);
  return program.compute([2, radix, parts, radix], ([part, bin, given, sample]) => {
    const root = roots.at([program.int(part.ne(given)), bin, sample]);
    return part.lt(given).select(root.neg(), root);
  });
}

/**
 * One step of Stockham's algorithm, from [parts, radix * rest, lines] to [2, rest, radix * lines]. It leaves a shorter
 * transform of more lines, and the bins in their natural order at the end.
 */
function stage(signal: TensorExpr, radix: number, rest: ScalarExpr): TensorExpr {
  const { program, type } = signal;
  const [parts, samples, lines] = signal.shape;
  const matrix = matrixOf(program, radix, parts, type);
  const columns = reshape(signal, [parts, radix, rest.mul(lines)]);
  const products = program.sum([2, radix, rest.mul(lines)], [parts, radix], ([part, bin, column], [given, sample]) =>
    matrix.at([part, bin, given, sample]).mul(columns.at([given, sample, column])),
  );
  if (rest.is(1)) return reshape(products, [2, 1, lines.mul(radix)]);
  const sums = reshape(products, [2, radix, rest, lines]);
  const twiddles = rotations(program, [rest, program.int(radix), samples], type);
  const turned = program.compute([2, rest, radix, lines], ([part, j, bin, line]) =>
    times(
      part,
      (each) => sums.at([each, bin, j, line]),
      (each) => twiddles.at([each, j, bin]),
    ),
  );
  return reshape(turned, [2, rest, lines.mul(radix)]);
}

/** Few and even factors of `length`, if no prime among them is too large. */
function radicesOf(length: number): number[] | undefined {
  const primes: number[] = [];
  let rest = length;
  for (let factor = 2; factor <= MAX_PRIME_RADIX && rest > 1; factor++)
    for (; rest % factor === 0; rest /= factor) primes.unshift(factor);
  if (rest > 1) return undefined;
  for (let count = 1; ; count++) {
    const radices = new Array<number>(count).fill(1);
    for (const prime of primes) radices[radices.indexOf(Math.min(...radices))] *= prime;
    if (radices.every((radix) => radix <= MAX_RADIX || primes.includes(radix))) return radices;
  }
}

function withBothParts(signal: TensorExpr): TensorExpr {
  return pad(
    signal,
    [0, 0, 0],
    [signal.program.int(2).sub(signal.shape[0]), 0, 0],
    signal.program.number(0, signal.type),
  );
}

/** The transform of a length that is a power of two. */
function transformByHalves(signal: TensorExpr): TensorExpr {
  const { program } = signal;
  const [, length, lines] = signal.shape;
  if (length.known !== undefined) return transform(signal);
  const stages = length.ceilLog2();
  const flat = [2, length.mul(lines)];
  const [bins] = repeat(program, stages, [reshape(withBothParts(signal), flat)], (done, [state]): [TensorExpr] => {
    const [rest, width] = program.sizes([stages.sub(done).sub(1).powerOfTwo(), done.powerOfTwo()]);
    return [reshape(stage(reshape(state, [2, rest.mul(2), width.mul(lines)]), 2, rest), flat)];
  });
  return reshape(bins, [2, length, lines]);
}

const conjugate = (signal: TensorExpr): TensorExpr =>
  signal.map((element, [part]) => part.eq(0).select(element, element.neg()));

/** [2, samples, lines] times [2, samples, 1] */
function modulated(signal: TensorExpr, factors: TensorExpr): TensorExpr {
  return signal.program.compute(signal.shape, ([part, k, line]) =>
    times(
      part,
      (each) => signal.at([each, k, line]),
      (each) => factors.at([each, k, 0]),
    ),
  );
}

/** Bluestein's algorithm: a transform of any length is a convolution with a chirp, which can be padded. */
function transformByChirp(signal: TensorExpr): TensorExpr {
  const { program, type } = signal;
  const length = signal.shape[1];
  const [padded] = program.sizes([length.mul(2).sub(1).ceilLog2().powerOfTwo()]);
  const chirpAt = (part: ScalarExpr, k: ScalarExpr): ScalarExpr =>
    rotation(part, k.mul(k).rem(length.mul(2)), length.mul(2)).to(type);
  const chirp = program.compute([2, length, 1], ([part, k]) => chirpAt(part, k));
  const wrapped = program.compute([2, padded, 1], ([part, k]) => {
    const distance = k.min(padded.sub(k));
    return distance.lt(length).select(chirp.at([part, distance.min(length.sub(1)), 0]).div(padded.to(type)), 0);
  });
  const spaced = pad(
    modulated(withBothParts(signal), chirp),
    [0, 0, 0],
    [0, padded.sub(length), 0],
    program.number(0, type),
  );
  const spectrum = modulated(transformByHalves(spaced), transformByHalves(conjugate(wrapped)));
  return modulated(narrow(conjugate(transformByHalves(conjugate(spectrum))), 1, 0, length), chirp);
}

/** The forward transform of each line, as [2, samples, lines]. */
function transform(signal: TensorExpr): TensorExpr {
  const { program } = signal;
  const [, length, lines] = signal.shape;
  const shape = [2, length, lines];
  if (length.known === undefined) {
    const isPowerOfTwo = length.and(length.sub(1)).eq(0);
    const byHalves = (): TensorExpr[] => [transformByHalves(signal)];
    return reshape(choose(program, isPowerOfTwo, byHalves, () => [transformByChirp(signal)])[0], shape);
  }
  const radices = radicesOf(length.known);
  if (!radices) return transformByChirp(signal);
  return reshape(
    radices.reduce((state, radix) => stage(state, radix, state.shape[1].div(radix)), signal),
    shape,
  );
}

export interface FourierOptions {
  /** The input is cut, or padded with zeros, to this length. */
  readonly length?: Operand;
  /** The inverse transform divides by the length. */
  readonly isInverse?: boolean;
}

function resized(x: TensorExpr, axis: number, length: ScalarExpr): TensorExpr {
  const none = x.shape.map(() => x.program.int(0));
  const missing = length.sub(x.shape[axis]).max(0);
  return narrow(pad(x, none, none.with(axis, missing), x.program.number(0, x.type)), axis, 0, length);
}

/** The first `bins` bins along `axis` of [parts, ...]. A short transform is one product, which needs no transposes. */
function directly(stacked: TensorExpr, axis: number, length: number, bins: ScalarExpr): TensorExpr {
  const { program, type } = stacked;
  const [parts, ...shape] = stacked.shape;
  const matrix = matrixOf(program, length, parts, type);
  const sums = program.sum([...shape.toSpliced(axis, 1), bins, 2], [length, parts], (i, [sample, given]) => {
    const [bin, part] = i.slice(-2);
    return stacked.at([given, ...i.slice(0, -2).toSpliced(axis, 0, sample)]).mul(matrix.at([part, bin, given, sample]));
  });
  return moveAxis(moveAxis(sums, shape.length - 1, axis), shape.length, 0);
}

function inStages(stacked: TensorExpr, axis: number, bins: ScalarExpr): TensorExpr {
  const moved = moveAxis(stacked, axis + 1, 1);
  const all = reshape(transform(grouped(moved, 1, 2)), [2, ...moved.shape.slice(1)]);
  return moveAxis(narrow(all, 1, 0, bins), 1, axis + 1);
}

function firstBins(x: Complex, axis: number, options: FourierOptions, isHalf: boolean): Required<Complex> {
  const { program, type } = x.real;
  const [length] = program.sizes([options.length ?? x.real.shape[axis]]);
  const real = resized(x.real, axis, length);
  const imaginary = x.imaginary && resized(x.imaginary, axis, length);
  const stacked = program.compute([imaginary ? 2 : 1, ...real.shape], ([part, ...i]) =>
    part
      .eq(0)
      .select(real.at(i), imaginary?.at(i) ?? 0)
      .widened(),
  );
  const count = isHalf ? length.div(2).add(1).min(length) : length;
  const { known = Infinity } = length;
  const forward = (signal: TensorExpr): TensorExpr =>
    known <= MAX_RADIX ? directly(signal, axis, known, count) : inStages(signal, axis, count);
  const bins = options.isInverse
    ? conjugate(forward(conjugate(stacked))).map((bin) => bin.div(length.to(bin.type)))
    : forward(stacked);
  return { real: take(bins, 0, 0).to(type), imaginary: take(bins, 0, 1).to(type) };
}

/** The discrete Fourier transform along `axis`, in n log n steps for every length, and in float32 at least. */
export function fft(x: Complex, axis: number, options: FourierOptions = {}): Required<Complex> {
  return firstBins(x, axis, options, false);
}

/** The bins of `fft` up to the middle one. For a real signal, the others mirror them. */
export function halfSpectrum(x: Complex, axis: number, length?: Operand): Required<Complex> {
  return firstBins(x, axis, { length }, true);
}

/** The real signal of `length` samples that has `x` as its `halfSpectrum`. */
export function fromHalfSpectrum(x: Complex, axis: number, length: Operand): TensorExpr {
  const { program } = x.real;
  const [samples] = program.sizes([length]);
  const mirrored = (part: TensorExpr, sign: number): TensorExpr => {
    const half = resized(part, axis, samples.div(2).add(1));
    return program.compute(part.shape.with(axis, samples), (i) => {
      const image = samples.sub(i[axis]);
      const element = half.at(i.with(axis, i[axis].min(image)));
      return image.lt(i[axis]).select(element.mul(sign), element);
    });
  };
  const whole = { real: mirrored(x.real, 1), imaginary: x.imaginary && mirrored(x.imaginary, -1) };
  return fft(whole, axis, { isInverse: true }).real;
}
