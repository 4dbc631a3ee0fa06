import { forEachIndex, type Rule, range, rule, type Value, type VectorType } from "../../dialects/kit.ts";
import { isMasked } from "../../dialects/vector/maskable.ts";
import {
  BitCast,
  Deinterleave,
  FMA,
  FromElements,
  Gather,
  Interleave,
  insert,
  Step,
  ToElements,
} from "../../dialects/vector/ops.ts";
import { assemble, blank, canUnroll, innerType, poisonOf, subvector } from "./building.ts";
import { withLaneLimit } from "./limit.ts";
import { laneConstant } from "./masks.ts";

// LLVM has vectors of one dimension. These rules do an op on more as one op for each row.

const hasRows = (type: VectorType): boolean => type.rank > 1 && canUnroll(type);

/** How many leading dimensions to unroll to reach single rows, or the first scalable dimension. */
function outerRank({ scalable, rank }: VectorType): number | undefined {
  const count = scalable.findIndex((isScalable, dim) => isScalable || dim === rank - 1);
  return count > 0 ? count : undefined;
}

/** bitcast(v) -> [bitcast(v[i]) for each row i] */
export const bitCastRows: Rule = rule("vector-bitcast-by-rows", BitCast, {
  match: ({ result }) => outerRank(result.type),
  build: (count, b, { source, result: { type } }) =>
    assemble(b, poisonOf(b, type), count, (at) =>
      b.create(BitCast, { source: subvector(b, source, at), result: innerType(type, count) }),
    ),
});

/** interleave(a, b) -> [interleave(a[i], b[i]) for each row i] */
const interleaveRows = rule("vector-interleave-by-rows", Interleave, {
  match: ({ result }) => outerRank(result.type),
  build: (count, b, { lhs, rhs, result }) =>
    assemble(b, blank(b, result.type), count, (at) =>
      b.create(Interleave, { lhs: subvector(b, lhs, at), rhs: subvector(b, rhs, at) }),
    ),
});

/** deinterleave(v) -> [deinterleave(v[i]) for each row i] */
const deinterleaveRows = rule("vector-deinterleave-by-rows", Deinterleave, {
  match: ({ res1 }) => outerRank(res1.type),
  build(count, b, { source, res1: { type } }) {
    let even = blank(b, type);
    let odd = even;
    forEachIndex(type.shape.slice(0, count), (at) => {
      const { res1, res2 } = b.createOp(Deinterleave, { source: subvector(b, source, at) });
      even = insert(b, res1, even, at);
      odd = insert(b, res2, odd, at);
    });
    return [even, odd];
  },
});

/** fma(a, b, c) -> [fma(a[i], b[i], c[i]) for each row i] */
const fmaRows = rule("vector-fma-by-rows", FMA, {
  match: ({ result }) => hasRows(result.type),
  build: (_, b, { lhs, rhs, acc, result }) =>
    assemble(b, blank(b, result.type), 1, (at) =>
      b.create(FMA, { lhs: subvector(b, lhs, at), rhs: subvector(b, rhs, at), acc: subvector(b, acc, at) }),
    ),
});

/** gather(m, at) -> [gather(m, at[i]) for each row i] */
export const gatherRows: Rule = rule("vector-gather-by-rows", Gather, {
  match: ({ op, result }) => hasRows(result.type) && !isMasked(op),
  build: (_, b, { base, offsets, indices, mask, pass_thru, alignment, result }) =>
    assemble(b, poisonOf(b, result.type), 1, (at) =>
      b.create(Gather, {
        base,
        offsets,
        indices: subvector(b, indices, at),
        mask: subvector(b, mask, at),
        pass_thru: subvector(b, pass_thru, at),
        alignment,
      }),
    ),
});

/** from_elements(xs) -> [from_elements(the xs of i) for each row i] */
export const fromElementRows: Rule = rule("vector-from-elements-by-rows", FromElements, {
  match: ({ dest }) => hasRows(dest.type),
  build(_, b, { elements, dest: { type } }) {
    const dest = innerType(type);
    const count = dest.elementCount;
    return assemble(b, poisonOf(b, type), 1, ([row]) =>
      b.create(FromElements, { elements: elements.slice(row * count, (row + 1) * count), dest }),
    );
  },
});

/** to_elements(v) -> to_elements(v[0]), to_elements(v[1]), ... */
export const toElementRows: Rule = rule("vector-to-elements-by-rows", ToElements, {
  match: ({ source }) => hasRows(source.type),
  build: (_, b, { source }) =>
    range(source.type.shape[0])
      .map((row) => subvector(b, source, [row]))
      .flatMap((row): readonly Value[] => b.create(ToElements, { source: row })),
});

/** step -> [0, 1, 2, ...] */
const stepToConstant = rule("vector-step-to-constant", Step, {
  match: ({ result }) => !result.type.isScalable,
  build: (_, b, { result }) => laneConstant(b, result.type),
});

export const interleaveRowRules: readonly Rule[] = [interleaveRows, deinterleaveRows];

/** Lower ops on vectors of many dimensions to one op for each row. */
export const rowRules: readonly Rule[] = withLaneLimit([
  bitCastRows,
  ...interleaveRowRules,
  fmaRows,
  gatherRows,
  fromElementRows,
  toElementRows,
  stepToConstant,
]);
