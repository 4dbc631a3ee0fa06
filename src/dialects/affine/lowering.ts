import * as arith from "../arith/ops.ts";
import {
  type AffineMap,
  allDefined,
  Builder,
  bool,
  IntegerType,
  i1,
  index,
  type MemRefType,
  type OpDef,
  type Operation,
  type Region,
  type Rule,
  rule,
  ruleForAny,
  type Slots,
  typesOf,
  type Value,
  type VectorType,
  type View,
} from "../kit.ts";
import * as memref from "../memref/ops.ts";
import * as scf from "../scf/ops.ts";
import { inlineBody } from "../shared/region-edits.ts";
import * as vector from "../vector/memory-ops.ts";
import { minorIdentity } from "../vector/transfer-map.ts";
import { type Transfer, TransferRead, TransferWrite } from "../vector/transfer-ops.ts";
import type { AppliedMap, Index } from "./applied-map.ts";
import { Apply, Max, Min } from "./apply-ops.ts";
import { boundOf, For, If, type Side } from "./control-ops.ts";
import { DmaStart, DmaWait, dmaParts, hasAllSubscripts } from "./dma-ops.ts";
import { expandExpr, expandMap, IndexArithmetic } from "./expand.ts";
import { basisOf, DelinearizeIndex, innerSizes, LinearizeIndex, type WithBasis } from "./index-ops.ts";
import { type Access, Load, Prefetch, Store, VectorLoad, VectorStore } from "./memory-ops.ts";
import { boundMaps, boundsOf, Parallel, reductionIdentity } from "./parallel-op.ts";

/** A rule that replaces the ops of one kind. */
function lowering<S extends Slots>(
  def: OpDef<S>,
  build: (b: Builder, op: View<S>) => Value | readonly Value[],
  applies: (op: Operation) => boolean = () => true,
): Rule {
  return ruleForAny(`lower-${def.name.replace(/[._]/g, "-")}`, [def], {
    match: applies,
    build: (_, b, op) => build(b, def.view(op)),
  });
}

function expandBound(b: Builder, { map, operands }: AppliedMap, side: Side): Index {
  const def = side === "lower" ? arith.MaxSI : arith.MinSI;
  return expandMap(b, map, operands).reduce((lhs, rhs) => b.create(def, { lhs, rhs }).as(index));
}

const subscripts = (b: Builder, { map, indices }: Access): Index[] => expandMap(b, map, indices);

/** Ends `region` with `scf.yield` in the place of `affine.yield`. */
function yieldingToScf(region: Region): Region {
  const terminator = region.entry?.terminator;
  if (terminator) {
    Builder.before(terminator).create(scf.Yield, { results: terminator.operands });
    terminator.erase();
  }
  return region;
}

/** The distance between neighbours along each index but the last. */
function stridesOf(b: Builder, op: WithBasis, arePositive: boolean): Index[] {
  const math = new IndexArithmetic(b);
  const strides: Index[] = [];
  const flags: arith.OverflowFlags = arePositive ? ["nsw", "nuw"] : ["nsw"];
  let staticPart = 1n;
  let dynamicPart: Index | undefined;
  for (const size of innerSizes(basisOf(op), op.multi_index.length).reverse()) {
    if (typeof size === "number") staticPart *= BigInt(size);
    else dynamicPart = dynamicPart ? math.mul(dynamicPart, size, flags) : size;
    if (!dynamicPart) strides.unshift(math.constant(staticPart));
    else strides.unshift(staticPart === 1n ? dynamicPart : math.mul(dynamicPart, math.constant(staticPart), flags));
  }
  return strides;
}

/** How many of the loops around `op` do not change `value`. */
function invariantDepth(value: Value, op: Operation): number {
  const loop = op.findParent((parent) => parent.ask("loop") !== undefined);
  return loop && !loop.contains(value.block?.parentOp) ? 1 + invariantDepth(value, loop) : 0;
}

const arithmeticRules = [
  lowering(Apply, (b, { map, mapOperands }) => expandMap(b, map, mapOperands)),
  lowering(Min, (b, op) => expandBound(b, op, "upper")),
  lowering(Max, (b, op) => expandBound(b, op, "lower")),
  lowering(LinearizeIndex, (b, op) => {
    const math = new IndexArithmetic(b);
    const strides = stridesOf(b, op, op.disjoint);
    const terms = op.multi_index.map((each, i) => (i < strides.length ? math.mul(each, strides[i]) : each));
    if (terms.length === 0) return math.constant(0);
    // Terms that more loops leave alone are added first, so that their sum can be hoisted.
    const ranks = new Map(terms.map((term, i) => [term, invariantDepth(op.multi_index[i], op.op)]));
    return terms
      .sort((x, y) => (ranks.get(y) ?? 0) - (ranks.get(x) ?? 0))
      .reduce((sum, term) => math.add(sum, term, ["nsw"]));
  }),
  lowering(DelinearizeIndex, (b, op) => {
    if (op.multi_index.length === 0) return [];
    const math = new IndexArithmetic(b);
    const [lhs, strides] = [op.linear_index, stridesOf(b, op, true)];
    if (strides.length === 0) return lhs;
    const zero = math.constant(0);
    const outermost = b.create(arith.FloorDivSI, { lhs, rhs: strides[0] });
    const inner = strides.map((stride, i) => {
      const within = math.mod(lhs, stride, zero, ["nsw"]);
      return i + 1 < strides.length ? math.div(within, strides[i + 1]) : within;
    });
    return [outermost, ...inner];
  }),
];

const isWellAddressed = (op: Operation): boolean => hasAllSubscripts(dmaParts(op));

function dmaPlaces(b: Builder, op: Operation): Value[][] {
  return dmaParts(op).places.map((place) => [place.memref, ...expandMap(b, place.map, place.operands)]);
}

