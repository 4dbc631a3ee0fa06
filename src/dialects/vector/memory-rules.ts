import { constantElements, type MemRefType, producer, type Rule, rankedMemRef, rule, type Value } from "../kit.ts";
import { foldCastOperands } from "../memref/ops.ts";
import { isMasked } from "./maskable.ts";
import {
  allowsContiguousAccess,
  CompressStore,
  ExpandLoad,
  Gather,
  hasUnitStride,
  Load,
  MaskedLoad,
  MaskedStore,
  Scatter,
  Step,
  Store,
  TransferRead,
  TransferWrite,
  type Vector,
} from "./ops.ts";
import { uniformMask } from "./producers.ts";

/** access(memref.cast(m)) -> access(m) */
const accessOfCast = foldCastOperands(
  "vector-access-of-memref-cast",
  [Load, Store, MaskedLoad, MaskedStore, TransferRead, TransferWrite],
  ({ owner }, source) => {
    const vector = Load.match(owner)?.result ?? Store.match(owner)?.valueToStore;
    return !vector || allowsContiguousAccess(source.type, vector.type);
  },
);

/** masked load(false, passthru) -> passthru */
const loadNothing = rule("vector-load-nothing", [MaskedLoad, ExpandLoad], {
  match: ({ mask }) => uniformMask(mask) === false,
  build: (_, _b, { pass_thru }) => pass_thru,
});

/** masked load(true) -> load */
const loadAll = rule("vector-load-all", [MaskedLoad, ExpandLoad], {
  match: ({ mask, base, result }) => uniformMask(mask) && allowsContiguousAccess(base.type, result.type),
  build: (_, b, { base, indices, result }) => b.create(Load, { base, indices, result: result.type }),
});

/** masked store(false) -> nothing */
const storeNothing = rule("vector-store-nothing", [MaskedStore, CompressStore], {
  match: ({ mask }) => uniformMask(mask) === false,
  build: () => [],
});

/** masked store(true) -> store */
const storeAll = rule("vector-store-all", [MaskedStore, CompressStore], {
  match: ({ mask, base, valueToStore }) => uniformMask(mask) && allowsContiguousAccess(base.type, valueToStore.type),
  build: (_, b, { base, indices, valueToStore }) => b.create(Store, { valueToStore, base, indices }),
});

/** gather(false, passthru) -> passthru */
const gatherNothing = rule("vector-gather-nothing", Gather, {
  match: ({ op, mask }) => !isMasked(op) && uniformMask(mask) === false,
  build: (_, _b, { pass_thru }) => pass_thru,
});

/** scatter(base, false) -> base for a tensor, and nothing for a memref */
const scatterNothing = rule("vector-scatter-nothing", Scatter, {
  match: ({ mask, base, result }) => uniformMask(mask) === false && (!result || result.type === base.type),
  rewrite: (_, _b, { op, base, result }) => op.replaceWith(result ? [base] : []),
});

/** The memref that `indices` reach consecutive elements of. */
function consecutiveIn(base: Value, indices: Vector): Value<MemRefType> | undefined {
  const { rank, isScalable, elementCount } = indices.type;
  if (rank !== 1 || isScalable || !base.is(rankedMemRef) || base.type.rank === 0 || !hasUnitStride(base.type))
    return undefined;
  const stored = Array.from(constantElements(indices)?.stored ?? []);
  const counts = stored.length === elementCount && stored.every((distance, i) => distance === BigInt(i));
  return counts || producer(indices, Step) ? base : undefined;
}

/** gather(m, [0, 1, 2, ...]) -> maskedload(m) */
const gatherRun = rule("vector-gather-to-masked-load", Gather, {
  match: ({ op, base, indices }) => !isMasked(op) && consecutiveIn(base, indices),
  build: (base, b, { offsets, mask, pass_thru }) => b.create(MaskedLoad, { base, indices: offsets, mask, pass_thru }),
});

/** scatter(m, [0, 1, 2, ...]) -> maskedstore(m) */
const scatterRun = rule("vector-scatter-to-masked-store", Scatter, {
  match: ({ base, indices, result }) => !result && consecutiveIn(base, indices),
  rewrite(base, b, { op, offsets, mask, valueToStore }) {
    b.create(MaskedStore, { base, indices: offsets, mask, valueToStore });
    op.erase();
  },
});

export const memoryRules: readonly Rule[] = [
  accessOfCast,
  loadNothing,
  loadAll,
  storeNothing,
  storeAll,
  gatherNothing,
  scatterNothing,
  gatherRun,
  scatterRun,
];
