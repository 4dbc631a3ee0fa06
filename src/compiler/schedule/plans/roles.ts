import { i1, i32 } from "../../../dialects/kit.ts";
import type { Algebra } from "../../../terms/algebra.ts";
import {
  allReductionsIn,
  dependsOn,
  isReduced,
  type Load,
  loadsIn,
  type Reduced,
  type Reduction,
  reductionsIn,
  sizesOf,
  staticSize,
  type Term,
  type Variable,
} from "../../../terms/term.ts";
import { type Nest, substituted } from "../../dispatch/nest.ts";
import type { Target } from "../../target.ts";
import { isConstant } from "../buffers.ts";
import { weightsIn } from "../layout/reads.ts";
import { combiningOf } from "./combining.ts";
import { coalesced, mergeLoops } from "./loops.ts";
import type { Contraction } from "./plan.ts";
import { canVectorize } from "./vectors.ts";

/** The one reduction of a contraction's nest. */
export const productOf = ({ value }: Nest): Reduced => reductionsIn([value])[0];

/** Its loops, and those of the sum inside each of its steps, if it has one. */
export const stepsOf = ({ loops, steps }: Reduction): Variable[] => [
  ...loops,
  ...reductionsIn(steps).flatMap(({ reduction }) => reduction.loops),
];

/** Whether a register tile can do `element`: it holds no reduction, or one plain sum of integers, as a block with its own scale does. */
function isFlatOrOneBlock(algebra: Algebra, element: Term): boolean {
  const [inner, ...others] = allReductionsIn([element]);
  if (!inner) return true;
  const { loops, guards } = inner.reduction;
  const block = combiningOf(algebra, inner.reduction)?.element;
  const isFixed = guards.length === 0 && loops.every(({ size }) => staticSize(size) !== undefined);
  return others.length === 0 && isFixed && block !== undefined && block.type === i32;
}

/** Whether some loop of `nest` moves none of `sums`, as in a layer norm. A tile would take them again at each of its steps. */
export const servesWholeRow = (sums: readonly Term[], { loops }: Nest): boolean =>
  loops.some((loop) => sums.every(({ variables }) => !variables.has(loop)));

const MIN_COLUMNS = 2;

/** Finds the roles from which loads each loop moves. Where one side is constant, the columns are that side's. */
export function asContraction(algebra: Algebra, target: Target, given: Nest): Contraction | undefined {
  const [product, ...others] = reductionsIn([given.value]);
  if (!product || others.length > 0 || given.guards.length > 0 || product.reduction.guards.length > 0) return undefined;
  // The sums are kept in scratch, which cannot hold a mask.
  if (product.type === i1) return undefined;
  if (servesWholeRow([product], given)) return undefined;
  const { reduction } = product;
  const element = combiningOf(algebra, reduction)?.element;
  if (!element || !isFlatOrOneBlock(algebra, element) || reduction.loops.some(({ size }) => size.variables.size > 0))
    return undefined;
  const loads = loadsIn([element]);
  const movedBy = (loop: Variable): Load[] => loads.filter(({ variables }) => variables.has(loop));
  const isOneSided = (loop: Variable): boolean =>
    movedBy(loop).length > 0 && loads.some((load) => !load.variables.has(loop) && dependsOn(load, reduction.loops));
  const candidates = given.loops.filter(isOneSided);
  const sameSideAs = (loop: Variable): Variable[] =>
    candidates.filter(
      (other) =>
        movedBy(other).length === movedBy(loop).length && movedBy(other).every((load) => load.variables.has(loop)),
    );
  const rowsFor = (side: readonly Variable[]): Variable[] =>
    given.loops.filter((loop) => side.flatMap(movedBy).every((load) => !load.variables.has(loop)));
  const isWide = (side: readonly Variable[]): boolean =>
    (staticSize(algebra.mul(...side.map(({ size }) => size))) ?? MIN_COLUMNS) >= MIN_COLUMNS;
  const sides = candidates.toReversed().map(sameSideAs).filter(isWide);
  const ofConstants = candidates.filter((loop) => movedBy(loop).every(({ source }) => isConstant(source)));
  const isConstantSide =
    ofConstants.length > 0 && isWide(ofConstants) && loads.some(({ source }) => !isConstant(source));
  const columns = isConstantSide ? ofConstants : sides.find((side) => rowsFor(side).length > 0);
  if (!columns?.every((loop) => canVectorize(target, element, loop))) return undefined;

  const rows = rowsFor(columns);
  const withColumns = mergeLoops(algebra, given, columns);
  const withRows = rows.length > 0 ? mergeLoops(algebra, withColumns.nest, rows) : undefined;
  return { nest: (withRows ?? withColumns).nest, columns: withColumns.loop, rows: withRows?.loop };
}

export function withReduction(algebra: Algebra, contraction: Contraction, reduction: Reduction): Contraction {
  const { nest } = contraction;
  return {
    ...contraction,
    nest: { ...nest, value: algebra.substitute(nest.value, [[productOf(nest), algebra.reduced(reduction)]]) },
  };
}

/** A kernel's innermost loop should be long enough to pay for its start. */
const MIN_INNER_STEPS = 8;

/** A window goes over this many channels at a time, so that their pages and cache lines are at hand for its next tap. */
const WINDOW_STEPS = 32;

/** Moves the longest loop of the reduction inside, unless the innermost will be long enough once the weights are packed. */
export function withLongInnerLoop(algebra: Algebra, contraction: Contraction): Contraction {
  const { reduction } = productOf(contraction.nest);
  const { loops } = reduction;
  if (reduction.steps[0].reduces) return contraction;
  const lengthOf = ({ size }: Variable): number => staticSize(size) ?? MIN_INNER_STEPS;
  const variable = loadsIn(reduction.steps).filter(({ source }) => !isConstant(source));
  const [inner] = coalesced(algebra, loops, variable).loops.slice(-1);
  if (lengthOf(inner) >= MIN_INNER_STEPS) return contraction;
  const longest = loops.reduce((a, b) => (lengthOf(b) >= lengthOf(a) ? b : a));
  const others = loops.filter((loop) => loop !== longest);
  if (lengthOf(longest) % WINDOW_STEPS !== 0 || lengthOf(longest) === WINDOW_STEPS)
    return withReduction(algebra, contraction, { ...reduction, loops: [...others, longest] });
  const { stretch, step, position } = algebra.inStretches(lengthOf(longest) / WINDOW_STEPS, WINDOW_STEPS);
  return withReduction(algebra, contraction, {
    ...reduction,
    loops: [stretch, ...others, step],
    steps: reduction.steps.map((term) => algebra.substitute(term, [[longest, position]])),
  });
}

/** Merges the loops that the other loads run straight on through. Weights do too, once they are packed in that order. */
export function withCoalescedReductions(algebra: Algebra, contraction: Contraction): Contraction {
  const merged = (term: Term): Term | undefined => {
    if (!isReduced(term)) return undefined;
    const { reduction } = term;
    const asPacked = weightsIn(reduction.steps, contraction.columns).map((weight) => {
      const loops = reduction.loops.filter((loop) => weight.variables.has(loop));
      return [weight, algebra.load(weight, [algebra.linearize(loops, sizesOf(loops))], weight.type)] as const;
    });
    const steps = reduction.steps.map((step) => algebra.substitute(step, asPacked));
    const { loops, followers } = coalesced(algebra, reduction.loops, steps, { followers: reduction.steps });
    return algebra.reduced({ ...reduction, loops, steps: followers }, term.result);
  };
  return { ...contraction, nest: substituted(algebra, contraction.nest, [], merged) };
}
