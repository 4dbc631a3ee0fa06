import {
  type Builder,
  DictionaryAttr,
  type IndexType,
  IntegerAttr,
  IntegerType,
  i64,
  type MemRefType,
  rankedMemRef,
  rowMajorStrides,
  type Type,
  type Value,
  VectorType,
  type ViewOf,
} from "../../../dialects/kit.ts";
import * as llvm from "../../../dialects/llvm/ops.ts";
import { isMasked } from "../../../dialects/vector/maskable.ts";
import * as vector from "../../../dialects/vector/ops.ts";
import { ALIGNED, ALLOCATED, Descriptor, elementPointer, OFFSET } from "../../to-llvm/descriptors.ts";
import { type Lowering, lowering, type Site } from "../../to-llvm/lowering.ts";

const MAX_INTEGER_ALIGNMENT = 8;

/** What LLVM prefers when it knows no target. */
function preferredAlignment(type: Type): number {
  const { alignment } = llvm.layoutOf(type);
  return type instanceof IntegerType ? Math.min(alignment, MAX_INTEGER_ALIGNMENT) : alignment;
}

const bitsBetween = (element: Type): number => 8 * llvm.layoutOf(element).size;

/**
 * A row of a vector as it lies among the elements of a memref. LLVM packs the lanes of a vector bit to bit, while the
 * elements of an array are padded, so lanes such as `i1` and `i24` are widened to the elements' distance.
 */
class StoredRow {
  readonly type: VectorType;
  private readonly bits: VectorType;

  constructor(
    private readonly row: VectorType,
    memory: MemRefType,
  ) {
    const width = llvm.widthInBits(row.element);
    const distance = bitsBetween(row.element);
    const isAlone = memory.element instanceof VectorType || (row.elementCount === 1 && !row.isScalable);
    this.type = isAlone || distance === width ? row : row.withElement(IntegerType.get(distance));
    this.bits = row.withElement(IntegerType.get(width));
  }

  widen(b: Builder, lanes: Value): vector.Vector {
    if (this.type === this.row) return lanes.as(llvm.vector);
    const arg = this.bits === this.row ? lanes : b.create(llvm.Bitcast, { arg: lanes, res: this.bits });
    return b.create(llvm.ZExt, { arg: arg.as(llvm.integers), res: this.type }).as(llvm.vector);
  }

  narrow(b: Builder, lanes: Value): Value {
    if (this.type === this.row) return lanes;
    const arg = b.create(llvm.Trunc, { arg: lanes.as(llvm.integers), res: this.bits });
    return this.bits === this.row ? arg : b.create(llvm.Bitcast, { arg, res: this.row });
  }
}

interface RowAccess {
  readonly base: Value<MemRefType>;
  readonly indices: readonly Value<IndexType>[];
  readonly alignment: number | undefined;
}

const isRow = ({ base }: RowAccess, { type }: vector.Vector): boolean =>
  type.rank <= 1 && vector.hasLanesTogether(base.type, type);

const storedRow = (site: Site, { base }: RowAccess, { type }: vector.Vector): StoredRow =>
  new StoredRow(site.type(type) as VectorType, base.type);

const addressOf = (b: Builder, site: Site, { base, indices }: RowAccess): Value<llvm.PointerType> =>
  elementPointer(b, site, base, indices).as(llvm.pointer);

/** The attributes of a call's three arguments, of which the one at `position` is a pointer with `alignment`. */
function alignedArgument(position: number, alignment: number | undefined): DictionaryAttr[] | undefined {
  if (alignment === undefined) return undefined;
  const aligned = DictionaryAttr.get([["llvm.align", IntegerAttr.get(i64, alignment)]]);
  return new Array<DictionaryAttr>(3).fill(DictionaryAttr.empty).with(position, aligned);
}

const expandLoad = lowering(vector.ExpandLoad, {
  match: (op) => isRow(op, op.result),
  build(op, b, site) {
    const row = storedRow(site, op, op.result);
    const ptr = addressOf(b, site, op);
    const passthru = row.widen(b, site.value(op.pass_thru));
    const arg_attrs = alignedArgument(0, op.alignment);
    return row.narrow(b, b.create(llvm.MaskedExpandLoad, { ptr, mask: op.mask, passthru, arg_attrs }));
  },
});

const compressStore = lowering(vector.CompressStore, {
  match: (op) => isRow(op, op.valueToStore),
  build(op, b, site) {
    const ptr = addressOf(b, site, op);
    const value = storedRow(site, op, op.valueToStore).widen(b, site.value(op.valueToStore));
    b.create(llvm.MaskedCompressStore, { value, ptr, mask: op.mask, arg_attrs: alignedArgument(1, op.alignment) });
    return [];
  },
});

