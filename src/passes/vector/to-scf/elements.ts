import { indexValue, MinSI } from "../../../dialects/arith/ops.ts";
import {
  anyVector,
  type Builder,
  i1,
  index,
  type MemRefType,
  producer,
  type Rule,
  range,
  rankedMemRef,
  rule,
  sameItems,
  type Value,
} from "../../../dialects/kit.ts";
import * as memref from "../../../dialects/memref/ops.ts";
import { buildFor } from "../../../dialects/scf/builders.ts";
import { isMasked } from "../../../dialects/vector/maskable.ts";
import {
  broadcast,
  ConstantMask,
  CreateMask,
  extract,
  FromElements,
  hasUnitStride,
  insert,
  TransferRead,
  TransferWrite,
  Transpose,
} from "../../../dialects/vector/ops.ts";
import { dimsOf } from "../../../dialects/vector/shapes.ts";
import { isMinorIdentity } from "../../../dialects/vector/transfer-map.ts";
import { innerType, subvector } from "../building.ts";
import { type Read, vectorTypeOf, type Write, writeLike } from "../transfers.ts";
import { continuing, type Index, ifRowAccessed, lengthOf, rowAccess, writtenSoFar } from "./rows.ts";

/** The buffer of a 1-d transfer whose lanes do not lie side by side. */
function stridedBase(transfer: Read | Write): Value<MemRefType> | undefined {
  const { op, base, permutation_map } = transfer;
  const { rank, element } = vectorTypeOf(transfer);
  if (rank !== 1 || isMasked(op) || !base.is(rankedMemRef) || base.type.element !== element) return undefined;
  return isMinorIdentity(permutation_map) && hasUnitStride(base.type) ? undefined : base;
}

const lanesOf = (b: Builder, transfer: Read | Write): { lower: Index; upper: Index; step: Index } => ({
  lower: indexValue(b, 0),
  upper: lengthOf(b, dimsOf(vectorTypeOf(transfer))[0]),
  step: indexValue(b, 1),
});

/** read(m) with a stride -> a loop of scalar loads */
const readElements = rule("vector-read-element-by-element", TransferRead, {
  match: stridedBase,
  build(base, b, read) {
    const lanes = lanesOf(b, read);
    const [vector] = buildFor(b, lanes, [broadcast(b, read.padding, read.vector.type)], (body, lane, carried) => {
      const { indices } = rowAccess(body, read, lane);
      const load = (b: Builder): Value[] => [
        insert(b, b.create(memref.Load, { memref: base, indices }), carried[0].as(anyVector), [lane]),
      ];
      return ifRowAccessed(body, read, lane, load, () => carried);
    });
    return vector.as(anyVector);
  },
});

/** write(v, m) with a stride -> a loop of scalar stores */
const writeElements = rule("vector-write-element-by-element", TransferWrite, {
  match: stridedBase,
  rewrite(base, b, write) {
    buildFor(b, lanesOf(b, write), [], (body, lane) => {
      const { indices } = rowAccess(body, write, lane);
      const store = (b: Builder): readonly Value[] =>
        b.createOp(memref.Store, { value: extract(b, write.valueToStore, [lane]), memref: base, indices }).op.results;
      ifRowAccessed(body, write, lane, store, () => []);
    });
    write.op.erase();
  },
});

export const elementLoopRules: readonly Rule[] = [readElements, writeElements];

/** The sizes of the true corner of a mask, which it builds. */
function cornerOf(mask: Value): ((b: Builder) => readonly Index[]) | undefined {
  const created = producer(mask, CreateMask);
  if (created) return () => created.operands;
  const sizes = producer(mask, ConstantMask)?.mask_dim_sizes;
  return sizes && ((b): Index[] => dimsOf(mask.type).map((dim, i) => lengthOf(b, { ...dim, size: sizes[i] })));
}

/** write(transpose(v), m), with a scalable number of rows -> a loop that gathers each row from the columns of v */
export const scalableTransposeRule = (lowersTensors: boolean): Rule =>
  rule("vector-write-scalable-transpose", TransferWrite, {
    match({ op, valueToStore, base, mask, permutation_map, in_bounds }) {
      const transpose = producer(valueToStore, Transpose);
      if (transpose?.permutation[0] !== 1 || !sameItems(valueToStore.type.scalable, [true, false])) return undefined;
      const isPlain = permutation_map.isIdentity && !in_bounds.includes(false) && !isMasked(op);
      const corner = mask && cornerOf(mask);
      return (
        isPlain && (lowersTensors || base.is(rankedMemRef)) && (!mask || corner) && { source: transpose.vector, corner }
      );
    },
    rewrite({ source, corner }, b, write) {
      const { type } = write.valueToStore;
      const dest = innerType(type);
      const columns = range(dest.elementCount).map((i) => subvector(b, source, [i]));
      const all = lengthOf(b, dimsOf(type)[0]);
      const sizes = corner?.(b);
      const upper = sizes ? b.create(MinSI, { lhs: sizes[0], rhs: all }).as(index) : all;
      const mask = sizes && b.create(CreateMask, { operands: [sizes[1]], result: dest.withElement(i1) });
      const results = buildFor(b, { upper }, writtenSoFar(write), (body, row, carried) => {
        const place = continuing(rowAccess(body, write, row), carried);
        const elements = columns.map((column) => extract(body, column, [row]));
        return writeLike(body, write, body.create(FromElements, { elements, dest }), { ...place, mask }).op.results;
      });
      write.op.replaceWith(results);
    },
  });
