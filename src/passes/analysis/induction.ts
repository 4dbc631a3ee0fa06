import type { Operation, Value } from "../../dialects/kit.ts";
import {
  type Dimension,
  For,
  Forall,
  forallDimensions,
  hasExactBounds,
  Parallel,
  parallelDimensions,
} from "../../dialects/scf/ops.ts";

/** A bound of a loop, which has the type of its induction variable. */
export type Bound = number | Value;

/** The bounds of each induction variable of a counted loop of `scf`. Any other op has none. */
export function dimensionsOf(op: Operation | undefined): readonly Dimension<Bound>[] {
  const loop = For.match(op);
  if (loop) return [{ lower: loop.lowerBound, upper: loop.upperBound, step: loop.step }];
  const parallel = Parallel.match(op);
  if (parallel) return parallelDimensions(parallel);
  const forall = Forall.match(op);
  return forall && hasExactBounds(forall) ? forallDimensions(forall) : [];
}

export interface Induction extends Dimension<Bound> {
  readonly isUnsigned: boolean;
}

/** The bounds of `value`, if it is the induction variable of a counted loop of `scf`. */
export function inductionOf({ definingOp, block, index }: Value): Induction | undefined {
  const loop = definingOp ? undefined : block?.parentOp;
  const dimension = dimensionsOf(loop).at(index);
  return dimension && { ...dimension, isUnsigned: For.match(loop)?.unsignedCmp === true };
}
