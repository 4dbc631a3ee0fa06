import { FloatType, product, range } from "../../../dialects/kit.ts";
import type { CombiningKind } from "../../../dialects/vector/ops.ts";
import type { Algebra } from "../../../terms/algebra.ts";
import { allReductionsIn, dependsOn, type Reduced, staticSize, type Term, type Variable } from "../../../terms/term.ts";
import type { Target } from "../../target.ts";
import { GENERAL_BLOCKING, reduceInBlocks } from "./blocked-sums.ts";
import { combiningOf } from "./combining.ts";
import { canVectorize, gatherCount } from "./vectors.ts";

/** Independent accumulators hide the latency of the combining op. */
const ACCUMULATORS = 4;

/** These may take an element twice, so a last vector can reach back. */
const IDEMPOTENT: readonly CombiningKind[] = ["maximumf", "minimumf", "maxsi", "minsi", "maxui", "minui", "and", "or"];

/** A lone sum of floats this short takes about a microsecond, so it keeps the program's order, and so its rounding. */
const MAX_ORDERED_STEPS = 1024;

export function keepsOrder({ type, variables, reduction }: Reduced): boolean {
  const steps = product(reduction.loops.map(({ size }) => staticSize(size) ?? Number.POSITIVE_INFINITY));
  return type instanceof FloatType && variables.size === 0 && steps <= MAX_ORDERED_STEPS;
}

/** The best of a reduction's own loops to take vectors along, if any will do. */
export function vectorLoopOf(algebra: Algebra, target: Target, term: Reduced): Variable | undefined {
  const { reduction } = term;
  const element =
    keepsOrder(term) || reduction.guards.length > 0 ? undefined : combiningOf(algebra, reduction)?.element;
  if (!element || allReductionsIn([element]).some((inner) => dependsOn(inner, reduction.loops))) return undefined;
  const isFit = (loop: Variable): boolean =>
    (staticSize(loop.size) ?? target.lanes) >= target.lanes &&
    element.variables.has(loop) &&
    canVectorize(target, element, loop);
  const gathers = (loop: Variable): number => gatherCount(algebra, target, [element], loop);
  return reduction.loops
    .filter(isFit)
    .reverse()
    .sort((a, b) => gathers(a) - gathers(b))[0];
}

/** `term` with its products fused into its sum, and in blocks if it is a long one. */
export function inOrderOrBlocks(algebra: Algebra, term: Reduced): Term {
  const { loops, inits, guards } = term.reduction;
  const combining = combiningOf(algebra, term.reduction);
  if (!combining) return term;
  const blocking = keepsOrder(term) ? undefined : GENERAL_BLOCKING;
  return reduceInBlocks(algebra, combining, { loops, elements: [combining.element], inits, guards }, blocking)[0];
}

/** `term` as three reductions along `along`: in several vectors, in one, and the last few elements alone. */
export function vectorizeReduction(algebra: Algebra, { lanes }: Target, term: Reduced, along: Variable): Term {
  const combining = combiningOf(algebra, term.reduction);
  if (!combining) return term;
  const { kind, element, identity, combine } = combining;
  const lane = algebra.lane(lanes);
  const others = term.reduction.loops.filter((loop) => loop !== along);
  let start = algebra.integer(0);
  /** Takes as many steps of `width` as fit, and at most `limit`, with an accumulator at each of `offsets`. */
  const stretch = (width: number, offsets: readonly Term[], inits: readonly Term[], limit?: number): Term[] => {
    const end = algebra.mul(algebra.div(along.size, width), width);
    const step = algebra.loop(algebra.div(algebra.sub(end, start), width));
    const elements = offsets.map((offset) =>
      algebra.substitute(element, [[along, algebra.add(start, algebra.mul(step, width), offset)]]),
    );
    const limits = limit === undefined ? undefined : new Map([[step, limit]]);
    start = end;
    return reduceInBlocks(algebra, combining, { loops: [...others, step], elements, inits, limits }, GENERAL_BLOCKING);
  };
  const offsets = range(ACCUMULATORS).map((i) => algebra.add(lane, i * lanes));
  const wide = stretch(
    lanes * ACCUMULATORS,
    offsets,
    offsets.map(() => identity),
  ).reduce(combine);
  const [vectors] = stretch(lanes, [lane], [wide], ACCUMULATORS - 1);
  const total = (partial: Term): Term => combine(term.reduction.inits[0], algebra.across(kind, lane, partial));
  const size = staticSize(along.size) ?? 0;
  if (others.length > 0 || size % lanes === 0 || !IDEMPOTENT.includes(kind))
    return stretch(1, [algebra.integer(0)], [total(vectors)], lanes - 1)[0];
  return total(combine(vectors, algebra.substitute(element, [[along, algebra.add(lane, size - lanes)]])));
}
