import {
  CmpI,
  Constant,
  constant,
  IndexCast,
  indexValue,
  MaxSI,
  MinSI,
  Select,
  SubI,
} from "../../dialects/arith/ops.ts";
import {
  anyVector,
  type Builder,
  constantBool,
  DenseElementsAttr,
  type IndexType,
  type IntegerType,
  i1,
  index,
  type Rule,
  range,
  rule,
  ruleForAny,
  type Value,
  VectorType,
} from "../../dialects/kit.ts";
import { outsideMask } from "../../dialects/vector/maskable.ts";
import { broadcast, ConstantMask, CreateMask, insert, type Vector } from "../../dialects/vector/ops.ts";
import { BROADCAST, baseDimsOf } from "../../dialects/vector/transfer-map.ts";
import { ValueBounds } from "../analysis/value-bounds.ts";
import { assemble, canUnroll, innerType, selectWhere } from "./building.ts";
import { withLaneLimit } from "./limit.ts";
import { bothMasks } from "./masked-ops.ts";
import { baseSize, holdsScalars, TRANSFERS, transferOf, vectorTypeOf } from "./transfers.ts";

/** create_mask(n, sizes) -> [i < n ? create_mask(sizes) : false for each row i] */
const createdRowByRow = rule("vector-lower-create-mask", CreateMask, {
  match: ({ result: { type } }) => type.rank > 1 && canUnroll(type),
  build(_, b, { operands: [count, ...sizes], result: { type } }) {
    const row = b.create(CreateMask, { operands: sizes, result: innerType(type) });
    const none = constant(b, row.type, 0);
    return assemble(b, constant(b, type, 0), 1, ([i]) =>
      selectWhere(b, b.create(CmpI, { predicate: "slt", lhs: indexValue(b, i), rhs: count }), row, none),
    );
  },
});

/** A constant with `valueAt(i)` in each lane of a vector of at most one dimension. */
export function laneConstant(b: Builder, type: VectorType, valueAt: (lane: number) => number = (lane) => lane): Vector {
  const value = DenseElementsAttr.get(
    type,
    range(type.elementCount).map((lane) => BigInt(valueAt(lane))),
  );
  return b.create(Constant, { value }).as(anyVector);
}

/** constant_mask(n, sizes) -> a constant, or constant_mask(sizes) in each of the first n rows */
const constantRowByRow = rule("vector-lower-constant-mask", ConstantMask, {
  match: ({ result: { type } }) => type.rank <= 1 || canUnroll(type),
  build(_, b, { mask_dim_sizes: [count, ...sizes], result: { type } }) {
    if (type.rank <= 1) return laneConstant(b, type, (lane) => (lane < count ? -1 : 0));
    const row = b.create(ConstantMask, { mask_dim_sizes: sizes, result: innerType(type) });
    return range(count).reduce((mask, i) => insert(b, row, mask, [i]), constant(b, type, 0));
  },
});

/** Lower masks to constants, and to `create_mask` of one dimension. */
export const maskRules: readonly Rule[] = withLaneLimit([createdRowByRow, constantRowByRow]);

/** transfer(t, i) -> transfer(t, i, create_mask(size - i)) {in_bounds}, for one dimension */
const boundsToMask = ruleForAny("vector-bounds-to-mask", TRANSFERS, {
  match(op) {
    const transfer = transferOf(op);
    const [dim, ...others] = baseDimsOf(transfer.permutation_map);
    const isOpenRow = others.length === 0 && transfer.in_bounds[0] === false && dim !== BROADCAST;
    return isOpenRow && holdsScalars(transfer) && { transfer, dim };
  },
  rewrite({ transfer, dim }, _, op) {
    const b = outsideMask(op);
    const left = b.create(SubI, { lhs: baseSize(b, transfer, dim), rhs: transfer.indices[dim] }).as(index);
    const inside = b.create(CreateMask, { operands: [left], result: vectorTypeOf(transfer).withElement(i1) });
    op.def.update(op, { mask: bothMasks(b, inside, transfer.mask), in_bounds: [true] });
  },
});

/** select(c, [true], [false]) -> broadcast(c) */
const selectOneLane = rule("vector-select-one-lane", Select, {
  match: ({ condition, true_value, false_value, result: { type } }) =>
    condition.type === i1 &&
    type === VectorType.get([1], i1) &&
    constantBool(true_value) === true &&
    constantBool(false_value) === false,
  build: (_, b, { condition }) => broadcast(b, condition, VectorType.get([1], i1)),
});

/** No vector has 2^31 lanes, so this selects the same ones as `count`, whose low bits alone may not. */
function clampedTo32Bits(b: Builder, count: Value<IndexType>): Value {
  const [least, most] = [-(2 ** 31), 2 ** 31 - 1];
  const bounds = new ValueBounds();
  const low = bounds.provesAtMost(least, count) ? count : b.create(MaxSI, { lhs: count, rhs: indexValue(b, least) });
  return bounds.provesAtMost(count, most) ? low : b.create(MinSI, { lhs: low, rhs: indexValue(b, most) });
}

/** The mask of those of `lanes` that hold a number below `count`. */
export function lanesBelow(b: Builder, lanes: Vector, count: Value<IndexType>): Vector {
  const out = lanes.type.element as IntegerType;
  const bound = b.create(IndexCast, { in: out.width < 64 ? clampedTo32Bits(b, count) : count, out });
  return b.create(CmpI, { predicate: "slt", lhs: lanes, rhs: broadcast(b, bound, lanes.type) }).as(anyVector);
}

/** Make the masks of 1-d vectors, and the bounds of their transfers, into comparisons of integers of `laneIndex`. */
export function maskMaterializationRules(laneIndex: IntegerType): Rule[] {
  /** create_mask(n) -> [0, 1, 2, ...] < broadcast(n) */
  const compareLanes = rule("vector-mask-to-comparison", CreateMask, {
    match: ({ result: { type } }) => type.rank <= 1 && !type.isScalable,
    build: (_, b, { operands: [count], result }) =>
      lanesBelow(b, laneConstant(b, result.type.withElement(laneIndex)), count),
  });
  return [...withLaneLimit([compareLanes]), boundsToMask, selectOneLane];
}
