import * as bufferization from "../../../dialects/bufferization/ops.ts";
import {
  type AnyOpDef,
  type Builder,
  bool,
  DYNAMIC,
  isEffectFree,
  type MemRefType,
  Operation,
  RankedType,
  type Rule,
  range,
  rankedMemRef,
  rankedTensor,
  rule,
  ruleForAny,
  ShapedType,
  typesOf,
  UnrankedMemRefType,
  type Value,
} from "../../../dialects/kit.ts";
import * as linalg from "../../../dialects/linalg/ops.ts";
import * as memref from "../../../dialects/memref/ops.ts";
import * as scf from "../../../dialects/scf/ops.ts";
import { joinMixed, type Mixed } from "../../../dialects/shared/mixed.ts";
import { inlineBody } from "../../../dialects/shared/region-edits.ts";
import { leadingSlice } from "../../../dialects/shared/slices.ts";
import * as tensor from "../../../dialects/tensor/ops.ts";
import type { Ranked } from "../../../dialects/tensor/types.ts";
import { buildIteration } from "../../../passes/linalg/to-loops.ts";
import {
  add,
  all,
  binary,
  compare,
  ensureSizes,
  extract,
  type Index,
  indexValues,
  insert,
  max,
  min,
  mul,
  not,
  overSizes,
  some,
  sub,
} from "../../single-ops.ts";
import { cannotCompile } from "../../unsupported.ts";
import { ATOMICS } from "../control.ts";
import { checkedLoopRanges } from "../irregular.ts";

// These rules leave only allocations, views, loads and stores on buffers.

export type Buffer = Value<MemRefType>;

/** A tensor of what `source` holds now. */
export function readBuffer(b: Builder, source: Buffer): Ranked {
  const sizes = memref.sizesOf(b, source);
  const [copy] = overSizes(b, sizes, [tensor.empty(b, sizes, source.type.element)], (inner, indices, [carried]) => [
    insert(inner, inner.create(memref.Load, { memref: source, indices }), carried, indices),
  ]);
  return copy.as(rankedTensor);
}

export function writeBuffer(b: Builder, source: Ranked, target: Buffer): void {
  const sizes = memref.sizesOf(b, target);
  ensureSizes(b, tensor.sizesOf(b, source), sizes);
  const write = (inner: Builder, indices: readonly Index[]): void => {
    inner.create(memref.Store, { value: extract(inner, source, indices), memref: target, indices });
  };
  if (sizes.length === 0) write(b, []);
  else
    scf.buildParallel(
      b,
      sizes.map((upper) => ({ upper })),
      write,
    );
}

/** A new buffer of `type`. The strides and offset that its type leaves open are those of a dense one. */
function allocate(b: Builder, type: MemRefType, sizes: readonly Mixed[]): Buffer {
  const layout = memref.stridesAndOffset(type);
  const dynamicSizes = indexValues(
    b,
    sizes.filter((_, dim) => type.shape[dim] === DYNAMIC),
  );
  if (!type.layout || !layout) return b.create(memref.Alloc, { dynamicSizes, memref: type });
  const { offset, strides } = layout;
  let span: Mixed = strides.reduce<Mixed>(
    (end, stride, dim) =>
      stride === DYNAMIC ? end : add(b, end, mul(b, Math.abs(stride), max(b, sub(b, sizes[dim], 1), 0))),
    1,
  );
  const open: Mixed[] = [];
  for (let dim = strides.length - 1; dim >= 0; dim--)
    if (strides[dim] === DYNAMIC) {
      open.unshift(span);
      span = mul(b, span, sizes[dim]);
    }
  const symbolOperands = indexValues(b, [...(offset === DYNAMIC ? [0] : []), ...open]);
  return b.create(memref.Alloc, { dynamicSizes, symbolOperands, memref: type });
}

/** A new buffer of `type` that holds `source`. */
export function bufferHolding(b: Builder, source: Ranked, type: MemRefType): Buffer {
  const buffer = allocate(b, type, tensor.sizesOf(b, source));
  writeBuffer(b, source, buffer);
  return buffer;
}

const hasRanks = ({ op }: { readonly op: Operation }): boolean =>
  [...op.operands, ...op.results].every(({ type }) => !(type instanceof ShapedType) || type instanceof RankedType);

