import { delinearizeIndex, linearizeIndex } from "../dialects/affine/builders.ts";
import { indexValue } from "../dialects/arith/ops.ts";
import {
  AffineDim,
  AffineMap,
  allDefined,
  anyVector,
  applyGreedily,
  type Builder,
  definePass,
  elementOf,
  type IndexType,
  type MemRefType,
  producer,
  type Rule,
  range,
  required,
  rule,
  ruleForAny,
  type Value,
  VectorType,
  type ViewOf,
} from "../dialects/kit.ts";
import { memrefFolds } from "../dialects/memref/index.ts";
import * as memref from "../dialects/memref/ops.ts";
import { constantOfMixed } from "../dialects/shared/mixed.ts";
import { grouped, outputShapeOf } from "../dialects/shared/reshapes.ts";
import { composeDropped, composeSlices, indicesThroughSlice } from "../dialects/shared/slice-composition.ts";
import { hasUnitStrides, sliceFields, sliceOf, verifiable, withoutDropped } from "../dialects/shared/slices.ts";
import { outsideMask } from "../dialects/vector/maskable.ts";
import * as vector from "../dialects/vector/ops.ts";

type Index = Value<IndexType>;

/** How a view lies in the buffer that it is made from. */
interface Alias {
  readonly source: Value<MemRefType>;
  /** For each dimension of the view, the one of the source that steps with it, if there is one. */
  readonly sourceDims: readonly (number | undefined)[];
  /** `areInBounds` promises that each index is within its own dimension. */
  sourceIndices(b: Builder, indices: readonly Index[], areInBounds: boolean): Index[];
}

function sliceAlias(view: ViewOf<typeof memref.SubView>): Alias {
  const [slice, dropped] = [sliceOf(view), memref.droppedDimsOf(view)];
  return {
    source: view.source,
    sourceDims: withoutDropped(
      slice.strides.map((stride, dim) => (constantOfMixed(stride) === 1 ? dim : undefined)),
      dropped,
    ),
    sourceIndices: (b, indices) => indicesThroughSlice(b, slice, dropped, indices),
  };
}

function expansionAlias(view: ViewOf<typeof memref.ExpandShape>): Alias {
  const { src, reassociation, result } = view;
  const bases = grouped(outputShapeOf(view), reassociation);
  const groupEndingAt = new Map(reassociation.map((group, i) => [group.at(-1), i]));
  return {
    source: src,
    sourceDims: range(result.type.rank).map((dim) => groupEndingAt.get(dim)),
    sourceIndices: (b, indices, areInBounds) =>
      grouped(indices, reassociation).map((group, i) =>
        group.length === 1 ? group[0] : linearizeIndex(b, group, bases[i], areInBounds),
      ),
  };
}

function collapseAlias({ src: source, reassociation }: ViewOf<typeof memref.CollapseShape>): Alias {
  return {
    source,
    sourceDims: reassociation.map((group) => group.at(-1)),
    sourceIndices(b, indices): Index[] {
      if (indices.length === 0) return source.type.shape.map(() => indexValue(b, 0));
      const bases = grouped(
        memref.metadataOf(b.createOp(memref.ExtractStridedMetadata, { source })).sizes,
        reassociation,
      );
      return indices.flatMap((linear, i) => (bases[i].length === 1 ? linear : delinearizeIndex(b, linear, bases[i])));
    },
  };
}

function aliasOf({ definingOp: op }: Value): Alias | undefined {
  if (op?.def === memref.SubView) return sliceAlias(memref.SubView.view(op));
  if (op?.def === memref.ExpandShape) return expansionAlias(memref.ExpandShape.view(op));
  return op?.def === memref.CollapseShape ? collapseAlias(memref.CollapseShape.view(op)) : undefined;
}

/** load(view(m), i) -> load(m, i seen through the view), and the same for store */
const scalarAccessOfAlias = ruleForAny("scalar-access-of-alias", [memref.Load, memref.Store], {
  match(op) {
    const access = memref.Load.match(op) ?? memref.Store.view(op);
    const alias = aliasOf(access.memref);
    return alias && { alias, indices: access.indices };
  },
  rewrite: ({ alias, indices }, b, op) =>
    op.def.update(op, { memref: alias.source, indices: alias.sourceIndices(b, indices, true) }),
});

const VECTOR_ACCESSES = [vector.Load, vector.Store, vector.MaskedLoad, vector.MaskedStore];

