import {
  type AnyOpDef,
  haveCompatibleShapes,
  type MemRefType,
  producer,
  type Rule,
  rankedMemRef,
  rule,
  type Use,
  type Value,
} from "../kit.ts";
import {
  AtomicRMW,
  areCastCompatible,
  Cast,
  Copy,
  canonicalType,
  constantAxis,
  Dealloc,
  Dim,
  DmaStart,
  DmaWait,
  ExtractStridedMetadata,
  foldCastOperands,
  hasIdentityLayout,
  Load,
  MemorySpaceCast,
  Prefetch,
  Store,
  sourceOfErasingCast,
  stridedMemRef,
  Transpose,
  transposedType,
  View,
} from "./ops.ts";

/** What each op asks of the source of a cast, to take it in place of the cast. */
const ACCEPTS_SOURCE = new Map<AnyOpDef, (use: Use, source: Value<MemRefType>) => boolean>([
  ...[AtomicRMW, Dealloc, DmaStart, DmaWait, Load, Prefetch, Store].map((def) => [def, (): boolean => true] as const),
  [Cast, ({ owner }, source): boolean => areCastCompatible(source.type, Cast.view(owner).dest.type)],
  [
    Copy,
    ({ owner, index, value }, source): boolean =>
      !!sourceOfErasingCast(value) && haveCompatibleShapes(source.type, owner.operand(1 - index).type),
  ],
  [Dim, ({ owner, value }): boolean => constantAxis(value, owner.operand(1)) !== undefined],
  [ExtractStridedMetadata, (_, source): boolean => source.is(stridedMemRef)],
  [View, (_, source): boolean => hasIdentityLayout(source.type)],
]);

/** op(cast(m)) -> op(m) */
const foldMemRefCast = foldCastOperands(
  "fold-memref-cast",
  [...ACCEPTS_SOURCE.keys()],
  (use, source) => ACCEPTS_SOURCE.get(use.owner.def)?.(use, source) ?? false,
);

/** memory_space_cast(memory_space_cast(m)) -> memory_space_cast(m) */
const mergeMemorySpaceCasts = rule("merge-memory-space-casts", MemorySpaceCast, {
  match: ({ source }) => producer(source, MemorySpaceCast)?.source,
  rewrite: (source, _, { op }) => MemorySpaceCast.update(op, { source }),
});

/** transpose(transpose(m, p), q) -> transpose(m, q after p) */
const mergeMemRefTransposes = rule("merge-memref-transposes", Transpose, {
  match({ in: source, permutation, result }) {
    const inner = producer(source, Transpose);
    const merged = inner && { in: inner.in, permutation: permutation.compose(inner.permutation) };
    return (
      merged &&
      canonicalType(transposedType(merged.in.type, merged.permutation)) === canonicalType(result.type) &&
      merged
    );
  },
  rewrite: (merged, _, { op }) => Transpose.update(op, merged),
});

/** copy(m, m) -> nothing, and so does a copy of no elements */
const eraseIdleCopy = rule("erase-idle-copy", Copy, {
  match: ({ source, target }) =>
    source === target || [source, target].some((side) => side.is(rankedMemRef) && side.type.shape.includes(0)),
  build: () => [],
});

export const castFolds: readonly Rule[] = [foldMemRefCast, mergeMemorySpaceCasts, mergeMemRefTransposes];
export const copyRules: readonly Rule[] = [eraseIdleCopy];
