import { expandMap } from "../../../dialects/affine/expand.ts";
import * as arith from "../../../dialects/arith/ops.ts";
import {
  anyVector,
  Builder,
  bool,
  DenseElementsAttr,
  index,
  type MemRefType,
  type Rule,
  range,
  rankedMemRef,
  rule,
  ruleForAny,
  TensorType,
  type Value,
} from "../../../dialects/kit.ts";
import * as memref from "../../../dialects/memref/ops.ts";
import * as scf from "../../../dialects/scf/ops.ts";
import { joinMixed, type Mixed } from "../../../dialects/shared/mixed.ts";
import * as ub from "../../../dialects/ub/ops.ts";
import * as vector from "../../../dialects/vector/ops.ts";
import { add, compare, ensure, type Index, indexValues, max, productOf, select, sub } from "../../single-ops.ts";
import { cannotCompile } from "../../unsupported.ts";
import { joined, laneIn } from "../vectors/registers/lanes.ts";
import { viewRules } from "./buffer-views.ts";
import {
  assemble,
  checkSizes,
  type Descriptor,
  denseStrides,
  describe,
  describing,
  flatType,
  isStrided,
  linearized,
  placeOf,
} from "./descriptors.ts";

function layoutAt(
  b: Builder,
  type: MemRefType,
  sizes: readonly Mixed[],
  symbols: readonly Index[],
): Pick<Descriptor, "offset" | "strides" | "capacity"> {
  if (memref.hasIdentityLayout(type) || !memref.stridesAndOffset(type))
    return { offset: 0, strides: denseStrides(b, sizes), capacity: productOf(b, sizes) };
  const positionOfUnit = (unit: number): Index =>
    expandMap(b, memref.layoutMap(type), [
      ...indexValues(
        b,
        sizes.map((_, dim) => Number(dim === unit)),
      ),
      ...symbols,
    ])[0];
  const offset = positionOfUnit(-1);
  const strides = sizes.map((_, dim) => sub(b, positionOfUnit(dim), offset));
  const last = linearized(
    b,
    { offset, strides: strides.map((stride) => max(b, stride, 0)) },
    sizes.map((size) => max(b, sub(b, size, 1), 0)),
  );
  return { offset, strides, capacity: add(b, last, 1) };
}

function allocated(b: Builder, type: MemRefType, sizes: readonly Mixed[], symbols: readonly Index[]): Descriptor {
  checkSizes(b, sizes);
  const layout = layoutAt(b, type, sizes, symbols);
  checkSizes(b, [layout.capacity]);
  return {
    ...layout,
    sizes,
    memory: b.create(memref.Alloc, { dynamicSizes: indexValues(b, [layout.capacity]), memref: flatType(type.element) }),
  };
}

/** alloc(sizes) -> alloc(their product). An alloca is freed where its scope ends, or else when the call does. */
const flattenAllocation = describing(
  "flatten-allocation",
  [memref.Alloc, memref.Alloca],
  (b, { op, memref: { type }, dynamicSizes, symbolOperands }) => {
    const descriptor = allocated(b, type, joinMixed(type.shape, dynamicSizes), symbolOperands);
    const { terminator } = b.block;
    if (op.def === memref.Alloca && op.parentOp?.has("allocationScope") && !terminator.operands.some(isStrided))
      Builder.before(terminator).create(memref.Dealloc, { memref: descriptor.memory });
    return descriptor;
  },
);

/** poison -> a descriptor of no memory */
const flattenPoison = describing("flatten-poison-buffer", ub.Poison, (b, { result }) => {
  const { element, shape } = result.as(rankedMemRef).type;
  const descriptor = allocated(b, flatType(element), [0], []);
  b.create(memref.Dealloc, { memref: descriptor.memory });
  return { ...descriptor, sizes: shape.map(() => 0), strides: shape.map(() => 0) };
});

/** A global of any rank -> one of rank 1 */
const flattenGlobal = rule("flatten-global", memref.Global, {
  match: isStrided,
  rewrite(_, __, { op, type, sym_name, initial_value }) {
    if (!initial_value) cannotCompile(op, `the contents of @${sym_name} are defined elsewhere`);
    if (!memref.hasIdentityLayout(type)) cannotCompile(op, "a global must have the identity layout");
    const flat = TensorType.get([type.elementCount], type.element);
    memref.Global.update(op, {
      type: flatType(type.element, type.elementCount),
      initial_value: initial_value instanceof DenseElementsAttr ? initial_value.reshape(flat) : initial_value,
    });
  },
});

/** get_global -> the flat global, with dense strides */
const flattenGetGlobal = describing("flatten-get-global", memref.GetGlobal, (b, { name, result: { type } }) => {
  const global = b.create(memref.GetGlobal, { name, result: flatType(type.element, type.elementCount) });
  return {
    ...layoutAt(b, type, type.shape, []),
    sizes: type.shape,
    memory: memref.castTo(b, global, flatType(type.element)),
  };
});

