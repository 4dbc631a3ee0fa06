import {
  anyVector,
  type Builder,
  product,
  type Rule,
  range,
  rule,
  ruleForAny,
  type Type,
  type Value,
  type VectorType,
} from "../../dialects/kit.ts";
import { isMasked } from "../../dialects/vector/maskable.ts";
import {
  broadcast,
  ConstantMask,
  Contraction,
  ExtractStridedSlice,
  Insert,
  InsertStridedSlice,
  insert,
  isBroadcastable,
  positionOf,
  shapeCast,
  type Transfer,
  TransferRead,
  TransferWrite,
  type Vector,
} from "../../dialects/vector/ops.ts";
import { dimsOf, isUnit } from "../../dialects/vector/shapes.ts";
import { transferMaskType } from "../../dialects/vector/transfer-map.ts";
import { innerType, maskableRule, masked, ones, subvector, zeros } from "./building.ts";
import { contractLike, type Indexed, operandsOf, withLoopAt } from "./contraction/loops.ts";
import { hasOneResultOnly, isElementwise, reshapedCopy } from "./elementwise.ts";
import { readLike, writeLike } from "./transfers.ts";

// Each rule does its op's work without the leading unit dimensions, and broadcasts the result. Between two such ops,
// the broadcast and the next extraction fold away.

/** The last dimension never counts. */
function leadingUnits(type: Type): number {
  const dims = dimsOf(type);
  return Math.max(
    dims.findIndex((dim, i) => !isUnit(dim) || i === dims.length - 1),
    0,
  );
}

const dropLeading = (b: Builder, vector: Vector, count = leadingUnits(vector.type)): Vector =>
  count === 0 ? vector : subvector(b, vector, zeros(count));

const ofSlice = rule("vector-trim-slice", ExtractStridedSlice, {
  match: ({ source }) => leadingUnits(source.type) || undefined,
  build(count, b, { source, offsets, sizes, strides, result }) {
    const box = { offsets: offsets.slice(count), sizes: sizes.slice(count), strides: strides.slice(count) };
    return broadcast(b, b.create(ExtractStridedSlice, { source: dropLeading(b, source), ...box }), result.type);
  },
});

const ofSliceInsertion = rule("vector-trim-slice-insertion", InsertStridedSlice, {
  match: ({ valueToStore, dest }) => leadingUnits(valueToStore.type) + leadingUnits(dest.type) > 0,
  build(_, b, op) {
    const valueToStore = dropLeading(b, op.valueToStore);
    const dest = dropLeading(b, op.dest);
    const box = { offsets: op.offsets.slice(-dest.type.rank), strides: ones(valueToStore.type.rank) };
    return broadcast(b, b.create(InsertStridedSlice, { valueToStore, dest, ...box }), op.dest.type);
  },
});

const ofInsertion = rule("vector-trim-insertion", Insert, {
  match: ({ valueToStore, dest }) => leadingUnits(valueToStore.type) + leadingUnits(dest.type) > 0,
  build(_, b, op) {
    const part = op.valueToStore.is(anyVector) ? dropLeading(b, op.valueToStore) : op.valueToStore;
    const dest = dropLeading(b, op.dest);
    const position = [...positionOf(op), ...zeros(leadingUnits(op.valueToStore.type))];
    return broadcast(b, insert(b, part, dest, position.slice(leadingUnits(op.dest.type))), op.dest.type);
  },
});

const ofConstantMask = rule("vector-trim-constant-mask", ConstantMask, {
  match: ({ result }) => leadingUnits(result.type) || undefined,
  build(count, b, { mask_dim_sizes: sizes, result }) {
    const mask_dim_sizes = [product(sizes.slice(0, count + 1)), ...sizes.slice(count + 1)];
    return broadcast(b, b.create(ConstantMask, { mask_dim_sizes, result: innerType(result.type, count) }), result.type);
  },
});

