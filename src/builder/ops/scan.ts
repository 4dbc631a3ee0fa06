import { repeat, repeatOver } from "../loops.ts";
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
