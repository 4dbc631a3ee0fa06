import { greatest, least } from "../../../dialects/affine/applied-map.ts";

/** The integers from `min` to `max`, both included. Its arithmetic is exact. */
export interface Interval {
  readonly min: bigint;
  readonly max: bigint;
}

export const spanOf = (values: readonly bigint[]): Interval => ({ min: least(values), max: greatest(values) });

export const hull = (intervals: readonly Interval[]): Interval =>
  spanOf(intervals.flatMap(({ min, max }) => [min, max]));

export const covers = (outer: Interval, inner: Interval): boolean => outer.min <= inner.min && inner.max <= outer.max;

/** Nothing if they have no integer in common. */
export function overlap(a: Interval, b: Interval): Interval | undefined {
  const min = greatest([a.min, b.min]);
  const max = least([a.max, b.max]);
  return min <= max ? { min, max } : undefined;
}

/** The values of a function that only rises or only falls in each argument, while the other is fixed. */
export function atCorners(a: Interval, b: Interval, apply: (a: bigint, b: bigint) => bigint): Interval {
  return spanOf([apply(a.min, b.min), apply(a.min, b.max), apply(a.max, b.min), apply(a.max, b.max)]);
}

export const sum = (a: Interval, b: Interval): Interval => ({ min: a.min + b.min, max: a.max + b.max });
export const difference = (a: Interval, b: Interval): Interval => ({ min: a.min - b.max, max: a.max - b.min });
export const product = (a: Interval, b: Interval): Interval => atCorners(a, b, (x, y) => x * y);
export const minimum = (a: Interval, b: Interval): Interval => atCorners(a, b, (x, y) => least([x, y]));
export const maximum = (a: Interval, b: Interval): Interval => atCorners(a, b, (x, y) => greatest([x, y]));

/** Over the divisors that are not zero. Nothing if there is none. */
export function quotient(a: Interval, b: Interval, divide: (a: bigint, b: bigint) => bigint): Interval | undefined {
  const divisors = [overlap(b, { min: b.min, max: -1n }), overlap(b, { min: 1n, max: b.max })];
  const parts = divisors.flatMap((divisor) => (divisor ? atCorners(a, divisor, divide) : []));
  return parts.length > 0 ? hull(parts) : undefined;
}

/** The remainder that has the sign of the dividend. Nothing if the divisor is zero. */
export function remainder(a: Interval, b: Interval): Interval | undefined {
  const limit = greatest([-b.min, b.max]) - 1n;
  if (limit < 0n) return undefined;
  const isWithinOnePeriod = b.min === b.max && a.min / b.min === a.max / b.min;
  if (isWithinOnePeriod) return { min: a.min % b.min, max: a.max % b.min };
  return { min: a.min < 0n ? -limit : 0n, max: a.max > 0n ? limit : 0n };
}
