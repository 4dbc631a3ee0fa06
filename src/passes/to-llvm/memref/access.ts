import {
  Block,
  type Builder,
  bool,
  FloatType,
  IntegerType,
  i1,
  type MemRefType,
  range,
  rankedMemRef,
  required,
  type Type,
  type Value,
} from "../../../dialects/kit.ts";
import * as llvm from "../../../dialects/llvm/ops.ts";
import * as memref from "../../../dialects/memref/ops.ts";
import { inlineBody } from "../../../dialects/shared/region-edits.ts";
import { canBranchAt, endBlockBefore } from "../branches.ts";
import {
  constant,
  emit,
  extract,
  gep,
  indexConstant,
  load,
  memcpy,
  mul,
  sizeInBytes,
  spilled,
  store,
  structOf,
} from "../building.ts";
import { Descriptor, elementPointer } from "../descriptors.ts";
import { type Lowering, lowering, type Site } from "../lowering.ts";
import { callLibrary } from "../runtime.ts";

const lowerLoad = lowering(memref.Load, {
  build: ({ memref: buffer, indices, result, nontemporal, alignment }, b, site) =>
    load(b, elementPointer(b, site, buffer, indices, true), site.type(result.type), { nontemporal, alignment }),
});

const lowerStore = lowering(memref.Store, {
  build({ value, memref: buffer, indices, nontemporal, alignment }, b, site) {
    store(b, site.value(value), elementPointer(b, site, buffer, indices, true), { nontemporal, alignment });
    return [];
  },
});

const lowerPrefetch = lowering(memref.Prefetch, {
  build({ memref: buffer, indices, isWrite, localityHint, isDataCache }, b, site) {
    const addr = elementPointer(b, site, buffer, indices).as(llvm.pointer);
    return b.create(llvm.Prefetch, { addr, rw: Number(isWrite), hint: localityHint, cache: Number(isDataCache) });
  },
});

/** LLVM has none that multiplies. */
const ATOMIC_KINDS = new Map(
  Object.entries({
    addf: "fadd",
    addi: "add",
    andi: "_and",
    assign: "xchg",
    maximumf: "fmaximum",
    maxnumf: "fmax",
    maxs: "max",
    maxu: "umax",
    minimumf: "fminimum",
    minnumf: "fmin",
    mins: "min",
    minu: "umin",
    ori: "_or",
    xori: "_xor",
  }),
);

/** Whether LLVM has atomic accesses to such an element. */
const isAtomic = (type: Type): boolean =>
  (type instanceof IntegerType || (type instanceof FloatType && llvm.isCompatible(type))) &&
  [8, 16, 32, 64].includes(type.width);

const lowerAtomic = lowering(memref.AtomicRMW, {
  match: ({ kind, value }) => isAtomic(value.type) && ATOMIC_KINDS.get(kind),
  build({ value, memref: buffer, indices }, b, site, bin_op) {
    const operands = [elementPointer(b, site, buffer, indices), site.value(value)];
    return emit(b, llvm.AtomicRMW, operands, operands[1].type, { bin_op, ordering: "acq_rel" });
  },
});

const asType = (b: Builder, value: Value, type: Type): Value =>
  value.type === type ? value : emit(b, llvm.Bitcast, [value], type);

/** generic_atomic_rmw { body } -> a loop that runs the body, until it swaps the result for the value that it began with */
const lowerGenericAtomic = lowering(memref.GenericAtomicRMW, {
  match: ({ op, result: { type } }) => canBranchAt(op) && isAtomic(type) && llvm.isCompatible(type),
  rewrite({ op, memref: buffer, indices, atomic_body, result: { type } }, b, site) {
    const bits = IntegerType.get((type as IntegerType | FloatType).width);
    const head = b.atEnd(endBlockBefore(op));
    const rest = required(op.block, "block");
    const loop = new Block([bits], op.location);
    rest.region?.insert(loop, rest);
    const address = elementPointer(head, site, buffer, indices);
    head.create(llvm.Br, { dest: loop, destOperands: [load(head, address, bits)] });
    const inner = b.atEnd(loop);
    const [expected] = loop.arguments;
    const [updated] = inlineBody(atomic_body.body, inner, [asType(inner, expected, type)]);
    const orderings = { success_ordering: "acq_rel", failure_ordering: "monotonic" };
    const operands = [address, expected, asType(inner, updated, bits)];
    const outcome = emit(inner, llvm.CmpXchg, operands, llvm.structType([bits, i1]), orderings);
    const found = extract(inner, outcome, [0]);
    const condition = extract(inner, outcome, [1]).as(bool);
    const result = asType(inner, found, type);
    inner.create(llvm.CondBr, { condition, trueDest: rest, falseDest: loop, falseDestOperands: [found] });
    site.replace(op, result);
  },
});

/** Whether the elements lie in order, with no gaps. */
function isDense(buffer: Value): buffer is Value<MemRefType> {
  if (!buffer.is(rankedMemRef)) return false;
  const { type } = buffer;
  if (memref.hasIdentityLayout(type)) return true;
  const dense = memref.contiguousStrides(type.shape);
  const fits = (stride: number, dim: number): boolean =>
    stride === dense[dim] || type.shape.slice(0, dim + 1).every((size) => size === 1);
  return type.elementCount > 0 && memref.layoutOf(type).strides.every(fits);
}

/** copy(a, b) -> memcpy, if both are dense */
const copyAtOnce = lowering(memref.Copy, {
  match: ({ source, target }) => isDense(source) && isDense(target) && source.type,
  build({ source, target }, b, site, { rank, element }) {
    const { index } = site.types;
    const from = new Descriptor(b, site.value(source));
    const to = new Descriptor(b, site.value(target));
    const count = range(rank).reduce((all, dim) => mul(b, all, from.size(dim)), indexConstant(b, index, 1));
    const bytes = mul(b, count, sizeInBytes(b, index, site.type(element)));
    const [src, dst] = [from, to].map((each) => gep(b, each.aligned(), site.type(element), [each.offset()]));
    memcpy(b, dst, src, bytes);
    return [];
  },
});

function asUnranked(b: Builder, site: Site, buffer: Value): Value {
  if (!buffer.is(rankedMemRef)) return site.value(buffer);
  const { index } = site.types;
  const rank = constant(b, index, buffer.type.rank);
  const address = spilled(b, site.value(buffer), indexConstant(b, index, 1));
  return structOf(b, llvm.unrankedDescriptorType(index), [rank, address]);
}

/** copy(a, b) -> a call of the runner's memrefCopy */
const copyByLibrary = lowering(
  memref.Copy,
  {
    build({ op, source, target }, b, site) {
      const { index } = site.types;
      const saved = b.create(llvm.StackSave, { res: llvm.ptr });
      const unranked = [source, target].map((buffer) => asUnranked(b, site, buffer));
      const one = indexConstant(b, index, 1);
      const addresses = unranked.map((each) => spilled(b, each, one));
      callLibrary(b, op, "memrefCopy", [sizeInBytes(b, index, site.type(source.type.element)), ...addresses]);
      return b.create(llvm.StackRestore, { ptr: saved });
    },
  },
  "memref.copy-to-library-call",
);

export const accessRules: readonly Lowering[] = [
  lowerLoad,
  lowerStore,
  lowerPrefetch,
  lowerAtomic,
  lowerGenericAtomic,
  copyAtOnce,
  copyByLibrary,
];
