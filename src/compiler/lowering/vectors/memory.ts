import { INT64 } from "../../../builder/element-types.ts";
import { built } from "../../../builder/lowering.ts";
import { scan } from "../../../builder/ops/scan.ts";
import {
  type Builder,
  bool,
  index,
  indexType,
  type Rule,
  range,
  rankedTensor,
  type Value,
} from "../../../dialects/kit.ts";
import * as linalg from "../../../dialects/linalg/ops.ts";
import * as memref from "../../../dialects/memref/ops.ts";
import * as scf from "../../../dialects/scf/ops.ts";
import type { Mixed } from "../../../dialects/shared/mixed.ts";
import * as tensor from "../../../dialects/tensor/ops.ts";
import type { Ranked } from "../../../dialects/tensor/types.ts";
import * as vector from "../../../dialects/vector/ops.ts";
import { BROADCAST, baseDimsOf, maskedDims } from "../../../dialects/vector/transfer-map.ts";
import { toTensor } from "../../calling/entry-points.ts";
import {
  add,
  all,
  compare,
  extract,
  type Index,
  indexValues,
  insert,
  mul,
  overSizes,
  toIndex,
} from "../../single-ops.ts";
import { computed, lanesOf, type Masking, reshaped, vectorRule } from "./lanes.ts";

/** Where the lanes of a vector lie in a buffer or tensor. */
interface Access {
  readonly base: Value;
  placeOf(b: Builder, lane: readonly Index[]): readonly Mixed[];
  /** What must all hold for a lane to be accessed. */
  conditionsOf(b: Builder, lane: readonly Index[]): Value[];
}

/** The values that `body` gives if all of `conditions` hold, or else those that it would replace. */
function when(
  b: Builder,
  conditions: readonly Value[],
  before: readonly Value[],
  body: (b: Builder, before: readonly Value[]) => readonly Value[],
): readonly Value[] {
  if (conditions.length === 0) return body(b, before);
  return scf.buildIf(
    b,
    all(b, ...conditions).as(bool),
    (inner) => body(inner, before),
    () => before,
  );
}

/** `others`, with the lanes that are accessed read into it. */
function read(outer: Builder, { base, placeOf, conditionsOf }: Access, others: Ranked): Value {
  return overSizes(outer, others.type.shape, [others], (each, lane, before) =>
    when(each, conditionsOf(each, lane), before, (b, [lanes]) => {
      const indices = indexValues(b, placeOf(b, lane));
      return [
        insert(
          b,
          linalg.isBuffer(base) ? b.create(memref.Load, { memref: base, indices }) : extract(b, base, indices),
          lanes,
          lane,
        ),
      ];
    }),
  )[0];
}

/** Gives the updated tensor, or nothing for a buffer. */
function write(outer: Builder, { base, placeOf, conditionsOf }: Access, source: vector.Vector): readonly Value[] {
  const lanes = toTensor(outer, source);
  return overSizes(outer, source.type.shape, linalg.isBuffer(base) ? [] : [base], (each, lane, before) =>
    when(each, conditionsOf(each, lane), before, (b, [updated]) => {
      const [value, indices] = [extract(b, lanes, lane), indexValues(b, placeOf(b, lane))];
      return linalg.isBuffer(base)
        ? b.create(memref.Store, { value, memref: base, indices })
        : [insert(b, value, updated, indices)];
    }),
  );
}

interface Run {
  readonly base: Value;
  readonly origin: readonly Index[];
  readonly masks?: readonly (Value | undefined)[];
  /** How far each lane is from the origin along the last dimensions. By default, its own position. */
  distanceOf?(b: Builder, lane: readonly Index[]): readonly Mixed[];
}

/** Lanes that lie from an origin on. Where the rows of the base have no gaps, they may run on from one into the next. */
function runFrom(
  outer: Builder,
  { base, origin, masks = [], distanceOf = (_, lane): readonly Mixed[] => lane }: Run,
): Access {
  const tests = masks.flatMap((mask) => (mask ? toTensor(outer, mask) : []));
  const conditionsOf: Access["conditionsOf"] = (b, lane) => tests.map((mask) => extract(b, mask, lane));
  const placeOf: Access["placeOf"] = (b, lane) => {
    const distance = distanceOf(b, lane);
    return origin.map((start, dim) => add(b, start, distance[dim - origin.length + distance.length] ?? 0));
  };
  if (origin.length < 2 || (linalg.isBuffer(base) && base.type.layout)) return { base, placeOf, conditionsOf };
  const sizes = linalg.sizesOf(outer, base);
  return {
    base: linalg.isBuffer(base) ? memref.collapseShape(outer, base, [range(origin.length)]) : lanesOf(outer, base),
    placeOf: (b, lane) => [placeOf(b, lane).reduce((position, i, dim) => add(b, mul(b, position, sizes[dim]), i))],
    conditionsOf,
  };
}

/** The lanes that `mask` leaves on follow each other without gaps. */
function packedBy(b: Builder, mask: vector.Vector): Run["distanceOf"] {
  const flags = toTensor(b, mask);
  const earlier = built(b, flags.type.withElement(indexType), ({ program, tensor }) =>
    scan(tensor(flags).to(INT64), {
      axis: flags.type.rank - 1,
      combine: (count, flag) => count.add(flag),
      exclusiveFrom: () => program.int(0),
    }),
  );
  return (inner, lane) => lane.with(-1, extract(inner, earlier, lane).as(index));
}

