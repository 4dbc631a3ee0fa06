import { type MemRefType, type Rule, rankedMemRef, rule, type Value, type VectorType } from "../../dialects/kit.ts";
import { isMasked } from "../../dialects/vector/maskable.ts";
import {
  broadcast,
  hasUnitStride,
  Load,
  MaskedLoad,
  MaskedStore,
  Store,
  type Transfer,
  TransferRead,
  TransferWrite,
} from "../../dialects/vector/ops.ts";
import { dimsOf, UNIT, vectorType } from "../../dialects/vector/shapes.ts";
import { BROADCAST, baseDimsOf } from "../../dialects/vector/transfer-map.ts";
import { followsLastDims } from "./transfers.ts";

/** The transfer's base, if a load or store of `vector` does what it does. */
function contiguousBase(transfer: Transfer, vector: VectorType): Value<MemRefType> | undefined {
  const { op, base, mask, permutation_map, in_bounds } = transfer;
  if (isMasked(op) || in_bounds.includes(false) || !followsLastDims(permutation_map)) return undefined;
  if (!base.is(rankedMemRef) || !hasUnitStride(base.type) || base.type.rank < vector.rank) return undefined;
  const holdsItsElements = base.type.element === vector || base.type.element === vector.element;
  return holdsItsElements && (!mask || vector.rank === 1) ? base : undefined;
}

/** Turn transfers that are in bounds and contiguous, of up to `maxRank` dimensions, into loads and stores. */
export function loadAndStoreRules(maxRank: number = Number.POSITIVE_INFINITY): Rule[] {
  /** read(m) -> broadcast(load(m)), or a masked load */
  const readToLoad = rule("vector-read-to-load", TransferRead, {
    match(read) {
      const { type } = read.vector;
      const baseDims = baseDimsOf(read.permutation_map);
      const loadedDims = dimsOf(type).map((dim, i) => (baseDims[i] === BROADCAST ? UNIT : dim));
      const loaded = vectorType(loadedDims, type.element);
      const base = type.rank <= maxRank && contiguousBase(read, loaded);
      return base && { base, loaded };
    },
    build({ base, loaded }, b, { indices, mask, padding, vector }) {
      const value = mask
        ? b.create(MaskedLoad, { base, indices, mask, pass_thru: broadcast(b, padding, loaded) })
        : b.create(Load, { base, indices, result: loaded });
      return loaded === vector.type ? value : broadcast(b, value, vector.type);
    },
  });

  /** write(v, m) -> store(v, m), or a masked store */
  const writeToStore = rule("vector-write-to-store", TransferWrite, {
    match: (write) => write.valueToStore.type.rank <= maxRank && contiguousBase(write, write.valueToStore.type),
    rewrite(base, b, { op, valueToStore, indices, mask }) {
      if (mask) b.create(MaskedStore, { base, indices, mask, valueToStore });
      else b.create(Store, { base, indices, valueToStore });
      op.erase();
    },
  });

  return [readToLoad, writeToStore];
}