/** A dimension that may be out of bounds stays, since only its place in the map has it checked. */
function droppableUnits({ op, base, in_bounds }: Transfer, vector: VectorType): number | undefined {
  const count = leadingUnits(vector);
  const isDroppable = count > 0 && base.type.element === vector.element && !in_bounds.slice(0, count).includes(false);
  return isDroppable && !isMasked(op) ? count : undefined;
}

function trimmedAccess(b: Builder, transfer: Transfer, vector: VectorType): Partial<Transfer> {
  const { mask, permutation_map: map, in_bounds } = transfer;
  const permutation_map = map.withResults(map.results.slice(-vector.rank));
  const access = { permutation_map, in_bounds: in_bounds.slice(-vector.rank) };
  if (!mask) return access;
  const wanted = transferMaskType(vector, permutation_map);
  const count = mask.type.rank - wanted.rank;
  const isInner = isBroadcastable(wanted, mask.type) && innerType(mask.type, count) === wanted;
  return { ...access, mask: isInner ? dropLeading(b, mask, count) : shapeCast(b, mask, wanted) };
}

const ofRead = rule("vector-trim-read", TransferRead, {
  match: (read) => droppableUnits(read, read.vector.type),
  build(count, b, read) {
    const type = innerType(read.vector.type, count);
    return broadcast(b, readLike(b, read, type, trimmedAccess(b, read, type)).vector, read.vector.type);
  },
});

const ofWrite = rule("vector-trim-write", TransferWrite, {
  match: (write) => droppableUnits(write, write.valueToStore.type),
  rewrite(_, b, write) {
    const value = dropLeading(b, write.valueToStore);
    write.op.replaceWith(writeLike(b, write, value, trimmedAccess(b, write, value.type)).op.results);
  },
});

const ofElementwise = ruleForAny("vector-trim-elementwise", isElementwise, {
  match: (op) => hasOneResultOnly(op) && op.result.is(anyVector) && leadingUnits(op.result.type) > 0 && op.result.type,
  build(type, b, op) {
    const operands = op.operands.map((each) => (each.is(anyVector) ? dropLeading(b, each) : each));
    return broadcast(b, reshapedCopy(b, op, operands, innerType(type, leadingUnits(type))), type);
  },
});

/** The operand without its dimension along the unit `loop`. It is transposed only if that lies behind a longer one. */
function withoutUnitLoop(b: Builder, operand: Indexed<Vector>, loop: number): Indexed<Vector> {
  const dim = operand.loops.indexOf(loop);
  if (dim < 0) return operand;
  const isInFront = dimsOf(operand.value.type).slice(0, dim).every(isUnit);
  const value = dropLeading(b, isInFront ? operand.value : withLoopAt(b, operand, loop, "first"), 1);
  return { value, loops: operand.loops.filter((each) => each !== loop) };
}

const ofContraction = maskableRule("vector-trim-contraction", Contraction, {
  match(op) {
    const [loop] = operandsOf(op).acc.loops;
    return leadingUnits(op.acc.type) > 0 && op.iterator_types[loop] === "parallel" && { loop };
  },
  build({ loop }, b, op, mask): Value {
    const given = operandsOf(op);
    const start = op.acc.as(anyVector);
    const operands = {
      lhs: withoutUnitLoop(b, given.lhs, loop),
      rhs: withoutUnitLoop(b, given.rhs, loop),
      acc: withoutUnitLoop(b, { ...given.acc, value: start }, loop),
    };
    const smallerMask = mask && withoutUnitLoop(b, { value: mask, loops: range(mask.type.rank) }, loop).value;
    return broadcast(b, masked(b, smallerMask, (inside) => contractLike(inside, op, operands)).result, start.type);
  },
});

/** Drop leading dimensions of size one from the vectors that ops compute on. */
export const leadingUnitDimRules: readonly Rule[] = [
  ofSlice,
  ofSliceInsertion,
  ofInsertion,
  ofConstantMask,
  ofRead,
  ofWrite,
  ofElementwise,
  ofContraction,
];