/** to_tensor(m) -> for i, j: insert(load) */
const lowerToTensor = rule("lower-to-tensor", bufferization.ToTensor, {
  match: hasRanks,
  build: (_, b, { buffer, result }) => tensor.castTo(b, readBuffer(b, buffer.as(rankedMemRef)), result.type),
});

/** to_buffer(t), clone(m) -> a new buffer, and a copy into it */
const lowerToBuffer = ruleForAny("lower-to-buffer", [bufferization.ToBuffer, bufferization.Clone], {
  match: (op) => hasRanks({ op }),
  build: (_, b, op) => bufferHolding(b, contentsOf(b, op.operand(0)), op.result.as(rankedMemRef).type),
});

const contentsOf = (b: Builder, source: Value): Ranked =>
  linalg.isBuffer(source) ? readBuffer(b, source) : source.as(rankedTensor);

/** copy(a, b) -> read all of a, then write b, since they may overlap */
const lowerCopy = ruleForAny("lower-copy-to-destination", [memref.Copy, bufferization.MaterializeInDestination], {
  match: (op) => hasRanks({ op }) && op.operands,
  build([source, dest], b) {
    if (!linalg.isBuffer(dest)) return tensor.castTo(b, source.as(rankedTensor), dest.as(rankedTensor).type);
    writeBuffer(b, contentsOf(b, source), dest);
    return [];
  },
});

/** alloc_tensor -> its copy, or tensor.empty */
const lowerAllocTensor = rule("lower-alloc-tensor", bufferization.AllocTensor, {
  match: ({ result }) => result.is(rankedTensor) && result.type,
  build: (type, b, { copy, dynamic_sizes }) =>
    copy ?? tensor.empty(b, joinMixed(type.shape, dynamic_sizes), type.element),
});

/** realloc(m) -> alloc, copy what fits, dealloc m */
const lowerRealloc = rule("lower-realloc", memref.Realloc, {
  match: () => true,
  build(_, b, { source, dynamicResultSize, result: { type } }) {
    const size = dynamicResultSize ?? type.shape[0];
    const [fresh, kept] = [allocate(b, type, [size]), leadingSlice([min(b, size, memref.sizeOf(b, source, 0))])];
    b.create(memref.Copy, { source: memref.subview(b, source, kept), target: memref.subview(b, fresh, kept) });
    b.create(memref.Dealloc, { memref: source });
    return fresh;
  },
});

/** atomic_rmw -> load, combine, store. A parallel loop around it must have become a sequential one. */
const lowerAtomic = ruleForAny("lower-atomic", ATOMICS, {
  match: (op) => op.regions.every(({ hasOneBlock }) => hasOneBlock),
  build(_, b, op) {
    const simple = memref.AtomicRMW.match(op);
    const { memref: buffer, indices } = simple ?? memref.GenericAtomicRMW.view(op);
    const old = b.create(memref.Load, { memref: buffer, indices });
    const combining = simple && memref.combiningOpOf(simple.kind);
    const value = combining
      ? binary(b, combining, old, simple.value)
      : (simple?.value ?? b.cloneBody(op.regions[0].body, [old])[0]);
    b.create(memref.Store, { value, memref: buffer, indices });
    return old;
  },
});

/** hint(m) -> m */
const dropHint = ruleForAny(
  "drop-memory-hint",
  [memref.Prefetch, memref.AssumeAlignment, memref.DistinctObjects, memref.DmaWait, bufferization.DeallocTensor],
  {
    match: () => true,
    build: (_, __, op) => op.operands.slice(0, op.results.length),
  },
);

/** dealloc(buffers if owned, retained) -> free each allocation that is owned and not retained, once */
const lowerOwnership = rule("lower-buffer-ownership", bufferization.Dealloc, {
  match: hasRanks,
  build(_, b, { memrefs, conditions, retained }) {
    const [addresses, kept] = [memrefs, retained].map((list) =>
      list.map((source) => b.create(memref.ExtractAlignedPointerAsIndex, { source })),
    );
    const isOwned = (address: Value, among = addresses): Value =>
      some(b, ...among.map((other, i) => all(b, conditions[i], compare(b, "eq", other, address))));
    for (const [i, address] of addresses.entries()) {
      const isSpared = some(
        b,
        isOwned(address, addresses.slice(0, i)),
        ...kept.map((other) => compare(b, "eq", other, address)),
      );
      scf.buildIf(b, all(b, conditions[i], not(b, isSpared)).as(bool), (inner) =>
        inner.create(memref.Dealloc, { memref: memrefs[i] }),
      );
    }
    return kept.map((address) => isOwned(address).as(bool));
  },
});