function scatteredBy(b: Builder, indices: vector.Vector): Run["distanceOf"] {
  const distances = toTensor(b, indices);
  return (inner, lane) => [toIndex(inner, extract(inner, distances, lane))];
}

/** load -> for each lane: memref.load */
const lowerLoad = vectorRule("lower-vector-load", vector.Load, (b, { base, indices, result: { type } }) =>
  read(b, runFrom(b, { base, origin: indices }), tensor.empty(b, type.shape, type.element)),
);

/** store -> for each lane: memref.store */
const lowerStore = vectorRule("lower-vector-store", vector.Store, (b, { base, indices, valueToStore }) =>
  write(b, runFrom(b, { base, origin: indices }), valueToStore),
);

/** maskedload, expandload -> for each lane that is on: memref.load */
const lowerMaskedLoad = vectorRule(
  "lower-vector-masked-load",
  [vector.MaskedLoad, vector.ExpandLoad],
  (b, { op, base, indices, mask, pass_thru }) => {
    const distanceOf = op.def === vector.ExpandLoad ? packedBy(b, mask) : undefined;
    return read(b, runFrom(b, { base, origin: indices, masks: [mask], distanceOf }), toTensor(b, pass_thru));
  },
);

/** maskedstore, compressstore -> for each lane that is on: memref.store */
const lowerMaskedStore = vectorRule(
  "lower-vector-masked-store",
  [vector.MaskedStore, vector.CompressStore],
  (b, { op, base, indices, mask, valueToStore }) => {
    const distanceOf = op.def === vector.CompressStore ? packedBy(b, mask) : undefined;
    return write(b, runFrom(b, { base, origin: indices, masks: [mask], distanceOf }), valueToStore);
  },
);

/** gather -> for each lane that is on: base[origin + indices[lane]] */
const lowerGather = vectorRule(
  "lower-vector-gather",
  vector.Gather,
  (b, { base, offsets, indices, mask, pass_thru }, { enabled }) =>
    read(
      b,
      runFrom(b, { base, origin: offsets, masks: [mask, enabled], distanceOf: scatteredBy(b, indices) }),
      toTensor(b, pass_thru),
    ),
);

/** scatter -> for each lane that is on: base[origin + indices[lane]] = it */
const lowerScatter = vectorRule(
  "lower-vector-scatter",
  vector.Scatter,
  (b, { base, offsets, indices, mask, valueToStore }) =>
    write(
      b,
      runFrom(b, { base, origin: offsets, masks: [mask], distanceOf: scatteredBy(b, indices) }),
      valueToStore,
    ).map((updated) => reshaped(b, updated.as(rankedTensor), linalg.sizesOf(b, base))),
);

/** The lane of a transfer's mask that belongs to a lane of its vector. */
function maskLane<T>({ permutation_map }: vector.Transfer, lane: readonly T[]): (T | number)[] {
  const dims = maskedDims(permutation_map);
  return dims.length > 0 ? dims.map((dim) => lane[dim]) : [0];
}

function transferred(outer: Builder, transfer: vector.Transfer, { enabled }: Masking): Access {
  const { base, indices, mask, permutation_map, in_bounds } = transfer;
  const [dims, sizes] = [baseDimsOf(permutation_map), linalg.sizesOf(outer, base)];
  const masks = [mask, enabled].flatMap((each) => (each ? toTensor(outer, each) : []));
  const placeOf: Access["placeOf"] = (b, lane) =>
    indices.map((start, dim) => add(b, start, lane[dims.indexOf(dim)] ?? 0));
  return {
    base,
    placeOf,
    conditionsOf: (b, lane) => [
      ...masks.map((each) => extract(b, each, maskLane(transfer, lane))),
      ...dims.flatMap((dim, i) =>
        dim === BROADCAST || in_bounds[i] ? [] : compare(b, "slt", add(b, indices[dim], lane[i]), sizes[dim]),
      ),
    ],
  };
}

/** transfer_read -> the padding, with each lane that is on and in bounds read into it */
const lowerTransferRead = vectorRule("lower-transfer-read", vector.TransferRead, (b, view, masking) => {
  const masks = masking.enabled && masking.passthru ? [masking.enabled, masking.passthru] : [];
  const others = computed(b, view.vector.type, masks, (lane, [enabled, passthru], site) => {
    const padding = site.scalar(view.padding);
    return enabled ? enabled.at(maskLane(view, lane)).select(padding, passthru.at(lane)) : padding;
  });
  return read(b, transferred(b, view, masking), others);
});

/** transfer_write -> write each lane that is on and in bounds */
const lowerTransferWrite = vectorRule("lower-transfer-write", vector.TransferWrite, (b, view, masking) =>
  write(b, transferred(b, view, masking), view.valueToStore),
);

export const vectorMemoryRules: readonly Rule[] = [
  lowerLoad,
  lowerStore,
  lowerMaskedLoad,
  lowerMaskedStore,
  lowerGather,
  lowerScatter,
  lowerTransferRead,
  lowerTransferWrite,
];
