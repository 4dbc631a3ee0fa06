import {
  type Builder,
  bool,
  constantInt,
  DYNAMIC,
  i1,
  range,
  rankedMemRef,
  required,
  type Value,
} from "../../../dialects/kit.ts";
import * as llvm from "../../../dialects/llvm/ops.ts";
import * as memref from "../../../dialects/memref/ops.ts";
import { add, constant, emit, extract, gep, indexConstant, load, spilled } from "../building.ts";
import { Descriptor, OFFSET, SIZES } from "../descriptors.ts";
import { type Lowering, lowering } from "../lowering.ts";
import { pointerTo } from "../types.ts";
import { DESCRIPTOR, loadAligned, RANK } from "../unranked.ts";

const lowerDim = lowering(memref.Dim, {
  build({ source, index: axis }, b, site) {
    const { index } = site.types;
    const value = site.value(source);
    const at = site.value(axis);
    if (!source.is(rankedMemRef)) {
      const head = llvm.descriptorType(0, pointerTo(source.type), index);
      const offset = gep(b, extract(b, value, [DESCRIPTOR]), head, [0, OFFSET]);
      return load(b, gep(b, offset, index, [add(b, indexConstant(b, index, 1), at)]), index);
    }
    const dim = Number(constantInt(axis) ?? llvm.scalarConstant(at));
    const size: number | undefined = source.type.shape[dim];
    if (size !== undefined)
      return size === DYNAMIC ? new Descriptor(b, value).size(dim) : indexConstant(b, index, size);
    const one = indexConstant(b, index, 1);
    const sizes = extract(b, value, [SIZES]);
    return load(b, gep(b, spilled(b, sizes, one), sizes.type, [0, at]), index);
  },
});

const lowerRank = lowering(memref.Rank, {
  build: ({ memref: buffer }, b, site) =>
    buffer.is(rankedMemRef)
      ? indexConstant(b, site.types.index, buffer.type.rank)
      : extract(b, site.value(buffer), [RANK]),
});

const lowerPointer = lowering(memref.ExtractAlignedPointerAsIndex, {
  build({ source }, b, site) {
    const value = site.value(source);
    const aligned = source.is(rankedMemRef)
      ? new Descriptor(b, value).aligned()
      : loadAligned(b, extract(b, value, [DESCRIPTOR]), required(pointerTo(source.type), "pointer"));
    return emit(b, llvm.PtrToInt, [aligned], site.types.index);
  },
});

const lowerMetadata = lowering(memref.ExtractStridedMetadata, {
  build({ source, base_buffer: { type } }, b, site) {
    const descriptor = new Descriptor(b, site.value(source));
    const base = Descriptor.ofStaticType(b, site.type(type), type, descriptor.allocated(), descriptor.aligned());
    const dims = range(source.type.rank);
    return [
      base.value,
      descriptor.offset(),
      ...dims.map((dim) => descriptor.size(dim)),
      ...dims.map((dim) => descriptor.stride(dim)),
    ];
  },
});

function assume(b: Builder, truth: Value, tag: string, operands: readonly Value[]): void {
  const bundle = { op_bundle_operands: operands, op_bundle_tags: [tag], op_bundle_sizes: [operands.length] };
  b.create(llvm.Assume, { cond: truth.as(bool), ...bundle });
}

const lowerAssumeAlignment = lowering(memref.AssumeAlignment, {
  build({ memref: buffer, alignment }, b, site) {
    const descriptor = new Descriptor(b, site.value(buffer));
    if (!buffer.is(rankedMemRef)) return descriptor.value;
    const start = descriptor.start(buffer.type, site.type(buffer.type.element));
    assume(b, constant(b, i1, 1), "align", [start, indexConstant(b, site.types.index, alignment)]);
    return descriptor.value;
  },
});

const lowerDistinctObjects = lowering(memref.DistinctObjects, {
  build({ operands }, b, site) {
    const values = site.values(operands);
    if (values.length < 2 || !operands.every((buffer) => buffer.is(rankedMemRef))) return values;
    const pointers = values.map((value) => new Descriptor(b, value).aligned());
    const truth = constant(b, i1, 1);
    for (const [i, first] of pointers.entries())
      for (const second of pointers.slice(i + 1)) assume(b, truth, "separate_storage", [first, second]);
    return values;
  },
});

export const queryRules: readonly Lowering[] = [
  lowerDim,
  lowerRank,
  lowerPointer,
  lowerMetadata,
  lowerAssumeAlignment,
  lowerDistinctObjects,
];