/** alloca_scope { body } -> body */
const inlineAllocaScope = rule("lower-alloca-scope", memref.AllocaScope, {
  match: () => true,
  build: (_, b, { bodyRegion }) => inlineBody(bodyRegion.body, b),
});

const TAKES_ANY_RANK: readonly AnyOpDef[] = [
  memref.Cast,
  memref.Copy,
  memref.Dealloc,
  memref.Dim,
  memref.Rank,
  memref.ReinterpretCast,
  memref.Reshape,
];

/** op(cast(m) to unranked) -> op(m) */
const keepRank = rule("bypass-unranked-buffer", memref.Cast, {
  match: ({ dest }) => dest.type instanceof UnrankedMemRefType,
  rewrite(_, __, { op, source, dest }) {
    for (const use of dest.uses) {
      if (!TAKES_ANY_RANK.includes(use.owner.def)) cannotCompile(use.owner, `the rank of '${dest.type}' is not known`);
      use.set(source);
    }
    op.erase();
  },
});

const VIEWS: readonly AnyOpDef[] = [
  memref.Cast,
  memref.SubView,
  memref.ExpandShape,
  memref.CollapseShape,
  memref.Transpose,
];

/** The allocation or the name of the global that `buffer` is a part of, if that is plain to see. */
function originOf(buffer: Value): Operation | string | undefined {
  let op = buffer.definingOp;
  while (op && VIEWS.includes(op.def)) op = op.operand(0).definingOp;
  return op?.def === memref.Alloc || op?.def === memref.Alloca ? op : memref.GetGlobal.match(op)?.name;
}

/** Whether an iteration could see what another has written, other than in the same element of the same init. */
function mayOverlap(nest: linalg.Structured): boolean {
  const operands = linalg.operandsOf(nest);
  const origins = operands.map(originOf);
  const overlaps = (init: number, other: number): boolean => {
    const isInPlace =
      other < nest.inputs.length &&
      operands[other] === operands[init] &&
      nest.indexingMaps[other] === nest.indexingMaps[init] &&
      nest.indexingMaps[init].isPermutation;
    return (
      other !== init &&
      linalg.isBuffer(operands[other]) &&
      !isInPlace &&
      (origins[other] ?? origins[init]) === origins[init]
    );
  };
  return (
    !nest.body.ops.every(isEffectFree) ||
    range(nest.inits.length)
      .map((i) => nest.inputs.length + i)
      .some((init) => !origins[init] || operands.some((_, other) => overlaps(init, other)))
  );
}

/** op(buffers) -> write(op(read(buffers))), or plain loops if the buffers may overlap */
const computeOnTensors = ruleForAny(
  "compute-buffers-as-tensors",
  (def) => def.dialect === "linalg" || def.dialect === "tm_tensor",
  {
    match: (op) => op.operands.some(linalg.isBuffer) && op.results.length === 0 && op.ask("destinations"),
    build(dests, b, op) {
      const nest = op.ask("structured");
      if (nest && mayOverlap(nest))
        return overSizes(b, checkedLoopRanges(b, nest), [], (inner, point) => buildIteration(inner, nest, point));
      const operands = op.operands.map((operand) => (linalg.isBuffer(operand) ? readBuffer(b, operand) : operand));
      const types = typesOf(operands.slice(operands.length - dests.length));
      const { results } = b.insert(
        new Operation(op.def, op.location, operands, types, op.properties, op.attributes, op.regions),
      );
      for (const [i, result] of results.entries()) writeBuffer(b, result.as(rankedTensor), dests[i].as(rankedMemRef));
      return [];
    },
  },
);

export const bufferRules: readonly Rule[] = [
  keepRank,
  lowerToTensor,
  lowerToBuffer,
  lowerCopy,
  lowerAllocTensor,
  lowerRealloc,
  lowerAtomic,
  lowerOwnership,
  dropHint,
  inlineAllocaScope,
  computeOnTensors,
];
