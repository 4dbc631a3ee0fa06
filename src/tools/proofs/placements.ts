import type { Data, MemRefData } from "../../ir/data.ts";
import type { Pair } from "../values/overlap.ts";
import { Unprovable } from "./formulas.ts";

const MAX_PLACEMENTS = 400;
const MAX_CANDIDATES = 200_000;

/** Where each buffer begins in one allocation, by its position among the arguments. */
export type Placement = ReadonlyMap<number, number>;

/** Every way in which some of the `pairs` among `args` can overlap, and no others do. */
export function placementsOf(args: readonly Data[], pairs: readonly Pair[]): Placement[] {
  const buffers = [...new Set(pairs.flat())].sort((a, b) => a - b);
  const sizeOf = (at: number): number => (args[at] as MemRefData).storage.size;
  const reach = buffers.reduce((sum, at) => sum + sizeOf(at), 0);
  const tooMany = new Unprovable(`the buffers can overlap in more than ${MAX_PLACEMENTS} ways`);
  if ((2 * reach + 1) ** (buffers.length - 1) > MAX_CANDIDATES) throw tooMany;
  const found = new Map<string, Placement>();
  const place = (placed: Placement, overlaps: string): void => {
    const next = buffers[placed.size];
    if (next === undefined) {
      if (overlaps !== "" && found.set(overlaps, placed).size > MAX_PLACEMENTS) throw tooMany;
      return;
    }
    for (let start = -reach; start <= reach; start++) {
      const met = [...placed].filter(([other, begin]) => start < begin + sizeOf(other) && begin < start + sizeOf(next));
      if (met.every(([other]) => pairs.some(([a, b]) => a === other && b === next)))
        place(
          new Map([...placed, [next, start]]),
          overlaps + met.map(([other, begin]) => `${other} ${next} ${start - begin};`).join(""),
        );
    }
  };
  if (buffers.length > 0) place(new Map([[buffers[0], 0]]), "");
  return [...found.values()];
}
