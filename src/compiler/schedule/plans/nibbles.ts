import * as arith from "../../../dialects/arith/ops.ts";
import { i32 } from "../../../dialects/kit.ts";
import * as tessera from "../../../dialects/tessera/ops.ts";
import type { Algebra } from "../../../terms/algebra.ts";
import { Substitution } from "../../../terms/substitution.ts";
import { type Apply, isApply, isReduced, staticSize, type Term, type Variable } from "../../../terms/term.ts";

// Where a machine multiplies bytes only two at a time, into 16 bits, several such sums are added up before they are widened.

/** A half holds this many sums of two nibbles times bytes. */
const MAX_PAIRS = 8;
const ONE_IN_EACH_HALF = 0x10001;

const addendsOf = (term: Term): Term[] => (isApply(term, "arith.addi") ? term.operands.flatMap(addendsOf) : [term]);
const isDot = (term: Term): term is Apply => isApply(term) && term.sample.def === tessera.DotNibbles;

/** `sums`, with their reductions of `tessera.dot_nibbles` in halves. Those that shared a loop still do. */
export function summedInHalves(algebra: Algebra, sums: readonly Term[]): Term[] {
  const splits = new Map<Variable, ReturnType<Algebra["inStretches"]>>();
  const inHalves = (term: Term): Term | undefined => {
    if (!isReduced(term) || term.reduction.loops.length !== 1) return undefined;
    const {
      loops: [loop],
      accumulators: [total],
      inits: [init],
      steps: [step],
    } = term.reduction;
    const dots = addendsOf(step).filter((each) => each !== total);
    const trips = staticSize(loop.size) ?? Number.NaN;
    const length = Math.min(trips, Math.floor(MAX_PAIRS / dots.length));
    if (!dots.every(isDot) || trips % length !== 0) return undefined;
    const split = splits.get(loop) ?? algebra.inStretches(trips / length, length);
    splits.set(loop, split);
    const position = trips === length ? split.step : split.position;
    const pairs = dots.map((dot) =>
      algebra.substitute(algebra.op(tessera.DotNibblePairs, dot.operands), [[loop, position]]),
    );
    const add = (a: Term, b: Term): Term => algebra.op(tessera.AddPairs, [a, b]);
    const halves = algebra.accumulator(i32);
    const stretch = algebra.reduced({
      loops: [split.step],
      accumulators: [halves],
      inits: [algebra.number(i32, 0)],
      steps: [add(halves, pairs.reduce(add))],
      guards: [],
    });
    const widened = algebra.op(tessera.DotPairs, [stretch, algebra.number(i32, ONE_IN_EACH_HALF)]);
    return trips === length
      ? algebra.op(arith.AddI, [init, widened])
      : algebra.reduced({
          ...term.reduction,
          loops: [split.stretch],
          steps: [algebra.op(arith.AddI, [total, widened])],
        });
  };
  return sums.map(new Substitution(algebra, [], inHalves).of);
}