/** Whether a vector of this rank covers the same memory along the last dimensions of the view and of its source. */
function keepsLanes({ source: { type }, sourceDims }: Alias, vectorRank: number): boolean {
  const lastDims = sourceDims.slice(Math.max(sourceDims.length - vectorRank, 0));
  return (
    type.rank >= vectorRank &&
    (memref.layoutOf(type).strides.at(-1) ?? 1) === 1 &&
    lastDims.every((dim, i) => dim === type.rank - lastDims.length + i)
  );
}

/** vector.load(view(m), i) -> vector.load(m, i seen through the view), and the same for stores and masked accesses */
const vectorAccessOfAlias = ruleForAny("vector-access-of-alias", VECTOR_ACCESSES, {
  match(op) {
    const { base, indices } = required(
      VECTOR_ACCESSES.find((def) => def === op.def),
      "access",
    ).view(op);
    const alias = aliasOf(base);
    const lanes = required(
      [...op.results, ...op.operands].find((value) => value.is(anyVector)),
      "vector",
    );
    const rank = elementOf(base.type) instanceof VectorType ? 0 : lanes.type.rank;
    return alias && keepsLanes(alias, rank) && { alias, indices };
  },
  rewrite: ({ alias, indices }, _, op) =>
    op.def.update(op, { base: alias.source, indices: alias.sourceIndices(outsideMask(op), indices, false) }),
});

/** transfer(view(m), i) -> transfer(m, i seen through the view), if it stays inside the view and keeps its steps */
const transferOfAlias = ruleForAny("transfer-of-alias", [vector.TransferRead, vector.TransferWrite], {
  match(op) {
    const {
      base,
      indices,
      in_bounds,
      permutation_map: map,
    } = vector.TransferRead.match(op) ?? vector.TransferWrite.view(op);
    const slice = producer(base, memref.SubView);
    const isFoldable = slice
      ? hasUnitStrides(sliceOf(slice))
      : op.def === vector.TransferRead && producer(base, memref.ExpandShape);
    const alias = isFoldable && !in_bounds.includes(false) && aliasOf(base);
    if (!alias) return undefined;
    const dims = alias.sourceDims.map((dim) => (dim === undefined ? undefined : AffineDim.get(dim)));
    const results = allDefined(
      map.results.map((result) => (result instanceof AffineDim ? dims[result.position] : result)),
    );
    return results && { alias, indices, permutation_map: AffineMap.get(alias.source.type.rank, 0, results) };
  },
  rewrite: ({ alias, indices, permutation_map }, _, op) =>
    op.def.update(op, {
      base: alias.source,
      indices: alias.sourceIndices(outsideMask(op), indices, false),
      permutation_map,
    }),
});

/** subview(subview(m)) -> subview(m), for unit strides */
const mergeSubviews = rule("merge-subviews", memref.SubView, {
  match(inner) {
    const outer = producer(inner.source, memref.SubView);
    return outer && hasUnitStrides(sliceOf(outer)) && hasUnitStrides(sliceOf(inner)) && outer;
  },
  build(outer, b, inner) {
    const outerDropped = memref.droppedDimsOf(outer);
    const slice = verifiable(
      b,
      composeSlices(b, sliceOf(outer), outerDropped, sliceOf(inner)),
      outer.source.type.shape,
    );
    const dropped = composeDropped(outerDropped, memref.droppedDimsOf(inner));
    const { type } = inner.result;
    // Composing can find constants that the old type does not state.
    if (
      memref.subviewType(outer.source.type, slice, dropped) !==
      memref.stridedType(type, type.shape, memref.layoutOf(type))
    )
      return memref.castTo(b, memref.subview(b, outer.source, slice, dropped), type);
    return b.create(memref.SubView, { source: outer.source, ...sliceFields(slice), result: type });
  },
});

const aliasFoldingRules: readonly Rule[] = [scalarAccessOfAlias, vectorAccessOfAlias, transferOfAlias, mergeSubviews];

export const foldMemRefAliasOps = definePass({
  name: "fold-memref-alias-ops",
  summary: "Makes loads, stores and subviews reach through subviews and reshapes to the buffer under them",
  requires: ["affine", "memref", "vector"],
  run: (op, rewriter) => void applyGreedily(rewriter, op, [...memrefFolds, ...aliasFoldingRules]),
});
