import { range } from "../../dialects/kit.ts";
import { repeat, repeatOver, repeatWhile } from "../loops.ts";
import type { Indices } from "../nest.ts";
import type { ScalarExpr } from "../scalar.ts";
import type { TensorExpr } from "../tensor.ts";

export interface Scan {
  readonly axis: number;
  combine(sofar: ScalarExpr, element: ScalarExpr): ScalarExpr;
  /**
   * Makes each total leave its own element out. It gives the first total of a line, from the indices of the other
   * dimensions. Without it, the first total is the first element.
   */
  exclusiveFrom?(line: Indices): ScalarExpr;
  readonly isReversed?: boolean;
}

/** The running totals of `x` along an axis. */
export function scan(x: TensorExpr, { axis, combine, exclusiveFrom, isReversed }: Scan): TensorExpr {
  const { program, shape } = x;
  const length = shape[axis];
  const lines = [program.int(length.gt(0)), ...shape.toSpliced(axis, 1)];
  return repeatOver(program, lines, [program.empty(shape, x.type)], ([, ...line], [before]): [TensorExpr] => {
    const at = (k: ScalarExpr): Indices => line.toSpliced(axis, 0, isReversed ? length.sub(1).sub(k) : k);
    const first = exclusiveFrom?.(line) ?? x.at(at(program.int(0)));
    const start: [TensorExpr, ScalarExpr] = [before.with(at(program.int(0)), first), first];
    const [after] = repeat(program, length.sub(1), start, (k, [written, sofar]): typeof start => {
      const total = combine(sofar, x.at(at(exclusiveFrom ? k : k.add(1))));
      return [written.with(at(k.add(1)), total), total];
    });
    return [after];
  })[0];
}

/** A stage makes each total cover this many times as many elements. */
const RADIX = 16;

/**
 * `scan` in stages whose elements are independent, as a GPU needs. It does more work, and `combine` must be associative.
 * A line of n elements takes log16(n) stages.
 */
export function scanInStages(x: TensorExpr, { axis, combine, exclusiveFrom, isReversed }: Scan): TensorExpr {
  const { program, shape } = x;
  const length = shape[axis];
  const hasEarlier = (i: Indices, distance: ScalarExpr): ScalarExpr =>
    isReversed ? i[axis].add(distance).lt(length) : i[axis].ge(distance);
  const earlier = (i: Indices, distance: ScalarExpr): Indices =>
    i.with(axis, isReversed ? i[axis].add(distance).min(length.sub(1)) : i[axis].sub(distance).max(0));

  /** Joins totals that each cover `covered` elements. */
  const stage = (totals: TensorExpr, covered: ScalarExpr): TensorExpr => {
    const distances = range(RADIX - 1).map((k) => covered.mul(k + 1));
    const inLine = distances.filter((distance) => distance.lt(length).known !== 0);
    return totals.map((own, i) =>
      inLine.reduce(
        (later, distance) => hasEarlier(i, distance).select(combine(totals.at(earlier(i, distance)), later), later),
        own,
      ),
    );
  };

  const one = program.int(1);
  const elements = exclusiveFrom
    ? program.compute(shape, (i) =>
        hasEarlier(i, one).select(x.at(earlier(i, one)), exclusiveFrom(i.toSpliced(axis, 1))),
      )
    : x;
  let state: [TensorExpr, ScalarExpr] = [stage(elements, one), program.int(RADIX)];
  const isUnfinished = ([, covered]: typeof state): ScalarExpr => covered.lt(length);
  const next = ([totals, covered]: typeof state): typeof state => [stage(totals, covered), covered.mul(RADIX)];
  while (isUnfinished(state).known) state = next(state);
  return (isUnfinished(state).known === 0 ? state : repeatWhile(program, state, isUnfinished, next))[0];
}
