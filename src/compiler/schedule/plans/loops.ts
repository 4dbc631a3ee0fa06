import { allDefined, forEachIndex, product } from "../../../dialects/kit.ts";
import { SIZE_LIMIT } from "../../../runtime/size-limits.ts";
import type { Algebra } from "../../../terms/algebra.ts";
import { Substitution } from "../../../terms/substitution.ts";
import {
  allLoadsIn,
  dependsOn,
  findTerms,
  isReduced,
  type Load,
  quotientsIn,
  type Reduced,
  type Reduction,
  sizesOf,
  staticSize,
  type Term,
  type Variable,
} from "../../../terms/term.ts";
import { type Nest, substituted, termsOf } from "../../dispatch/nest.ts";

/** `nest` with `merged` as one loop, which takes the place of the last of them. */
export function mergeLoops(algebra: Algebra, nest: Nest, merged: readonly Variable[]): { nest: Nest; loop: Variable } {
  if (merged.length === 1) return { nest, loop: merged[0] };
  const { loop, replacements } = algebra.flatten(merged);
  const loops = nest.loops.flatMap((each) => (each === merged.at(-1) ? loop : merged.includes(each) ? [] : each));
  return { nest: { ...substituted(algebra, nest, replacements), loops }, loop };
}

/** Whether each of `pair` moves every position in `terms` or neither does, and a kernel can count their product. */
function mayRunOn(algebra: Algebra, terms: readonly Term[], pair: readonly Variable[]): boolean {
  const isPosition = (term: Term): term is Term => !term.isData && dependsOn(term, pair);
  const positions = findTerms(terms, isPosition, (term) => term.isData && dependsOn(term, pair));
  // What is in memory has few enough elements.
  const isCountable =
    allLoadsIn(terms).some((load) => dependsOn(load, pair)) || algebra.facts.limitOfProduct(sizesOf(pair)) < SIZE_LIMIT;
  return isCountable && positions.every(({ variables }) => pair.every((loop) => variables.has(loop)));
}

/**
 * Merges neighbouring loops, other than `kept`, wherever every address in `terms` runs straight on from one to the
 * other. `followers` have no say in that, and are rewritten too.
 */
export function coalesced(
  algebra: Algebra,
  loops: readonly Variable[],
  terms: readonly Term[],
  { kept, followers = [] }: { kept?: Variable; followers?: readonly Term[] } = {},
): { loops: readonly Variable[]; terms: readonly Term[]; followers: readonly Term[] } {
  let result = { loops, terms, followers };
  for (let inner = loops.length - 1; inner > 0; inner--) {
    const pair = result.loops.slice(inner - 1, inner + 1);
    if (kept && pair.includes(kept)) continue;
    if (!mayRunOn(algebra, result.terms, pair)) continue;
    const { loop, replacements } = algebra.flatten(pair);
    const inMerged = new Substitution(algebra, replacements).of;
    const merged = result.terms.map(inMerged);
    if (!quotientsIn(merged).some(({ variables }) => variables.has(loop)))
      result = {
        loops: result.loops.toSpliced(inner - 1, 2, loop),
        terms: merged,
        followers: result.followers.map(inMerged),
      };
  }
  return result;
}

export function coalesceLoops(algebra: Algebra, nest: Nest, kept?: Variable): Nest {
  // As a load, the address shows that the elements are in memory.
  const stored = algebra.load(nest.buffer, [nest.address], nest.value.type);
  const { loops, terms } = coalesced(algebra, nest.loops, termsOf(nest).with(0, stored), { kept });
  const [{ indices }, ...rest] = terms as [Load, ...Term[]];
  const guards = nest.guards.map((guard, i) => ({ ...guard, condition: rest[i] }));
  return { ...nest, loops, address: indices[0], guards, value: rest[guards.length] };
}

function coalescedReduction(algebra: Algebra, reduction: Reduction): Reduction {
  const { loops, terms: steps } = coalesced(algebra, reduction.loops, reduction.steps);
  return { ...reduction, loops, steps };
}

/** A window this small is unrolled, which also lifts its weights out of the loops around it. */
const MAX_UNROLLED_STEPS = 27;

function unrolled(algebra: Algebra, { reduction, result }: Reduced): Term | undefined {
  const { loops, accumulators, inits, steps } = reduction;
  const shape = allDefined(loops.map(({ size }) => staticSize(size)));
  if (
    !shape ||
    product(shape) > MAX_UNROLLED_STEPS ||
    steps.some(({ depth, reduces }) => depth > MAX_UNROLLED_STEPS || reduces)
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
  return values[result];
}

/** Unrolls small reductions. A larger one over several loops has one tail for them all, if they run straight on. */
export function simplifyReductions(algebra: Algebra, nest: Nest): Nest {
  if (!nest.value.reduces) return nest;
  return substituted(algebra, nest, [], (term) => {
    if (!isReduced(term) || term.reduction.guards.length > 0) return undefined;
    const { reduction } = term;
    return (
      unrolled(algebra, term) ??
      (reduction.steps.length > 1 ? undefined : algebra.reduced(coalescedReduction(algebra, reduction)))
    );
  });
}
