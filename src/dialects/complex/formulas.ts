// Complex functions in terms of real ones. The interpreter runs these on numbers, and the compiler on expressions.
import type { AnyOpDef } from "../kit.ts";
import * as math from "../math/ops.ts";

type Binary = "add" | "sub" | "mul" | "div" | "min" | "max" | "eq" | "ne" | "lt" | "gt" | "and" | "or";
type Unary = "neg" | "abs";

/** A float, or the truth value that comparing two gives. */
export type Real<R> = Record<Binary, (other: R | number) => R> &
  Record<Unary, () => R> & {
    like(value: number): R;
    select(whenTrue: R | number, whenFalse: R | number): R;
    math(def: AnyOpDef, ...others: R[]): R;
  };

export type Pair<R> = readonly [real: R, imaginary: R];
export type UnaryFormula = <R extends Real<R>>(z: Pair<R>) => Pair<R>;
export type BinaryFormula = <R extends Real<R>>(a: Pair<R>, b: Pair<R>) => Pair<R>;

const isInfinite = <R extends Real<R>>(x: R): R => x.abs().eq(Infinity);
const hasInfinity = <R extends Real<R>>([x, y]: Pair<R>): R => isInfinite(x).or(isInfinite(y));
const is = <R extends Real<R>>([x, y]: Pair<R>, real: number): R => x.eq(real).and(y.eq(0));
const constant = <R extends Real<R>>([x]: Pair<R>, real: number): Pair<R> => [x.like(real), x.like(0)];
const scaled = <R extends Real<R>>([x, y]: Pair<R>, factor: R | number): Pair<R> => [x.mul(factor), y.mul(factor)];
const select = <R extends Real<R>>(condition: R, a: Pair<R>, b: Pair<R>): Pair<R> => [
  condition.select(a[0], b[0]),
  condition.select(a[1], b[1]),
];

/** A product that is zero if `x` is, even where `factor` has overflowed. */
const timesUnlessZero = <R extends Real<R>>(x: R, factor: R): R => x.eq(0).select(x, x.mul(factor));

export const add: BinaryFormula = ([a, b], [c, d]) => [a.add(c), b.add(d)];
export const sub: BinaryFormula = ([a, b], [c, d]) => [a.sub(c), b.sub(d)];
export const mul: BinaryFormula = ([a, b], [c, d]) => [a.mul(c).sub(b.mul(d)), a.mul(d).add(b.mul(c))];
export const neg: UnaryFormula = ([x, y]) => [x.neg(), y.neg()];
export const conj: UnaryFormula = ([x, y]) => [x, y.neg()];
const timesI: UnaryFormula = ([x, y]) => [y.neg(), x];
const overI: UnaryFormula = ([x, y]) => [y, x.neg()];
const plusOne: UnaryFormula = ([x, y]) => [x.add(1), y];

export const equal = <R extends Real<R>>([a, b]: Pair<R>, [c, d]: Pair<R>): R => a.eq(c).and(b.eq(d));
export const angle = <R extends Real<R>>([x, y]: Pair<R>): R => y.math(math.Atan2, x);

/** abs(z) = larger * sqrt(1 + excess), so that no square overflows. */
function magnitude<R extends Real<R>>(z: Pair<R>): { larger: R; excess: R } {
  const [x, y] = z.map((part) => part.abs());
  const larger = hasInfinity(z).select(Infinity, x.max(y));
  const ratio = larger.eq(0).or(hasInfinity(z)).select(0, x.min(y).div(larger));
  return { larger, excess: ratio.mul(ratio) };
}

export function abs<R extends Real<R>>(z: Pair<R>): R {
  const { larger, excess } = magnitude(z);
  return larger.mul(excess.add(1).math(math.Sqrt));
}

/** The direction of a number that has an infinite part. */
function direction<R extends Real<R>>(z: Pair<R>): Pair<R> {
  const [x, y] = z.map((part) => isInfinite(part).select(1, part.like(0)).math(math.CopySign, part));
  return [x, y];
}

/** Smith's method, which divides through by the divisor's larger part. Zeros and infinities give what C gives. */
export const div: BinaryFormula = (dividend, divisor) => {
  const isUpright = divisor[0].abs().lt(divisor[1].abs());
  const [a, b] = select(isUpright, overI(dividend), dividend);
  const [c, d] = select(isUpright, overI(divisor), divisor);
  const ratio = d.div(c);
  const scale = c.add(d.mul(ratio));
  const x = a.add(b.mul(ratio)).div(scale);
  const y = b.sub(a.mul(ratio)).div(scale);
  const overZero = scaled(dividend, c.like(Infinity).math(math.CopySign, divisor[0]));
  const ofInfinity = scaled(mul(direction(dividend), conj(divisor)), Infinity);
  const overInfinity = scaled(mul(dividend, conj(direction(divisor))), 0);
  const limit = select(is(divisor, 0), overZero, select(hasInfinity(divisor), overInfinity, ofInfinity));
  return select(x.ne(x).and(y.ne(y)), limit, [x, y]);
};

export const sign: UnaryFormula = (z) => select(is(z, 0), z, [z[0].div(abs(z)), z[1].div(abs(z))]);

