import { DYNAMIC, product, range } from "../../../dialects/kit.ts";
import type { Mixed } from "../../../dialects/shared/mixed.ts";
import { groupsOfLengths, type Reassociation } from "../../../dialects/shared/reshapes.ts";
import type { Slice } from "../../../dialects/shared/slices.ts";
import type { Writer } from "../writer.ts";

/** A slice that lies inside `shape`, and has `sizes` if they are given. */
export function boxIn({ random }: Writer, shape: readonly number[], sizes?: readonly number[]): Slice<number> {
  const dims = shape.map((extent, dim) => {
    const size = sizes?.[dim] ?? Math.min(extent, random.pick([extent, extent, 1, random.between(0, extent)]));
    const stride = (size - 1) * 2 < extent && random.chance(0.25) ? 2 : 1;
    const slack = extent - 1 - Math.max(size - 1, 0) * stride;
    return { size, stride, offset: random.chance(0.4) ? 0 : random.between(0, Math.max(slack, 0)) };
  });
  return {
    offsets: dims.map(({ offset }) => offset),
    sizes: dims.map(({ size }) => size),
    strides: dims.map(({ stride }) => stride),
  };
}

/** `box` with some of its numbers left to run time. */
export function mixedSlice(w: Writer, { offsets, sizes, strides }: Slice<number>): Slice {
  return {
    offsets: offsets.map((offset) => w.mixed(offset)),
    sizes: sizes.map((size) => w.mixed(size)),
    strides: strides.map((stride) => (w.random.chance(0.3) ? w.mixed(stride) : stride)),
  };
}

/** Some of the static unit dimensions. */
export function someUnitDims({ random }: Writer, { sizes }: Slice): boolean[] {
  return sizes.map((size) => size === 1 && random.chance(0.5));
}

/** `count` sizes whose product is `size`. */
export function factors({ random }: Writer, size: number, count: number): number[] {
  const divisors = (whole: number): number[] => range((whole || 2) + 1).filter((each) => whole % each === 0);
  const parts: number[] = [];
  while (parts.length < count - 1) parts.push(random.pick(divisors(size / product(parts))));
  return count === 0 ? [] : random.shuffled([...parts, size / product(parts)]);
}

/** A grouping of `rank` dimensions into runs. */
export function grouping({ random }: Writer, rank: number): Reassociation {
  const lengths: number[] = [];
  for (let left = rank; left > 0; left -= lengths[lengths.length - 1]) lengths.push(random.between(1, left));
  return groupsOfLengths(lengths);
}

/** A finer shape with the elements of `shape`, and which of its dimensions make up each of the old. */
export function expansion(w: Writer, shape: readonly number[]): { groups: Reassociation; sizes: number[] } {
  const parts = shape.map((size) => factors(w, size, w.random.pick([1, 1, 2, 2, 3])));
  const sizes = shape.length === 0 ? w.random.several(1, 2, () => 1) : parts.flat();
  return { groups: groupsOfLengths(parts.map(({ length }) => length)), sizes };
}

/** The sizes of an expansion, with at least one left to run time in each group that comes from a dynamic size. */
export function expandedSizes(
  w: Writer,
  from: readonly number[],
  groups: Reassociation,
  sizes: readonly number[],
): Mixed[] {
  const mixed: Mixed[] = [...sizes];
  for (const group of groups.filter((_, dim) => from[dim] === DYNAMIC))
    for (const dim of [w.random.pick(group), ...w.random.subset(group, 0.2)]) mixed[dim] = w.index(sizes[dim]);
  return mixed;
}
