import type { IndexType, Operation, Value } from "../kit.ts";
import {
  arrayOf,
  DYNAMIC,
  integerListAttr,
  product,
  type RankedType,
  type RequiredKind,
  range,
  sameItems,
  UndefinedBehavior,
  type Verdict,
} from "../kit.ts";
import { joinMixed, type Mixed } from "./mixed.ts";

/** For each dimension of the collapsed type, the run of expanded dimensions that it stands for. Rank 0 has no groups. */
export type Reassociation = readonly (readonly number[])[];

export const reassociationAttr: RequiredKind<Reassociation> = arrayOf(
  integerListAttr,
  "Array of 64-bit integer array attributes",
);

const dynamicCount = (shape: readonly number[]): number => shape.filter((size) => size === DYNAMIC).length;
/** Whether the product of these sizes tells each of them. */
const isDetermined = (sizes: readonly number[]): boolean => dynamicCount(sizes) < (sizes.includes(0) ? 1 : 2);
const mergedSize = (sizes: readonly number[]): number => (sizes.includes(DYNAMIC) ? DYNAMIC : product(sizes));

/** The items of the expanded dimensions, group by group. */
export function grouped<Item>(items: readonly Item[], groups: Reassociation): Item[][] {
  return groups.map((group) => group.map((dim) => items[dim]));
}

export function collapsedShape(expanded: readonly number[], groups: Reassociation): number[] {
  return grouped(expanded, groups).map(mergedSize);
}

/** Consecutive groups of these lengths. */
export function groupsOfLengths(lengths: readonly number[]): Reassociation {
  let next = 0;
  return lengths.map((length) => range(length).map(() => next++));
}

function sameReassociation(a: Reassociation, b: Reassociation): boolean {
  return a.length === b.length && a.every((group, i) => sameItems(group, b[i]));
}

/** How a dialect words each fault. */
export interface ReshapeWording {
  groupCount(groups: number, collapsedRank: number): string;
  notContiguous(group: number): string;
  /** The groups name `named` dimensions. */
  expandedRank(named: number, rank: number): string;
  /** `expected` is what the group's sizes multiply to. Either may be `DYNAMIC`. */
  size(dim: number, actual: number, expected: number): string;
}

/** Checks that `groups` collapses the shape `expanded` into `collapsed`. */
export function verifyReassociation(
  groups: Reassociation,
  expanded: readonly number[],
  collapsed: readonly number[],
  wording: ReshapeWording,
): Verdict {
  if (groups.length !== collapsed.length) return wording.groupCount(groups.length, collapsed.length);
  let named = 0;
  const broken = groups.findIndex((group) => group.some((dim) => dim !== named++));
  if (broken >= 0) return wording.notContiguous(broken);
  if (groups.length > 0 && named !== expanded.length) return wording.expandedRank(named, expanded.length);
  const expected = collapsedShape(expanded, groups);
  const dim = expected.findIndex((size, i) => size !== collapsed[i]);
  return dim >= 0 && wording.size(dim, collapsed[dim], expected[dim]);
}

/** For `evaluate`: sizes that do not multiply out are undefined behaviour. */
export function checkReshape(groups: Reassociation, expanded: readonly number[], collapsed: readonly number[]): void {
  const fits = sameItems(collapsedShape(expanded, groups), collapsed) && product(expanded) === product(collapsed);
  if (!fits || expanded.some((size) => size < 0))
    throw new UndefinedBehavior(`shape [${expanded.join(", ")}] does not collapse to [${collapsed.join(", ")}]`);
}

/** One reassociation for two steps: `fine` has the higher ranks, and `coarse` groups its groups. */
export function composeReassociations(fine: Reassociation, coarse: Reassociation): Reassociation {
  return grouped(fine, coarse).map((groups) => groups.flat());
}

