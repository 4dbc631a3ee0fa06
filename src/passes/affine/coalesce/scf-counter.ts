import { delinearizeIndex, foldedApply } from "../../../dialects/affine/ops.ts";
import * as arith from "../../../dialects/arith/ops.ts";
import {
  AffineDim,
  AffineMap,
  AffineSymbol,
  allDefined,
  Builder,
  bool,
  constantInt,
  IntegerType,
  index,
  indexType,
  type Operation,
  type Value,
} from "../../../dialects/kit.ts";
import { forTripCount } from "../../../dialects/scf/loop-ops.ts";
import { buildIf, For } from "../../../dialects/scf/ops.ts";
import type { Mixed } from "../../../dialects/shared/mixed.ts";
import { ValueBounds } from "../../analysis/value-bounds.ts";
import { variableOf } from "../dependences/domain.ts";
import { buildTripCount, type Integer } from "../unroll-scf.ts";
import type { Counter } from "./counter.ts";

/** Moves `loop` into an `scf.if` that all loops of `tested` have an iteration. */
function guard(loop: Operation, tested: readonly Operation[]): void {
  const b = Builder.before(loop);
  const uses = loop.results.map((result) => result.uses);
  const condition = tested
    .map((each) => For.view(each))
    .map(({ lowerBound: lhs, upperBound: rhs }): Value => b.create(arith.CmpI, { predicate: "slt", lhs, rhs }))
    .reduce((lhs, rhs) => b.create(arith.AndI, { lhs: lhs.as(bool), rhs: rhs.as(bool) }));
  const { initArgs } = For.view(loop);
  const results = buildIf(
    Builder.after(loop),
    condition.as(bool),
    (inner) => inner.insert(loop).results,
    initArgs.length > 0 ? (): readonly Value[] => initArgs : undefined,
  );
  for (const [i, result] of results.entries()) for (const use of uses[i]) use.set(result);
}

/** Two negative trip counts would have a positive product, and the step of a loop that is never reached may be zero. */
function guardIfNeeded(band: readonly Operation[]): void {
  const mayCross = (loop: Operation): boolean => {
    const { lowerBound, upperBound } = For.view(loop);
    return !new ValueBounds().provesAtMost(lowerBound, upperBound);
  };
  const hasSafeStep = (loop: Operation): boolean => (constantInt(For.view(loop).step) ?? 0n) > 0n;
  if (band.filter(mayCross).length > 1 || !band.every(hasSafeStep))
    guard(
      band[0],
      band.filter((loop) => !forTripCount(loop)),
    );
}

const isNormal = (loop: Operation): boolean =>
  constantInt(For.view(loop).lowerBound) === 0n && constantInt(For.view(loop).step) === 1n;

/** Makes `loop` count from 0 to `count`. */
function restart(b: Builder, loop: Operation, count: Integer): void {
  if (isNormal(loop) && For.view(loop).step.type === count.type) For.update(loop, { upperBound: count });
  else {
    const lowerBound = arith.constant(b, count.type, 0);
    For.update(loop, { lowerBound, upperBound: count, step: arith.constant(b, count.type, 1) });
  }
}

/** count * step + start */
const SCALED = AffineMap.get(1, 2, [AffineDim.get(0).mul(AffineSymbol.get(1)).add(AffineSymbol.get(0))]);

const countWithAffineOps: Counter = (band) => {
  guardIfNeeded(band);
  const b = Builder.before(band[0]);
  const ranges = band.map((loop) => {
    const { lowerBound, upperBound, step } = For.view(loop);
    const bounds = [lowerBound, upperBound, step].map((value) => value.as(index));
    const size = foldedApply(b, (start, end, stride) => end.sub(start).ceilDiv(stride), bounds);
    const range = { start: bounds[0], step: bounds[2], size, isNormal: isNormal(loop) };
    if (!range.isNormal) restart(b, loop, arith.indexValue(b, size));
    return range;
  });
  const sizes = ranges.map(({ size }): Mixed => size);
  const total = foldedApply(b, (...factors) => factors.reduce((lhs, rhs) => lhs.mul(rhs)), sizes);
  For.update(band[0], { upperBound: arith.indexValue(b, total) });
  const inner = Builder.before(band[1]);
  const counts = delinearizeIndex(inner, variableOf(band[0]), sizes);
  const variables: Value[] = [...counts];
  for (const [i, { start, step, isNormal }] of [...ranges.entries()].reverse())
    if (!isNormal) variables[i] = arith.indexValue(inner, foldedApply(inner, SCALED, [counts[i], start, step]));
  return { counts, variables };
};

function cast(b: Builder, value: Integer, type: Integer["type"]): Integer {
  return value.type === type ? value : (b.create(arith.IndexCastUI, { in: value, out: type }) as Integer);
}

/** The type of the loops' variables if it holds the number of all iterations, and else `index`. */
function countingType(band: readonly Operation[]): Integer["type"] {
  const { type } = For.view(band[0]).step;
  const total = allDefined(band.map((loop) => forTripCount(loop)))?.reduce((a, b) => a * b);
  const fits = type instanceof IntegerType && total !== undefined && total < 2n ** BigInt(type.width - 1);
  return fits && type.width > 1 && band.every((loop) => For.view(loop).step.type === type) ? type : indexType;
}

const countWithArithOps: Counter = (band) => {
  const b = Builder.before(band[0]);
  const type = countingType(band);
  const ranges = band.map((loop) => {
    const { lowerBound: start, step } = For.view(loop);
    const known = forTripCount(loop);
    const size = known === undefined ? cast(b, buildTripCount(b, loop), type) : arith.constant(b, type, known);
    restart(b, loop, size);
    return { start, step, size };
  });
  const sizes = ranges.map(({ size }) => size);
  For.update(band[0], { upperBound: sizes.reduce((lhs, rhs) => b.create(arith.MulI, { lhs, rhs }) as Integer) });
  const { body } = band[0].regions[0];
  const [old] = body.arguments;
  let rest = body.addArgument(type, old.location, 0) as Integer;
  body.eraseArguments((each) => each === old);
  const inner = Builder.before(band[1]);
  const counts: Integer[] = [];
  for (const rhs of sizes.slice(1).reverse()) {
    counts.unshift(inner.create(arith.RemUI, { lhs: rest, rhs }) as Integer);
    rest = inner.create(arith.DivUI, { lhs: rest, rhs }) as Integer;
  }
  counts.unshift(rest);
  const variables = ranges.map(({ start, step }, i) => {
    const offset = inner.create(arith.MulI, { lhs: cast(inner, counts[i], step.type), rhs: step });
    return inner.create(arith.AddI, { lhs: offset, rhs: start });
  });
  return { counts, variables };
};

export const countScfBand: Counter = (band) => {
  const isAffine = band.map((loop) => For.view(loop)).every(({ step, unsignedCmp }) => step.is(index) && !unsignedCmp);
  return (isAffine ? countWithAffineOps : countWithArithOps)(band);
};
