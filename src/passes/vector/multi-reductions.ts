import {
  anyVector,
  type Builder,
  product,
  type Rule,
  range,
  sameItems,
  type Value,
  type ViewOf,
} from "../../dialects/kit.ts";
import {
  broadcast,
  combine,
  combiningOp,
  extract,
  MultiDimReduction,
  permuted,
  Reduction,
  shapeCast,
  type Vector,
} from "../../dialects/vector/ops.ts";
import { type Dim, dimsOf, UNIT, vectorType, without } from "../../dialects/vector/shapes.ts";
import {
  assemble,
  blank,
  canUnroll,
  isIdentityOrder,
  maskableRule,
  masked,
  selectWhere,
  subvector,
  transposed,
} from "./building.ts";
import { withLaneLimit } from "./limit.ts";

export const MULTI_REDUCTION_STRATEGIES = ["innerparallel", "innerreduction"] as const;
export type MultiReductionStrategy = (typeof MULTI_REDUCTION_STRATEGIES)[number];

type Reducing = ViewOf<typeof MultiDimReduction>;

interface Parts {
  readonly source: Vector;
  readonly acc: Value;
  readonly mask: Vector | undefined;
  readonly reduction_dims: readonly number[];
}

const reduceLike = (b: Builder, { kind }: Reducing, { mask, ...fields }: Parts): Value =>
  masked(b, mask, (inside) => inside.createOp(MultiDimReduction, { kind, ...fields, dest: fields.acc.type })).result;

const keptDims = ({ source, reduction_dims }: Reducing): number[] => without(range(source.type.rank), reduction_dims);
const reducedDims = (op: Reducing): number[] => without(range(op.source.type.rank), keptDims(op));

const merged = (dims: readonly Dim[]): Dim => ({
  size: product(dims.map(({ size }) => size)),
  scalable: dims.some(({ scalable }) => scalable),
});

const reshaped = (b: Builder, vector: Vector, dims: readonly Dim[]): Vector =>
  shapeCast(b, vector, vectorType(dims, vector.type.element));

/** multi_reduction(v) of one dimension -> multi_reduction of a matrix with the one row v */
const toMatrix = maskableRule("vector-reduce-row-as-matrix", MultiDimReduction, {
  match: (op) => op.source.type.rank === 1 && keptDims(op).length === 0,
  build(_, b, op, mask) {
    const dims = [UNIT, ...dimsOf(op.source.type)];
    const source = reshaped(b, op.source, dims);
    const acc = broadcast(b, op.acc, vectorType([UNIT], source.type.element));
    const maskRow = mask && broadcast(b, mask, vectorType(dims, mask.type.element));
    return extract(b, reduceLike(b, op, { source, acc, mask: maskRow, reduction_dims: [1] }).as(anyVector), [0]);
  },
});

const reducesMatrixAlong = (op: Reducing, dim: number): boolean =>
  op.source.type.rank === 2 &&
  sameItems(reducedDims(op), [dim]) &&
  canUnroll(op.source.type) &&
  combiningOp(op.kind, op.source.type) !== undefined;

/** multi_reduction(v, acc) of columns -> v[0] op acc, then v[1] op that, and so on */
const combineRows = maskableRule("vector-reduce-by-combining-rows", MultiDimReduction, {
  match: (op) => reducesMatrixAlong(op, 0),
  build: (_, b, { source, acc, kind }, mask) =>
    range(source.type.shape[0]).reduce((total, i) => {
      const row = extract(b, source, [i]);
      const rowMask = mask && extract(b, mask, [i]);
      return selectWhere(b, rowMask, combine(b, kind, row, total), total);
    }, acc),
});

/** multi_reduction(v, acc) of rows -> [reduction(v[i], acc[i]) for each i] */
const reduceEachRow = maskableRule("vector-reduce-each-row", MultiDimReduction, {
  match: (op) => reducesMatrixAlong(op, 1) && op.acc.is(anyVector) && op.acc,
  build: (acc, b, { source, kind }, mask) =>
    assemble(b, blank(b, acc.type), 1, (at) => {
      const fields = { kind, vector: subvector(b, source, at), acc: extract(b, acc, at) };
      return masked(b, mask && subvector(b, mask, at), (inside) => inside.createOp(Reduction, fields)).result;
    }),
});

/** Lower `multi_reduction` by way of a matrix, whose inner dimension is the one that `strategy` names. */
export function multiReductionRules(strategy: MultiReductionStrategy): Rule[] {
  const outerFirst = <T>(kept: readonly T[], reduced: readonly T[]): T[] =>
    strategy === "innerreduction" ? [...kept, ...reduced] : [...reduced, ...kept];
  const positionsOfReduced = (keptCount: number, reducedCount: number): number[] =>
    range(reducedCount).map((i) => i + (strategy === "innerreduction" ? keptCount : 0));
  const orderOf = (op: Reducing): number[] => outerFirst(keptDims(op), reducedDims(op));

  /** multi_reduction(v) -> multi_reduction(transpose(v)), with the reduced dimensions together at one end */
  const gatherDims = maskableRule("vector-gather-reduced-dims", MultiDimReduction, {
    match: (op) => !isIdentityOrder(orderOf(op)) && orderOf(op),
    build: (order, b, op, mask) =>
      reduceLike(b, op, {
        mask: mask && transposed(b, mask, order),
        source: transposed(b, op.source, order),
        acc: op.acc,
        reduction_dims: positionsOfReduced(keptDims(op).length, reducedDims(op).length),
      }),
  });

  /** multi_reduction(v) -> multi_reduction(shape_cast(v)), with one kept and one reduced dimension at most */
  const mergeDims = maskableRule("vector-merge-reduced-dims", MultiDimReduction, {
    match(op) {
      const dims = dimsOf(op.source.type);
      const groups = [keptDims(op), reducedDims(op)].map((group) => permuted(dims, group));
      const canMerge = groups.some(({ length }) => length > 1) && dims.filter(({ scalable }) => scalable).length <= 1;
      return (
        canMerge && isIdentityOrder(orderOf(op)) && groups.map((group) => (group.length > 0 ? [merged(group)] : []))
      );
    },
    build([kept, reduced], b, op, mask) {
      const dims = outerFirst(kept, reduced);
      const total = reduceLike(b, op, {
        mask: mask && reshaped(b, mask, dims),
        source: reshaped(b, op.source, dims),
        acc: op.acc.is(anyVector) ? reshaped(b, op.acc, kept) : op.acc,
        reduction_dims: positionsOfReduced(kept.length, reduced.length),
      });
      return total.is(anyVector) ? reshaped(b, total, dimsOf(op.acc.type)) : total;
    },
  });

  return [
    gatherDims,
    mergeDims,
    toMatrix,
    ...withLaneLimit([strategy === "innerreduction" ? reduceEachRow : combineRows]),
  ];
}
