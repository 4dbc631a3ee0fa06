import { indexValue } from "../arith/constant.ts";
import { Builder, constantInt, producer, type Rule, rule, ruleForAny, sameItems, type ViewOf } from "../kit.ts";
import { type Mixed, madeStatic, splitMixed } from "../shared/mixed.ts";
import type { Index } from "./applied-map.ts";
import { delinearizeIndex, foldedApply, linearizeIndex } from "./builders.ts";
import { basisOf, DelinearizeIndex, LinearizeIndex, padBasis, type WithBasis } from "./index-ops.ts";

/** A size for each index. Only the first may be missing. */
type Sizes = readonly (Mixed | undefined)[];
type Split = ViewOf<typeof DelinearizeIndex>;
type Join = ViewOf<typeof LinearizeIndex>;

const sizesOf = (op: WithBasis): Sizes => padBasis(basisOf(op), op.multi_index.length);
const present = (sizes: Sizes): Mixed[] => sizes.filter((size) => size !== undefined);

/** The position among no indices at all is zero. */
function join(b: Builder, indices: readonly Index[], sizes: Sizes, disjoint: boolean): Index {
  return indices.length === 0 ? indexValue(b, 0) : linearizeIndex(b, indices, present(sizes), disjoint);
}

function split(b: Builder, linear: Index, sizes: Sizes): readonly Index[] {
  return sizes.length === 0 ? [] : delinearizeIndex(b, linear, present(sizes), sizes[0] !== undefined);
}

/** op(.., basis (%c4)) -> op(.., basis (4)), for positive constants only */
function staticBasis(name: string, def: typeof DelinearizeIndex | typeof LinearizeIndex): Rule {
  return ruleForAny(name, [def], {
    match(op) {
      const basis = basisOf(def.view(op));
      const known = basis.map((size) => madeStatic(size, "divisor"));
      return !sameItems(known, basis) && splitMixed(known);
    },
    rewrite: ({ statics, dynamics }, _, op) => def.update(op, { static_basis: statics, dynamic_basis: dynamics }),
  });
}

/** delinearize(x, (a, 1, b)) -> i, 0, j, where i, j = delinearize(x, (a, b)) */
const dropUnitSplits = rule("delinearize-drop-unit-sizes", DelinearizeIndex, {
  match: (op) => op.static_basis.includes(1) && sizesOf(op),
  build(sizes, b, { linear_index }) {
    const zero = indexValue(b, 0);
    const rest = split(
      b,
      linear_index,
      sizes.filter((size) => size !== 1),
    );
    let next = 0;
    return sizes.map((size) => (size === 1 ? zero : rest[next++]));
  },
});

function disjointSource({ linear_index }: Split): Join | undefined {
  const source = producer(linear_index, LinearizeIndex);
  return source?.disjoint ? source : undefined;
}

/** delinearize(linearize disjoint([xs, y], (as, n)), (bs, n)) -> delinearize(linearize disjoint(xs, as), bs), y */
const cancelSharedTail = rule("delinearize-cancel-shared-tail", DelinearizeIndex, {
  match(op) {
    const source = disjointSource(op);
    if (!source) return undefined;
    const [joined, wanted] = [basisOf(source).reverse(), basisOf(op).reverse()];
    let count = 0;
    while (count < joined.length && joined[count] === wanted[count]) count++;
    return count > 0 && { source, count };
  },
  build({ source, count }, b, op) {
    const indices = source.multi_index;
    if (sameItems(sizesOf(source), sizesOf(op))) return indices;
    const head = join(b, indices.slice(0, -count), sizesOf(source).slice(0, -count), true);
    return [...split(b, head, sizesOf(op).slice(0, -count)), ...indices.slice(-count)];
  },
});

/** delinearize(linearize disjoint([xs, y], (as, m * n)), (bs, m, n)) -> delinearize(.., bs), delinearize(y, (m, n)) */
const splitLastIndex = rule("delinearize-split-last-index", DelinearizeIndex, {
  match(op) {
    const source = disjointSource(op);
    const target = source?.static_basis.at(-1) ?? 0;
    let count = 0;
    for (let covered = 1; covered !== target; ) {
      covered *= op.static_basis.at(-++count) ?? 0;
      if (covered <= 0 || covered > target) return undefined;
    }
    return source && count > 1 && { source, count };
  },
  build({ source, count }, b, op) {
    const [indices, sizes] = [source.multi_index, sizesOf(op)];
    const head = join(b, indices.slice(0, -1), sizesOf(source).slice(0, -1), true);
    return [...split(b, head, sizes.slice(0, -count)), ...split(b, indices[indices.length - 1], sizes.slice(-count))];
  },
});