/** Lower the accesses of one row. With `isVectorAligned`, each that states no alignment has that of its vector. */
function rowRules(isVectorAligned: boolean): Lowering[] {
  const alignmentOf = (site: Site, { base, alignment }: RowAccess, { type }: vector.Vector): number =>
    alignment ?? preferredAlignment(site.type(isVectorAligned ? type : base.type.element));

  const load = lowering(vector.Load, {
    match: (op) => isRow(op, op.result),
    build(op, b, site) {
      const row = storedRow(site, op, op.result);
      const hints = { alignment: alignmentOf(site, op, op.result), nontemporal: op.nontemporal };
      return row.narrow(b, b.create(llvm.Load, { addr: addressOf(b, site, op), res: row.type, ...hints }));
    },
  });

  const store = lowering(vector.Store, {
    match: (op) => isRow(op, op.valueToStore),
    build(op, b, site) {
      const value = storedRow(site, op, op.valueToStore).widen(b, site.value(op.valueToStore));
      const hints = { alignment: alignmentOf(site, op, op.valueToStore), nontemporal: op.nontemporal };
      b.create(llvm.Store, { value, addr: addressOf(b, site, op), ...hints });
      return [];
    },
  });

  const maskedLoad = lowering(vector.MaskedLoad, {
    match: (op) => isRow(op, op.result),
    build(op, b, site) {
      const row = storedRow(site, op, op.result);
      const data = addressOf(b, site, op);
      const pass_thru = row.widen(b, site.value(op.pass_thru));
      const alignment = alignmentOf(site, op, op.result);
      return row.narrow(b, b.create(llvm.MaskedLoad, { data, mask: op.mask, pass_thru, alignment, res: row.type }));
    },
  });

  const maskedStore = lowering(vector.MaskedStore, {
    match: (op) => isRow(op, op.valueToStore),
    build(op, b, site) {
      const data = addressOf(b, site, op);
      const value = storedRow(site, op, op.valueToStore).widen(b, site.value(op.valueToStore));
      b.create(llvm.MaskedStore, { value, data, mask: op.mask, alignment: alignmentOf(site, op, op.valueToStore) });
      return [];
    },
  });

  return [load, store, maskedLoad, maskedStore, expandLoad, compressStore];
}

type Scattered = Pick<ViewOf<typeof vector.Gather>, "op" | "base" | "offsets" | "indices" | "mask" | "alignment">;

function scatteredBase({ op, base, indices }: Scattered): Value<MemRefType> | undefined {
  const isPlainRow = indices.type.rank === 1 && !isMasked(op);
  return isPlainRow && base.is(rankedMemRef) && vector.hasUnitStride(base.type) ? base : undefined;
}

/** The fields that a gather and a scatter share. Each lane is aligned only as an element is. */
function laneAddresses(
  b: Builder,
  site: Site,
  { offsets, indices, mask, alignment }: Scattered,
  base: Value<MemRefType>,
): { ptrs: vector.Vector; mask: vector.Vector; alignment: number } {
  const origin = addressOf(b, site, { base, indices: offsets, alignment });
  const elem_type = site.type(base.type.element);
  const res = indices.type.withElement(origin.type);
  const ptrs = b.create(llvm.GEP, { base: origin, ...llvm.gepIndices([site.value(indices)]), elem_type, res });
  return { ptrs: ptrs.as(llvm.vector), mask, alignment: alignment ?? preferredAlignment(elem_type) };
}

const gather = lowering(vector.Gather, {
  match: scatteredBase,
  build(op, b, site, base) {
    const lanes = laneAddresses(b, site, op, base);
    const pass_thru = site.value(op.pass_thru).as(llvm.vector);
    return b.create(llvm.MaskedGather, { ...lanes, pass_thru, res: pass_thru.type });
  },
});

const scatter = lowering(vector.Scatter, {
  match: (op) => !op.result && scatteredBase(op),
  build(op, b, site, base) {
    const lanes = laneAddresses(b, site, op, base);
    b.create(llvm.MaskedScatter, { ...lanes, value: site.value(op.valueToStore).as(llvm.vector) });
    return [];
  },
});

const innermost = (type: Type): Type => (type instanceof llvm.ArrayType ? innermost(type.element) : type);

/** Whether the scalars in an array of `element` lie where they would in an array of scalars. */
function hasNoPadding(element: Type): boolean {
  const row = innermost(element);
  if (!(row instanceof VectorType)) return true;
  const distance = bitsBetween(row.element);
  const fillsLanes = row.elementCount === 1 || llvm.widthInBits(row.element) === distance;
  return fillsLanes && bitsBetween(row) === row.elementCount * distance;
}

const typeCast = lowering(vector.TypeCast, {
  match({ memref, result }, types) {
    const [from, to] = [memref, result].map(({ type }) => types.typeFor(type.element));
    return from && to && result.type.isStatic && (innermost(from) === innermost(to) || [from, to].every(hasNoPadding));
  },
  build({ memref, result }, b, site) {
    const source = new Descriptor(b, site.value(memref));
    const view = Descriptor.blank(b, site.type(result.type));
    view.set([ALLOCATED], source.allocated()).set([ALIGNED], source.aligned()).set([OFFSET], 0);
    const { shape } = result.type;
    for (const [dim, stride] of rowMajorStrides(shape).entries()) view.setDimension(dim, shape[dim], stride);
    return view.value;
  },
});

export const memoryRules = (isVectorAligned: boolean): Lowering[] => [
  ...rowRules(isVectorAligned),
  gather,
  scatter,
  typeCast,
];
