import { FloatType, product, range } from "../../dialects/kit.ts";
import type { Algebra } from "../../terms/algebra.ts";
import {
  dependsOn,
  everywhere,
  findTerms,
  isLoad,
  isReduced,
  type Reduced,
  staticSize,
  type Term,
  type Variable,
} from "../../terms/term.ts";
import type { Target } from "../target.ts";
import { combiningOf } from "./combining.ts";
import { isContiguousAlong } from "./loops.ts";
import { canVectorize } from "./vector-emitter.ts";

/** Independent accumulators hide the latency of the combining op. */
const ACCUMULATORS = 4;
/** A long sum is added up in blocks of this many steps, so that its terms are not rounded to the size of the total. */
const [BLOCK_STEPS, MIN_BLOCKS] = [64, 4];

/** How many loads in `terms` would have to gather their lanes, in vectors along `loop`. */
export function gatherCount(algebra: Algebra, target: Target, terms: readonly Term[], loop: Variable): number {
  const loads = findTerms(terms, isLoad).filter(({ variables }) => variables.has(loop));
  return loads.filter(({ indices }) => !isContiguousAlong(algebra, indices[0], loop, target.lanes)).length;
}

/** A lone sum of floats this short takes about a microsecond, so it keeps the program's order, and so its rounding. */
const MAX_ORDERED_STEPS = 1024;

function keepsOrder({ type, variables, reduction }: Reduced): boolean {
  const steps = product(reduction.loops.map(({ size }) => staticSize(size) ?? Number.POSITIVE_INFINITY));
  return type instanceof FloatType && variables.size === 0 && steps <= MAX_ORDERED_STEPS;
}

/** The best of a reduction's own loops to take vectors along, if any will do. */
export function vectorLoopOf(algebra: Algebra, target: Target, term: Reduced): Variable | undefined {
  const { reduction } = term;
  const element = keepsOrder(term) ? undefined : combiningOf(algebra, reduction)?.element;
  if (!element || findTerms([element], isReduced, everywhere).some((inner) => dependsOn(inner, reduction.loops)))
    return undefined;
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

/** `term` as three reductions along `along`: in several vectors, in one, and the last few elements alone. */
export function vectorizeReduction(algebra: Algebra, target: Target, term: Reduced, along: Variable): Term {
  const { lanes } = target;
  const combining = combiningOf(algebra, term.reduction);
  if (!combining) return term;
  const { kind, element, identity, combine } = combining;
  const lane = algebra.lane(lanes);
  const others = term.reduction.loops.filter((loop) => loop !== along);
  const stretch = (
    start: Term,
    count: Term,
    offsets: readonly Term[],
    width: number,
    inits: readonly Term[],
  ): Term[] => {
    const step = algebra.loop(count);
    const accumulators = inits.map(({ type }) => algebra.accumulator(type));
    const steps = offsets.map((offset, i) =>
      combine(
        accumulators[i],
        algebra.substitute(element, [[along, algebra.add(start, algebra.mul(step, width), offset)]]),
      ),
    );
    return inits.map((_, i) =>
      algebra.reduced({
        loops: [...others, step],
        accumulators: [accumulators[i]],
        inits: [inits[i]],
        steps: [steps[i]],
        guards: [],
      }),
    );
  };
  const [size, wide] = [along.size, lanes * ACCUMULATORS];
  const [afterWide, afterVectors] = [wide, lanes].map((width) => algebra.mul(algebra.div(size, width), width));
  const offsets = range(ACCUMULATORS).map((i) => algebra.add(lane, i * lanes));
  const identities = offsets.map(() => identity);
  const blockSize = BLOCK_STEPS * wide;
  const blocks = Math.floor((staticSize(size) ?? 0) / blockSize);
  const isBlocked = kind === "add" && others.length === 0 && blocks >= MIN_BLOCKS;
  const inBlocks = (): Term[] => {
    const block = algebra.loop(algebra.integer(blocks));
    return stretch(algebra.mul(block, blockSize), algebra.integer(BLOCK_STEPS), offsets, wide, identities).map(
      (sum) => {
        const total = algebra.accumulator(sum.type);
        const steps = [combine(total, sum)];
        return algebra.reduced({ loops: [block], accumulators: [total], inits: [identity], steps, guards: [] });
      },
    );
  };
  const afterBlocks = algebra.integer(isBlocked ? blocks * blockSize : 0);
  const wideSteps = algebra.div(algebra.sub(size, afterBlocks), wide);
  const partial = stretch(afterBlocks, wideSteps, offsets, wide, isBlocked ? inBlocks() : identities).reduce(combine);
  const [vectors] = stretch(afterWide, algebra.div(algebra.sub(afterVectors, afterWide), lanes), [lane], lanes, [
    partial,
  ]);
  const start = combine(term.reduction.inits[0], algebra.across(kind, lane, vectors));
  return stretch(afterVectors, algebra.sub(size, afterVectors), [algebra.integer(0)], 1, [start])[0];
}