/** The attributes of a transfer, where the lanes lie apart and so no `vector.load` or `vector.store` reaches them. */
function stridedTransfer(
  memory: MemRefType,
  lanes: VectorType,
): Pick<Transfer, "permutation_map" | "in_bounds"> | undefined {
  if (vector.hasLanesTogether(memory, lanes) || lanes.rank > memory.rank) return undefined;
  return { permutation_map: minorIdentity(memory.rank, lanes.rank), in_bounds: lanes.shape.map(() => true) };
}

const memoryRules = [
  lowering(Load, (b, op) => b.create(memref.Load, { memref: op.memref, indices: subscripts(b, op) })),
  lowering(Store, (b, op) =>
    b.create(memref.Store, { value: op.value, memref: op.memref, indices: subscripts(b, op) }),
  ),
  lowering(VectorLoad, (b, op) => {
    const { type } = op.result;
    const place = { base: op.memref, indices: subscripts(b, op) };
    const transfer = stridedTransfer(op.memref.type, type);
    return transfer
      ? b.create(TransferRead, { ...place, ...transfer, padding: arith.constant(b, type.element, 0), vector: type })
      : b.create(vector.Load, { ...place, result: type });
  }),
  lowering(VectorStore, (b, op) => {
    const fields = { valueToStore: op.value, base: op.memref, indices: subscripts(b, op) };
    const transfer = stridedTransfer(op.memref.type, op.value.type);
    if (transfer) b.create(TransferWrite, { ...fields, ...transfer });
    else b.create(vector.Store, fields);
    return [];
  }),
  lowering(Prefetch, (b, op) => {
    const { isWrite, localityHint, isDataCache } = op;
    return b.create(memref.Prefetch, {
      memref: op.memref,
      indices: subscripts(b, op),
      isWrite,
      localityHint,
      isDataCache,
    });
  }),
  lowering(
    DmaStart,
    (b, { op }) => {
      const [source, destination, tag] = dmaPlaces(b, op);
      const [count, ...stride] = dmaParts(op).counts;
      return b.create(memref.DmaStart, { operands: [...source, ...destination, count, ...tag, ...stride] });
    },
    isWellAddressed,
  ),
  lowering(
    DmaWait,
    (b, { op }) => {
      const { places, counts } = dmaParts(op);
      const [{ memref: tagMemRef, map, operands }] = places;
      return b.create(memref.DmaWait, { tagMemRef, tagIndices: expandMap(b, map, operands), numElements: counts[0] });
    },
    isWellAddressed,
  ),
];

const lowerFor = rule("lower-affine-for", For, {
  match: ({ step }) => step > 0n,
  build: (_, b, loop) =>
    b.create(scf.For, {
      lowerBound: expandBound(b, boundOf(loop, "lower"), "lower"),
      upperBound: expandBound(b, boundOf(loop, "upper"), "upper"),
      step: arith.indexValue(b, loop.step),
      initArgs: loop.inits,
      results: typesOf(loop.results),
      region: yieldingToScf(loop.region),
    }),
});

const lowerIf = lowering(If, (b, { condition: set, operands, results, thenRegion, elseRegion }) => {
  const zero = arith.indexValue(b, 0);
  let condition: Value | undefined;
  for (const { expr, isEquality } of set.constraints) {
    const lhs = expandExpr(b, expr, operands, operands.slice(set.dimCount));
    const holds = b.create(arith.CmpI, { predicate: isEquality ? "eq" : "sge", lhs, rhs: zero });
    condition = condition ? b.create(arith.AndI, { lhs: condition.as(bool), rhs: holds }) : holds;
  }
  return b.create(scf.If, {
    condition: (condition ?? arith.constant(b, i1, 1)).as(bool),
    results: typesOf(results),
    thenRegion: yieldingToScf(thenRegion),
    elseRegion: yieldingToScf(elseRegion),
  });
});

/** It leaves the reductions that no arith op performs: "assign", and those of integers with a sign. */
const lowerParallel = rule("lower-affine-parallel", Parallel, {
  match({ steps, reductions, results }) {
    const parts = results.map(({ type }, i) => {
      const [def, identity] = [memref.combiningOpOf(reductions[i]), reductionIdentity(reductions[i], type)];
      const hasSign = type instanceof IntegerType && type.signedness !== "signless";
      return def && typeof identity !== "symbol" && !hasSign ? { def, identity, type } : undefined;
    });
    return steps.every((step) => step > 0) && allDefined(parts);
  },
  build(parts, b, band) {
    const [lower, upper] = [boundMaps(band, "lower"), boundMaps(band, "upper")];
    const expand = (map: AffineMap, side: Side): Index => expandBound(b, { ...boundsOf(band, side), map }, side);
    const bounds = lower.map((map, i) => ({ lower: expand(map, "lower"), upper: expand(upper[i], "upper") }));
    const ranges = bounds.map((bound, i) => ({ ...bound, step: arith.indexValue(b, band.steps[i]) }));
    const reductions = parts.map(
      ({ def, identity, type }): scf.Reduction => ({
        init: arith.constant(b, type, identity),
        combine: (inner, lhs, rhs) => inner.insert(def.instantiate({ lhs, rhs }, inner.location)).result,
      }),
    );
    const body = (inner: Builder, indices: readonly Index[]): Value[] => inlineBody(band.region.body, inner, indices);
    // With no dimensions it runs once, and scf.parallel needs at least one.
    return scf.buildParallel(b, ranges.length > 0 ? ranges : [{ upper: 1 }], body, reductions);
  },
});

/** Rules that replace each affine op by ops of arith, memref, scf and vector. */
export const loweringRules: readonly Rule[] = [...arithmeticRules, ...memoryRules, lowerFor, lowerIf, lowerParallel];
