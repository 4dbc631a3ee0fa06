import { range } from "../../ir/lists.ts";
import type { Counterexample } from "../values/compare.ts";

/** What is wrong with one version of a module. */
export type Fault =
  | { readonly kind: "invalid"; readonly message: string }
  | { readonly kind: "wrong"; readonly counterexample: Counterexample; readonly isCompiled: boolean };

export type Verdict = Fault | { readonly kind: "right" } | { readonly kind: "untested"; readonly reason: string };

export const isFault = (verdict: Verdict): verdict is Fault => verdict.kind === "invalid" || verdict.kind === "wrong";

export interface Located {
  /** The first version that is known to have a fault, if one is. */
  readonly guilty: { readonly position: number; readonly fault: Fault } | undefined;
  /** The last version before that which is known to be right; -1 for the original. None between could be tested. */
  readonly lastRight: number;
  /** By position. */
  readonly verdicts: ReadonlyMap<number, Verdict>;
}

/** From the middle outwards, so that the nearest version stands in for one that cannot be tested. */
function between(low: number, high: number): number[] {
  const middle = (low + high) / 2;
  const positions = range(high - low - 1).map((i) => low + 1 + i);
  return positions.sort((a, b) => Math.abs(a - middle) - Math.abs(b - middle));
}

/** Every position, at ever smaller strides, so that a long stretch of faulty versions is met early. */
function coarseToFine(count: number): number[] {
  const strideOf = (position: number): number => (position + 1) & -(position + 1);
  return range(count).sort((a, b) => strideOf(b) - strideOf(a));
}

/**
 * Finds where `count` versions go from right to faulty. If the last that can be tested is right, a `thorough` search
 * tests all the others, since a fault need not last: first in the quick way, which cannot test as many.
 */
export async function locate(
  count: number,
  judge: (position: number, isQuick: boolean) => Promise<Verdict>,
  thorough: boolean,
): Promise<Located> {
  const verdicts = new Map<number, Verdict>();
  let lastRight = -1;
  let guilty: Located["guilty"];
  /** Moves one end of the range to the first of `positions` that can be tested. */
  const narrow = async (positions: readonly number[]): Promise<boolean> => {
    for (const position of positions) {
      const verdict = verdicts.get(position) ?? (await judge(position, false));
      verdicts.set(position, verdict);
      if (verdict.kind === "untested") continue;
      if (isFault(verdict)) guilty = { position, fault: verdict };
      else lastRight = position;
      return true;
    }
    return false;
  };
  const all = range(count);
  await narrow(all.toReversed());
  for (const position of thorough ? all : []) {
    if (guilty) break;
    const verdict = verdicts.get(position) ?? (await judge(position, true));
    if (verdict.kind !== "untested") verdicts.set(position, verdict);
    if (isFault(verdict)) guilty = { position, fault: verdict };
  }
  for (const position of thorough ? coarseToFine(count) : []) {
    if (guilty) break;
    await narrow([position]);
  }
  const end = guilty?.position ?? count;
  lastRight = all.findLast((position) => position < end && verdicts.get(position)?.kind === "right") ?? -1;
  while (guilty && (await narrow(between(lastRight, guilty.position))));
  return { guilty, lastRight, verdicts };
}
