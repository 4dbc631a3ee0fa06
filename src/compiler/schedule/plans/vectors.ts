import type { Algebra } from "../../../terms/algebra.ts";
import { polynomialOf } from "../../../terms/polynomial.ts";
import {
  type Apply,
  allReductionsIn,
  findTerms,
  isApply,
  isReduced,
  type Load,
  loadsIn,
  staticSize,
  type Term,
  type Variable,
} from "../../../terms/term.ts";
import type { Target } from "../../target.ts";

// What can be done in vectors, and at what cost.

export function hasAccumulator({ variables }: Term): boolean {
  for (const { role } of variables) if (role === "accumulator") return true;
  return false;
}

export function hasVectorForm(target: Target, term: Apply): boolean {
  const isOfVectors = ({ type }: Term): boolean => target.hasVectorsOf(type);
  return isOfVectors(term) && term.operands.every(isOfVectors) && target.vectorizes(term.sample);
}

/**
 * Whether `root` can be computed for several values of `loop` at once. What the machine has no instruction for is done
 * lane by lane, unless that would mean taking a reduction apart.
 */
export function canVectorize(target: Target, root: Term, loop: Variable): boolean {
  if (!target.hasVectorsOf(root.type)) return false;
  const varies = (term: Term): boolean => term.variables.has(loop) || hasAccumulator(term);
  const isAroundReduction = (term: Term): boolean =>
    hasAccumulator(term) || (term.reduces && allReductionsIn([term]).some(varies));
  const isWhole = (term: Term): boolean =>
    isReduced(term) || term.kind === "variable" || (isApply(term) && hasVectorForm(target, term));
  const isStuck = (term: Term): term is Term => {
    if (!varies(term)) return false;
    if (!isReduced(term)) return !isWhole(term) && isAroundReduction(term);
    const { loops, inits, guards } = term.reduction;
    return (
      loops.some(({ size }) => varies(size)) ||
      guards.length > 0 ||
      !inits.every(({ type }) => target.hasVectorsOf(type))
    );
  };
  const mayBeStuck = (term: Term): boolean => (term.reduces || hasAccumulator(term)) && varies(term) && isWhole(term);
  return findTerms([root], isStuck, mayBeStuck).length === 0;
}

/** Whether `address` steps by one element from each value of `loop` to the next. */
export function isContiguous(address: Term, loop: Variable): boolean {
  const moved = polynomialOf(address).monomials.filter(({ atoms }) =>
    atoms.some(({ variables }) => variables.has(loop)),
  );
  return moved.length === 1 && moved[0].coefficient === 1n && moved[0].atoms.length === 1 && moved[0].atoms[0] === loop;
}

/** Whether `address` steps by the same amount from each value of `loop` to the next. */
export function isStrided(address: Term, loop: Variable): boolean {
  return polynomialOf(address).monomials.every(({ atoms }) => {
    const moved = atoms.filter(({ variables }) => variables.has(loop));
    return moved.length === 0 || (moved.length === 1 && moved[0] === loop);
  });
}

/** How many elements `load` moves in `count` steps of `loop`, if that is known. */
export function distanceOver(algebra: Algebra, { indices }: Load, loop: Variable, count: number): number | undefined {
  const [here, there] = [0, count].map((at) => algebra.substitute(indices[0], [[loop, algebra.integer(at)]]));
  return staticSize(algebra.sub(there, here));
}

/** Whether `address` would be contiguous in vectors taken along `loop`. A division in it may not change inside one. */
export function isContiguousAlong(algebra: Algebra, address: Term, loop: Variable, lanes: number): boolean {
  if (!address.divides || !address.variables.has(loop)) return isContiguous(address, loop);
  const lane = algebra.lane(lanes);
  const position = algebra.add(algebra.mul(algebra.loop(algebra.div(loop.size, lanes)), lanes), lane);
  return isContiguous(algebra.substitute(address, [[loop, position]]), lane);
}

/** How many loads in `terms` would have to gather their lanes, in vectors along `loop`. */
export function gatherCount(algebra: Algebra, target: Target, terms: readonly Term[], loop: Variable): number {
  const loads = loadsIn(terms).filter(({ variables }) => variables.has(loop));
  return loads.filter(({ indices }) => !isContiguousAlong(algebra, indices[0], loop, target.lanes)).length;
}
