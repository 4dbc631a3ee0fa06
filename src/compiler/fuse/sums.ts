import * as arith from "../../dialects/arith/ops.ts";
import { FloatType, f32 } from "../../dialects/kit.ts";
import type { Algebra } from "../../terms/algebra.ts";
import { checksItsTotal, isApply, type Reduction, type Term, type Variable } from "../../terms/term.ts";

/** What `step` adds to `total`, if that is all that it does. `widened` is applied to each part. */
function addend(algebra: Algebra, step: Term, total: Variable, widened: (term: Term) => Term): Term | undefined {
  if (step === total) return widened(algebra.like(total, -0));
  if (!isApply(step)) return undefined;
  const [a, b, c] = step.operands;
  const isFree = ({ variables }: Term): boolean => !variables.has(total);
  const of = (term: Term): Term | undefined => addend(algebra, term, total, widened);
  if (isApply(step, "arith.subf")) return a === total && isFree(b) ? algebra.op(arith.NegF, [widened(b)]) : undefined;
  if (isApply(step, "arith.select")) {
    const [whenTrue, whenFalse] = isFree(a) ? [b, c].map(of) : [];
    return whenTrue && whenFalse && algebra.select(a, whenTrue, whenFalse);
  }
  const [running, added] = isFree(a) ? [b, a] : [a, b];
  const earlier = step.sample.def === arith.AddF && isFree(added) ? of(running) : undefined;
  return earlier && algebra.op(arith.AddF, [earlier, widened(added)]);
}

/**
 * A sum of floats as `total + element`, which is the form that kernels add up in blocks. One of 16-bit floats, or of
 * their products, is taken in f32: rounded at each step, it would stop growing.
 */
export function plainSum(algebra: Algebra, reduction: Reduction): Term | undefined {
  const [total, ...others] = reduction.accumulators;
  const { type } = total;
  if (others.length > 0 || checksItsTotal(reduction) || !(type instanceof FloatType)) return undefined;
  const isHalf = type.width === 16;
  const extended = (term: Term): Term => algebra.op(arith.ExtF, [term], f32);
  const widened = (term: Term): Term => {
    if (!isHalf) return term;
    return isApply(term, "arith.mulf") ? algebra.op(arith.MulF, term.operands.map(extended)) : extended(term);
  };
  const element = addend(algebra, reduction.steps[0], total, widened);
  if (!element) return undefined;
  const accumulator = isHalf ? algebra.accumulator(f32) : total;
  const sum = algebra.reduced({
    ...reduction,
    accumulators: [accumulator],
    inits: isHalf ? reduction.inits.map(extended) : reduction.inits,
    steps: [algebra.op(arith.AddF, [accumulator, element])],
  });
  return isHalf ? algebra.op(arith.TruncF, [sum], type) : sum;
}