/** The groups that collapse `expanded` to `collapsed`, if the shapes leave no doubt but where unit dimensions go. */
export function reassociationBetween(
  expanded: readonly number[],
  collapsed: readonly number[],
): Reassociation | undefined {
  if (collapsed.length === 0) return expanded.every((size) => size === 1 || size === DYNAMIC) ? [] : undefined;
  const nonUnitCount = (shape: readonly number[]): number => shape.filter((size) => size !== 1).length;
  if (dynamicCount(collapsed) > 1 && nonUnitCount(collapsed) !== nonUnitCount(expanded)) return undefined;
  const deadEnds = new Set<string>();
  const split = (start: number, group: number): number[] | undefined => {
    if (group === collapsed.length) return start === expanded.length ? [] : undefined;
    if (deadEnds.has(`${start} ${group}`)) return undefined;
    for (let end = start + 1; end <= expanded.length; end++) {
      const rest = mergedSize(expanded.slice(start, end)) === collapsed[group] && split(end, group + 1);
      if (rest) return [end - start, ...rest];
    }
    deadEnds.add(`${start} ${group}`);
    return undefined;
  };
  const lengths = split(0, 0);
  return lengths && groupsOfLengths(lengths);
}

/** The view of `expand_shape` or `collapse_shape`. */
export interface Regrouping<T extends RankedType = RankedType> {
  readonly op: Operation;
  readonly src: Value<T>;
  readonly reassociation: Reassociation;
  readonly result: Value<T>;
}

/** The view of `expand_shape`. */
export interface Expansion<T extends RankedType = RankedType> extends Regrouping<T> {
  readonly output_shape: readonly Value<IndexType>[];
  readonly static_output_shape: readonly number[];
}

/** The sizes of an `expand_shape`. Its type has the last word on those that it knows. */
export function outputShapeOf(view: Expansion): Mixed[] {
  const given = joinMixed(view.static_output_shape, view.output_shape);
  return view.result.type.shape.map((size, dim) => (size === DYNAMIC ? given[dim] : size));
}

/** A reshape from `source` to `middle` by `first`, then the opposite kind of reshape to `result` by `second`. */
export interface ReshapePair {
  readonly source: RankedType;
  readonly first: Reassociation;
  readonly middle: RankedType;
  readonly second: Reassociation;
  readonly result: RankedType;
}

export function pairOf(first: Regrouping, second: Regrouping): ReshapePair {
  return {
    source: first.src.type,
    first: first.reassociation,
    middle: first.result.type,
    second: second.reassociation,
    result: second.result.type,
  };
}

/** Whether the pair gives back its source. Two dynamic sizes of one group could be split another way. */
export function cancelsOut({ source, first, middle, second, result }: ReshapePair): boolean {
  if (source !== result) return false;
  if (isDetermined(source.shape)) return true;
  return (
    sameReassociation(first, second) && (source.rank < middle.rank || grouped(source.shape, first).every(isDetermined))
  );
}

/** The one reassociation, from the higher rank to the lower, that stands for an expansion and then a collapse. */
export function mergeExpandThenCollapse({ first, second }: ReshapePair): Reassociation | undefined {
  const [fine, coarse] = first.length > second.length ? [first, second] : [second, first];
  const groupEndingAt = new Map(fine.map((group, i) => [group.at(-1), i + 1]));
  const ends = coarse.map((group) => groupEndingAt.get(group.at(-1)) ?? -1);
  return ends.includes(-1) ? undefined : groupsOfLengths(ends.map((end, i) => end - (ends[i - 1] ?? 0)));
}

/** The one reassociation, from the higher rank to the lower, that stands for a collapse and then an expansion. */
export function mergeCollapseThenExpand({ source, first, second, result }: ReshapePair): Reassociation | undefined {
  if (source.rank === result.rank) return undefined;
  const [high, low] = source.rank > result.rank ? [source, result] : [result, source];
  if (first.length === 0) return reassociationBetween(high.shape, low.shape);
  const lowParts = grouped(low.shape, low === source ? first : second);
  const lengths: number[] = [];
  for (const [i, part] of grouped(high.shape, high === source ? first : second).entries()) {
    const groups = isDetermined(lowParts[i]) && reassociationBetween(part, lowParts[i]);
    if (!groups) return undefined;
    lengths.push(...groups.map((group) => group.length));
  }
  return groupsOfLengths(lengths);
}
