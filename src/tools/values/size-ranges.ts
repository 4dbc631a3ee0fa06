import { type Data, MemRefData, ShapedData } from "../../ir/data.ts";
import { DYNAMIC, type FunctionType, RankedType } from "../../ir/types.ts";

/** The sizes that one dynamic dimension of an argument has had. */
export interface SizeRange {
  readonly argument: number;
  readonly dim: number;
  least: number;
  greatest: number;
}

/** Widens `ranges` to take in the sizes of `args`. */
export function noteSizes(ranges: SizeRange[], { inputs }: FunctionType, args: readonly Data[]): void {
  for (const [argument, type] of inputs.entries()) {
    const data = args[argument];
    if (!(type instanceof RankedType) || !(data instanceof ShapedData || data instanceof MemRefData)) continue;
    for (const [dim, size] of data.shape.entries()) {
      if (type.shape[dim] !== DYNAMIC) continue;
      const known = ranges.find((each) => each.argument === argument && each.dim === dim);
      if (!known) ranges.push({ argument, dim, least: size, greatest: size });
      else Object.assign(known, { least: Math.min(known.least, size), greatest: Math.max(known.greatest, size) });
    }
  }
}