/** Consecutive indices of a linearize that are consecutive results of one delinearize, with the same sizes. */
interface Run {
  readonly source: Split;
  readonly start: number;
  readonly sourceStart: number;
  readonly length: number;
}

function runAt(op: Join, start: number): Run | undefined {
  const indices = op.multi_index;
  const source = producer(indices[start], DelinearizeIndex);
  if (!source) return undefined;
  const sourceStart = indices[start].index;
  const [sizes, sourceSizes] = [sizesOf(op).slice(start), sizesOf(source).slice(sourceStart)];
  const isOutermost = sourceStart === 0 && (start === 0 || (op.disjoint && sourceSizes[0] === undefined));
  if (sizes[0] !== sourceSizes[0] && !isOutermost) return undefined;
  const parts = source.multi_index.slice(sourceStart, sourceStart + sizes.length);
  let length = 1;
  while (length < parts.length && indices[start + length] === parts[length] && sizes[length] === sourceSizes[length])
    length++;
  return length > 1 ? { source, start, sourceStart, length } : undefined;
}

function productOf(b: Builder, sizes: Sizes): Mixed | undefined {
  if (sizes[0] === undefined) return undefined;
  return foldedApply(b, (...factors) => factors.reduce((all, factor) => all.mul(factor)), present(sizes));
}

/** Makes the source of `run` give the run's indices as one, and returns that with its size in `op`. */
function mergeRun(b: Builder, op: Join, { source, start, sourceStart, length }: Run): [Index, Mixed | undefined] {
  const sizes = sizesOf(op).slice(start, start + length);
  const all = sizesOf(source);
  const own = all.slice(sourceStart, sourceStart + length);
  // The outer bound of `op` says something about the source only if it is a promise, and nothing else can see it.
  const borrows =
    op.disjoint &&
    typeof sizes[0] === "number" &&
    source.op.results.every((part) => part.users.every((user) => user === op.op));
  const merged = borrows || sizes[0] === undefined ? sizes : own;
  const early = Builder.before(source.op);
  if (length === all.length) return [source.linear_index, productOf(sameItems(sizes, own) ? early : b, sizes)];
  const size = productOf(early, merged);
  const parts = split(early, source.linear_index, all.toSpliced(sourceStart, length, size));
  source.op.replaceWith(parts.toSpliced(sourceStart, 1, ...split(early, parts[sourceStart], merged)));
  return [parts[sourceStart], sameItems(merged, sizes) ? size : productOf(b, sizes)];
}

/** linearize([.., i, j, ..], (.., m, n, ..)) -> linearize([.., ij, ..], (.., m * n, ..)), where i, j came from ij */
const cancelRun = rule("linearize-cancel-delinearized-run", LinearizeIndex, {
  match: (op) => op.multi_index.map((_, start) => runAt(op, start)).find(Boolean),
  build(run, b, op) {
    const [merged, size] = mergeRun(b, op, run);
    const { start, length } = run;
    return join(
      b,
      op.multi_index.toSpliced(start, length, merged),
      sizesOf(op).toSpliced(start, length, size),
      op.disjoint,
    );
  },
});

/** linearize([0, xs], (n, sizes)) -> linearize(xs, sizes) */
const dropLeadingZero = rule("linearize-drop-leading-zero", LinearizeIndex, {
  match: ({ multi_index }) => constantInt(multi_index[0]) === 0n,
  build: (_, b, op) => join(b, op.multi_index.slice(1), sizesOf(op).slice(1), op.disjoint),
});

/** linearize([i, z, j], (a, 1, b)) -> linearize([i, j], (a, b)), where z is zero or the op is disjoint */
const dropUnitJoins = rule("linearize-drop-unit-sizes", LinearizeIndex, {
  match(op) {
    const kept = sizesOf(op).map((size, i) => size !== 1 || !(op.disjoint || constantInt(op.multi_index[i]) === 0n));
    return kept.includes(false) && kept;
  },
  build(kept, b, op) {
    const isKept = (_: unknown, i: number): boolean => kept[i];
    return join(b, op.multi_index.filter(isKept), sizesOf(op).filter(isKept), op.disjoint);
  },
});

export const indexRules: readonly Rule[] = [
  // delinearize(i) into (c) -> the same, with the constant c made static
  staticBasis("delinearize-static-basis", DelinearizeIndex),
  cancelSharedTail,
  dropUnitSplits,
  splitLastIndex,
  // linearize(is) by (c) -> the same, with the constant c made static
  staticBasis("linearize-static-basis", LinearizeIndex),
  cancelRun,
  dropLeadingZero,
  dropUnitJoins,
];