export const exp: UnaryFormula = ([x, y]) => {
  // In two halves where the whole would overflow, since a small sine or cosine may bring it back.
  const overflows = isInfinite(x.math(math.Exp));
  const first = overflows.select(x.mul(0.5), x).math(math.Exp);
  const second = overflows.select(first, 1);
  const [real, imaginary] = [math.Cos, math.Sin].map((def) =>
    timesUnlessZero(timesUnlessZero(y.math(def), first), second),
  );
  return [real, imaginary];
};

export const expm1: UnaryFormula = (z) => {
  const [x, y] = z;
  const halfSine = y.mul(0.5).math(math.Sin);
  return [x.math(math.ExpM1).mul(y.math(math.Cos)).sub(halfSine.mul(halfSine).mul(2)), exp(z)[1]];
};

export const log: UnaryFormula = (z) => {
  const { larger, excess } = magnitude(z);
  return [larger.math(math.Log).add(excess.math(math.Log1p).mul(0.5)), angle(z)];
};

export const log1p: UnaryFormula = (z) => {
  const [x, y] = z;
  const [far, turn] = log(plusOne(z));
  const near = x.mul(x.add(2)).add(y.mul(y)).math(math.Log1p).mul(0.5);
  return [x.abs().max(y.abs()).lt(0.5).select(near, far), turn];
};

export const sqrt: UnaryFormula = (z) => {
  const [x, y] = z;
  // A large number is scaled down and a small one up, so that nothing overflows or underflows.
  const isLarge = x.abs().max(y.abs()).gt(1);
  const [u, v] = scaled(z, isLarge.select(1 / 16, x.like(4)));
  const root = u
    .abs()
    .add(abs([u, v]))
    .mul(0.5)
    .math(math.Sqrt)
    .mul(isLarge.select(4, x.like(0.5)));
  const major = isInfinite(y).select(Infinity, root);
  const minor = isInfinite(y).select(Infinity, major.eq(0).select(0, y.abs().div(major.mul(2))));
  const isLeft = x.lt(0);
  return [isLeft.select(minor, major), isLeft.select(major, minor).math(math.CopySign, y)];
};

export const rsqrt: UnaryFormula = (z) => div(constant(z, 1), sqrt(z));

export const pow: BinaryFormula = (base, exponent) => {
  const isOne = is(exponent, 0).or(is(base, 1));
  const isZero = is(base, 0).and(exponent[0].gt(0));
  return select(isOne, constant(base, 1), select(isZero, constant(base, 0), exp(mul(exponent, log(base)))));
};

export const cbrt: UnaryFormula = (z) => pow(z, constant(z, 1 / 3));
export const logistic: UnaryFormula = (z) => div(constant(z, 1), plusOne(exp(neg(z))));

export const sinh: UnaryFormula = ([x, y]) => [
  x.math(math.Sinh).mul(y.math(math.Cos)),
  timesUnlessZero(y.math(math.Sin), x.math(math.Cosh)),
];
export const cosh: UnaryFormula = ([x, y]) => [
  x.math(math.Cosh).mul(y.math(math.Cos)),
  timesUnlessZero(y.math(math.Sin), x.math(math.Sinh)),
];

/** Past this, the real part of tanh rounds to 1 in every type. */
const SATURATION = 20;

/** Kahan's form, in which nothing cancels near the poles. */
export const tanh: UnaryFormula = ([x, y]) => {
  const tangent = y.math(math.Tan);
  const sine = x.math(math.Sinh);
  const stretched = tangent.mul(tangent).add(1).mul(sine);
  const scale = stretched.mul(sine).add(1);
  const decay = x.abs().mul(-2).math(math.Exp).mul(4);
  return select(
    x.abs().gt(SATURATION),
    [x.like(1).math(math.CopySign, x), tangent.div(tangent.mul(tangent).add(1)).mul(decay)],
    [stretched.mul(x.math(math.Cosh)).div(scale), tangent.div(scale)],
  );
};

export const sin: UnaryFormula = (z) => overI(sinh(timesI(z)));
export const cos: UnaryFormula = (z) => cosh(timesI(z));
export const tan: UnaryFormula = (z) => overI(tanh(timesI(z)));

// The inverse functions are Kahan's too, and keep the side of a branch cut that the sign of a zero picks.

export const asin: UnaryFormula = (z) => {
  const below = sqrt(plusOne(neg(z)));
  const above = sqrt(plusOne(z));
  return [z[0].math(math.Atan2, mul(below, above)[0]), mul(conj(below), above)[1].math(math.Asinh)];
};

export const acos: UnaryFormula = (z) => {
  const below = sqrt(plusOne(neg(z)));
  const above = sqrt(plusOne(z));
  return [below[0].math(math.Atan2, above[0]).mul(2), mul(conj(above), below)[1].math(math.Asinh)];
};

export const acosh: UnaryFormula = (z) => {
  const below = sqrt([z[0].sub(1), z[1]]);
  const above = sqrt(plusOne(z));
  return [mul(conj(below), above)[0].math(math.Asinh), below[1].math(math.Atan2, above[0]).mul(2)];
};

export const asinh: UnaryFormula = (z) => overI(asin(timesI(z)));
export const atanh: UnaryFormula = (z) => scaled(sub(log1p(z), log1p(neg(z))), 0.5);
export const atan: UnaryFormula = (z) => overI(atanh(timesI(z)));
export const atan2: BinaryFormula = (y, x) => overI(log(div(add(x, timesI(y)), sqrt(add(mul(x, x), mul(y, y))))));
