/** 0, 1, ... `count` - 1. */
export function range(count: number): number[] {
  const numbers = new Array<number>(count);
  for (let i = 0; i < count; i++) numbers[i] = i;
  return numbers;
}

export function sameItems<T>(a: ArrayLike<T>, b: ArrayLike<T>): boolean {
  if (a.length !== b.length) return false;
  for (let i = 0; i < a.length; i++) if (a[i] !== b[i]) return false;
  return true;
}

export function product(factors: readonly number[]): number {
  let result = 1;
  for (const factor of factors) result *= factor;
  return result;
}

export function isPermutation(order: readonly number[]): boolean {
  return new Set(order).size === order.length && order.every((position) => position >= 0 && position < order.length);
}

export function invertPermutation(order: readonly number[]): number[] {
  const inverse = new Array<number>(order.length);
  order.forEach((position, i) => {
    inverse[position] = i;
  });
  return inverse;
}

/** Every item, or nothing if one is missing. */
export function allDefined<T>(items: readonly (T | undefined)[]): T[] | undefined {
  return items.includes(undefined) ? undefined : (items as T[]);
}

/** For what the verifier or an earlier step guarantees. */
export function required<T>(item: T | undefined | null, what: string): T {
  if (item === undefined || item === null) throw new Error(`internal error: missing ${what}`);
  return item;
}
