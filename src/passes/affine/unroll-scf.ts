import { computesSymbol } from "../../dialects/affine/subscripts.ts";
import * as arith from "../../dialects/arith/ops.ts";
import { Builder, constantInt, IntegerType, type Operation, type Rewriter, type Value } from "../../dialects/kit.ts";
import { forTripCount } from "../../dialects/scf/loop-ops.ts";
import { For } from "../../dialects/scf/ops.ts";
import { inlineBody } from "../../dialects/shared/region-edits.ts";
import { bodyOf } from "./loops.ts";
import { appendCopy, refuseHugeUnrolling, repeatBody } from "./unroll.ts";

export type Integer = ReturnType<typeof For.view>["step"];

const widthOf = ({ type }: Value): number => (type instanceof IntegerType ? type.width : 64);

function promoteIfSingle(loop: Operation): void {
  const { region, lowerBound, initArgs } = For.view(loop);
  if (forTripCount(loop) === 1n)
    loop.replaceWith(inlineBody(region.body, Builder.before(loop), [lowerBound, ...initArgs]));
}

/** The trip count of an `scf.for`, as an unsigned number of the type of its bounds. No step of it overflows. */
export function buildTripCount(b: Builder, loop: Operation): Integer {
  const { lowerBound, upperBound, step, unsignedCmp } = For.view(loop);
  const end = b.create(unsignedCmp ? arith.MaxUI : arith.MaxSI, { lhs: upperBound, rhs: lowerBound });
  const span = b.create(arith.SubI, { lhs: end, rhs: lowerBound });
  if (constantInt(step) === 1n) return span as Integer;
  // A loop that never runs may have a step of zero.
  const divisor = b.create(arith.MaxUI, { lhs: step, rhs: arith.constant(b, step.type, 1) });
  return b.create(arith.CeilDivUI, { lhs: span, rhs: divisor }) as Integer;
}

/** Where the iterations beyond a multiple of `factor` start. Nothing if there are none. */
function buildSplit(b: Builder, loop: Operation, factor: bigint): Integer | undefined {
  const { lowerBound, upperBound, step } = For.view(loop);
  const known = forTripCount(loop);
  const start = constantInt(lowerBound);
  const stride = constantInt(step);
  if (known !== undefined && known % factor === 0n) return undefined;
  if (known !== undefined && start !== undefined && stride !== undefined)
    return arith.constant(b, step.type, BigInt.asIntN(widthOf(step), start + (known - (known % factor)) * stride));
  const trips = buildTripCount(b, loop);
  const left = b.create(arith.RemUI, { lhs: trips, rhs: arith.constant(b, step.type, factor) });
  const grouped = b.create(arith.SubI, { lhs: trips, rhs: left });
  const split = b.create(arith.AddI, { lhs: lowerBound, rhs: b.create(arith.MulI, { lhs: grouped, rhs: step }) });
  if (stride === 1n) return split as Integer;
  // With none left, the split is a step past the last iteration, which may wrap.
  const isEven = b.create(arith.CmpI, { predicate: "eq", lhs: left, rhs: arith.constant(b, step.type, 0) });
  return b.create(arith.Select, { condition: isEven, true_value: upperBound, false_value: split }) as Integer;
}

/** Unrolls an `scf.for`, and leaves the iterations that remain to a second loop. Gives whether it could. */
export function unrollScfLoop(rewriter: Rewriter, loop: Operation, factor: bigint): boolean {
  const { step } = For.view(loop);
  const stride = constantInt(step);
  if (loop.resultCount === 0 && bodyOf(loop).length === 0) return true;
  if (computesSymbol(loop)) return false;
  if (factor > 1n && (forTripCount(loop) ?? factor) < factor) {
    const trips = forTripCount(loop);
    return !trips || unrollScfLoop(rewriter, loop, trips);
  }
  const isSingle = forTripCount(loop) === factor;
  const fits = (stride ?? 1n) > 0n && (stride ?? 1n) * factor < 2n ** BigInt(widthOf(step) - 1);
  if (!fits && !isSingle) return false;
  refuseHugeUnrolling(loop, factor);
  rewriter.apply("scf-unroll", loop, (b) => {
    const times = (at: Builder, count: bigint): Integer =>
      at.create(arith.MulI, { lhs: step, rhs: arith.constant(at, step.type, count) }) as Integer;
    const split = factor > 1n ? buildSplit(b, loop, factor) : undefined;
    if (split) {
      const remainder = appendCopy(loop);
      For.update(remainder, { lowerBound: split });
      For.update(loop, { upperBound: split });
      promoteIfSingle(remainder);
    }
    const { region, lowerBound, initArgs } = For.view(loop);
    const variable = region.body.arguments[0] as Value as Integer;
    repeatBody(loop, factor, (inner, copy) => inner.create(arith.AddI, { lhs: variable, rhs: times(inner, copy) }));
    if (forTripCount(loop) === factor) loop.replaceWith(inlineBody(region.body, b, [lowerBound, ...initArgs]));
    else if (factor > 1n)
      For.update(loop, {
        step: stride === undefined ? times(b, factor) : arith.constant(b, step.type, stride * factor),
      });
  });
  return true;
}
