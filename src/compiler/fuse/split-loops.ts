import type { Algebra } from "../../terms/algebra.ts";
import { polynomialOf } from "../../terms/polynomial.ts";
import { Substitution } from "../../terms/substitution.ts";
import { isReduced, quotientsIn, type Reduced, type Term, type Variable } from "../../terms/term.ts";
import { type Store, substituted, termsOf } from "../dispatch/nest.ts";

/** A loop among `loops` that `terms` divide by a factor of its size, and the two loops that make the division needless. */
function findSplit(
  algebra: Algebra,
  terms: readonly Term[],
  loops: readonly Variable[],
): { loops: Variable[]; replacement: [Term, Term] } | undefined {
  for (const { operands } of quotientsIn(terms)) {
    const [dividend, divisor] = operands;
    const at = dividend.kind === "variable" ? loops.indexOf(dividend) : -1;
    const isSize = at >= 0 && divisor.variables.size === 0 && algebra.facts.isNonNegative(divisor);
    const size = isSize && polynomialOf(loops[at].size);
    const count = size && algebra.facts.isExact(size) && size.exactQuotient(polynomialOf(divisor));
    if (!count) continue;
    const { stretch, step, position } = algebra.inStretches(algebra.sum(count), divisor);
    return { loops: loops.toSpliced(at, 1, stretch, step), replacement: [dividend, position] };
  }
  return undefined;
}

export function splitReduction(algebra: Algebra, term: Reduced): Term {
  const { reduction, result } = term;
  const split = findSplit(algebra, reduction.steps, reduction.loops);
  if (!split) return term;
  const substitution = new Substitution(algebra, [split.replacement]);
  const steps = reduction.steps.map(substitution.of);
  const guards = substitution.ofGuards(reduction.guards);
  const next = algebra.reduced({ ...reduction, loops: split.loops, steps, guards }, result);
  return isReduced(next) ? splitReduction(algebra, next) : next;
}

/** Splits the loops that a reshape had merged, so that addresses are linear in the loops again. */
export function splitLoops<N extends Store & { readonly loops: readonly Variable[] }>(algebra: Algebra, nest: N): N {
  const split = findSplit(algebra, termsOf(nest), nest.loops);
  if (split) return splitLoops(algebra, { ...substituted(algebra, nest, [split.replacement]), loops: split.loops });
  if (!nest.value.reduces || !nest.value.divides) return nest;
  return substituted(algebra, nest, [], (term) => (isReduced(term) ? splitReduction(algebra, term) : undefined));
}