/** extract_strided_metadata(m) -> the parts of its descriptor */
const flattenMetadata = ruleForAny("flatten-strided-metadata", [memref.ExtractStridedMetadata], {
  match: () => true,
  build(_, b, op) {
    const source = describe(b, op.operand(0));
    const base = assemble(b, { ...source, offset: 0, sizes: [], strides: [] }, op.result.type);
    return [base, ...indexValues(b, [source.offset, ...source.sizes, ...source.strides])];
  },
});

/** dim(m, i) -> size i of its descriptor */
const flattenDim = rule("flatten-buffer-dim", memref.Dim, {
  match: ({ source }) => isStrided(source),
  build(_, b, { source, index: dim }) {
    const { sizes } = describe(b, source);
    ensure(b, compare(b, "ult", dim, sizes.length), "the buffer has no such dimension");
    return sizes.reduce<Index>(
      (other, size, i) => select(b, compare(b, "eq", dim, i), size, other).as(index),
      arith.indexValue(b, 0),
    );
  },
});

/** rank(m) -> a constant */
const flattenRank = rule("flatten-buffer-rank", memref.Rank, {
  match: ({ memref: buffer }) => buffer.is(rankedMemRef) && buffer.type,
  build: ({ rank }, b) => arith.indexValue(b, rank),
});

/** load m[i, j] -> load memory[offset + i * s + j * t], checked */
const flattenLoad = rule("flatten-load", memref.Load, {
  match: ({ memref: buffer }) => isStrided(buffer) && buffer,
  build: (buffer, b, { indices }) => b.create(memref.Load, placeOf(b, buffer, indices)),
});

/** store m[i, j] -> store memory[offset + i * s + j * t], checked */
const flattenStore = rule("flatten-store", memref.Store, {
  match: ({ memref: buffer }) => isStrided(buffer) && buffer,
  build: (buffer, b, { value, indices }) => b.create(memref.Store, { value, ...placeOf(b, buffer, indices) }),
});

/** transfer of one register -> a checked vector.load or vector.store, or if the elements have gaps, an access for each */
const flattenTransfer = ruleForAny("flatten-transfer", [vector.TransferRead, vector.TransferWrite], {
  match(op): vector.Transfer | undefined {
    const transfer: vector.Transfer = vector.TransferRead.match(op) ?? vector.TransferWrite.view(op);
    return isStrided(transfer.base) ? transfer : undefined;
  },
  build({ base, indices }, outer, op) {
    const stored = vector.TransferWrite.match(op)?.valueToStore;
    const { type } = stored ?? op.result.as(anyVector);
    const lanes = range(type.elementCount);
    const placeOfLane = (b: Builder, lane: number): ReturnType<typeof placeOf> =>
      placeOf(b, base, indices.with(-1, add(b, indices[indices.length - 1], lane)));
    const [first] = [0, lanes.length - 1].map((lane) => placeOfLane(outer, lane));
    const place = { base: first.memref, indices: first.indices };
    const whole = (b: Builder): readonly Value[] =>
      stored
        ? b.create(vector.Store, { ...place, valueToStore: stored })
        : [b.create(vector.Load, { ...place, result: type })];
    const apart = (b: Builder): readonly Value[] =>
      stored
        ? lanes.flatMap((lane) => b.create(memref.Store, { value: laneIn(b, stored, lane), ...placeOfLane(b, lane) }))
        : [
            joined(
              b,
              lanes.map((lane) => b.create(memref.Load, placeOfLane(b, lane))),
            ),
          ];
    const stride = describe(outer, base).strides[indices.length - 1];
    if (typeof stride === "number") return (stride === 1 ? whole : apart)(outer);
    return scf.buildIf(outer, compare(outer, "eq", stride, 1).as(bool), whole, apart);
  },
});

/** address(m) -> address(its memory) */
const flattenAddress = rule("flatten-buffer-address", memref.ExtractAlignedPointerAsIndex, {
  match: ({ source }) => isStrided(source) && source,
  build: (buffer, b) => b.create(memref.ExtractAlignedPointerAsIndex, { source: describe(b, buffer).memory }),
});

/** dealloc(m) -> dealloc(its memory) */
const flattenDealloc = rule("flatten-dealloc", memref.Dealloc, {
  match: ({ memref: buffer }) => isStrided(buffer) && buffer,
  build: (buffer, b) => b.create(memref.Dealloc, { memref: describe(b, buffer).memory }),
});

export const flatteningRules: readonly Rule[] = [
  flattenAllocation,
  flattenPoison,
  flattenGlobal,
  flattenGetGlobal,
  ...viewRules,
  flattenMetadata,
  flattenDim,
  flattenRank,
  flattenLoad,
  flattenStore,
  flattenTransfer,
  flattenAddress,
  flattenDealloc,
];
