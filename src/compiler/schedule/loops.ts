import { allDefined, forEachIndex, product } from "../../dialects/kit.ts";
import type { Algebra, Index } from "../../terms/algebra.ts";
import { polynomialOf } from "../../terms/polynomial.ts";
import { Substitution } from "../../terms/substitution.ts";
import {
  type Apply,
  everywhere,
  findTerms,
  isQuotient,
  isReduced,
  type Reduced,
  type Reduction,
  staticSize,
  type Term,
  type Variable,
} from "../../terms/term.ts";
import { type Nest, substituted, termsOf } from "./nest.ts";

const quotientsIn = (terms: readonly Term[]): Apply[] => findTerms(terms, isQuotient, everywhere);

/** A loop over `count` stretches, a loop over the `length` steps of one, and the position that the two stand for. */
export function inStretches(
  algebra: Algebra,
  count: Index,
  length: Index,
): { stretch: Variable; step: Variable; position: Term } {
  const [stretch, step] = [algebra.loop(count), algebra.loop(length)];
  return { stretch, step, position: algebra.add(algebra.mul(stretch, length), step) };
}

/** A loop among `loops` that `terms` divide by a factor of its size, and the two loops that make the division needless. */
function findSplit(
  algebra: Algebra,
  terms: readonly Term[],
  loops: readonly Variable[],
): { loops: Variable[]; replacement: [Term, Term] } | undefined {
  for (const {
    operands: [dividend, divisor],
  } of quotientsIn(terms)) {
    const at = dividend.kind === "variable" ? loops.indexOf(dividend) : -1;
    const isSize = divisor.variables.size === 0 && algebra.facts.isNonNegative(divisor);
    const count = at >= 0 && isSize && polynomialOf(loops[at].size).exactQuotient(polynomialOf(divisor));
    if (!count) continue;
    const { stretch, step, position } = inStretches(algebra, algebra.sum(count), divisor);
    return { loops: loops.toSpliced(at, 1, stretch, step), replacement: [dividend, position] };
  }
  return undefined;
}

function splitReduction(algebra: Algebra, term: Reduced): Term {
  const { reduction, result } = term;
  const split = findSplit(algebra, reduction.steps, reduction.loops);
  if (!split) return term;
  const substitution = new Substitution(algebra, [split.replacement]);
  const next = algebra.reduced(
    {
      ...reduction,
      loops: split.loops,
      steps: reduction.steps.map(substitution.of),
      guards: substitution.ofGuards(reduction.guards),
    },
    result,
  );
  return isReduced(next) ? splitReduction(algebra, next) : next;
}

/** Splits the loops that a reshape had merged, so that addresses are linear in the loops again. */
export function splitLoops(algebra: Algebra, given: Nest): Nest {
  let nest = given;
  for (
    let split = findSplit(algebra, termsOf(nest), nest.loops);
    split;
    split = findSplit(algebra, termsOf(nest), nest.loops)
  )
    nest = { ...substituted(algebra, nest, [split.replacement]), loops: split.loops };
  return substituted(algebra, nest, [], (term) => (isReduced(term) ? splitReduction(algebra, term) : undefined));
}

/** `nest` with `merged` as one loop, which takes the place of the last of them. */
export function mergeLoops(algebra: Algebra, nest: Nest, merged: readonly Variable[]): { nest: Nest; loop: Variable } {
  if (merged.length === 1) return { nest, loop: merged[0] };
  const { loop, replacements } = algebra.flatten(merged);
  const loops = nest.loops.flatMap((each) => (each === merged.at(-1) ? loop : merged.includes(each) ? [] : each));
  return { nest: { ...substituted(algebra, nest, replacements), loops }, loop };
}

/** Merges neighbouring loops, other than `kept`, wherever every address in `terms` runs straight on from one to the other. */
export function coalesced(
  algebra: Algebra,
  loops: readonly Variable[],
  terms: readonly Term[],
  kept?: Variable,
): { loops: readonly Variable[]; terms: readonly Term[] } {
  let result = { loops, terms };
  for (let inner = loops.length - 1; inner > 0; inner--) {
    const pair = result.loops.slice(inner - 1, inner + 1);
    if (kept && pair.includes(kept)) continue;
    const { loop, replacements } = algebra.flatten(pair);
    const merged = result.terms.map(new Substitution(algebra, replacements).of);
    if (!quotientsIn(merged).some(({ variables }) => variables.has(loop)))
      result = { loops: result.loops.toSpliced(inner - 1, 2, loop), terms: merged };
  }
  return result;
}

export function coalesceLoops(algebra: Algebra, nest: Nest, kept?: Variable): Nest {
  const {
    loops,
    terms: [address, ...rest],
  } = coalesced(algebra, nest.loops, termsOf(nest), kept);
  const guards = nest.guards.map((guard, i) => ({ ...guard, condition: rest[i] }));
  return { ...nest, loops, address, guards, value: rest[guards.length] };
}

export function coalescedReduction(algebra: Algebra, reduction: Reduction): Reduction {
  const { loops, terms: steps } = coalesced(algebra, reduction.loops, reduction.steps);
  return { ...reduction, loops, steps };
}

/** A reduction over several loops has one tail for them all, if they run straight on. */
export function coalesceReductions(algebra: Algebra, nest: Nest): Nest {
  return substituted(algebra, nest, [], (term) => {
    if (!isReduced(term) || term.reduction.guards.length > 0 || term.reduction.steps.length > 1) return undefined;
    return algebra.reduced(coalescedReduction(algebra, term.reduction));
  });
}

/** A window this small is unrolled, which also lifts its weights out of the loops around it. */
const MAX_UNROLLED_STEPS = 27;

export function unrollSmallReductions(algebra: Algebra, nest: Nest): Nest {
  return substituted(algebra, nest, [], (term) => {
    if (!isReduced(term)) return undefined;
    const { loops, accumulators, inits, steps, guards } = term.reduction;
    const shape = allDefined(loops.map(({ size }) => staticSize(size)));
    if (
      !shape ||
      product(shape) > MAX_UNROLLED_STEPS ||
      guards.length > 0 ||
      steps.some(({ depth }) => depth > MAX_UNROLLED_STEPS) ||
      findTerms(steps, isReduced).length > 0
    )
      return undefined;
    let values = inits;
    forEachIndex(shape, (at) => {
      const step = new Substitution(algebra, [
        ...loops.map((loop, i) => [loop, algebra.integer(at[i])] as const),
        ...accumulators.map((each, i) => [each, values[i]] as const),
      ]);
      values = steps.map(step.of);
    });
    return values[term.result];
  });
}

/** Whether `address` steps by one element from each lane to the next. */
export function isContiguous(algebra: Algebra, address: Term, lane: Variable): boolean {
  return !algebra.sub(address, lane).variables.has(lane);
}

/** Whether `address` would be contiguous in vectors taken along `loop`. */
export function isContiguousAlong(algebra: Algebra, address: Term, loop: Variable, lanes: number): boolean {
  const lane = algebra.lane(lanes);
  const position = algebra.add(algebra.mul(algebra.loop(algebra.div(loop.size, lanes)), lanes), lane);
  return isContiguous(algebra, algebra.substitute(address, [[loop, position]]), lane);
}
