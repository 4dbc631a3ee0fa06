import * as arith from "../../dialects/arith/ops.ts";
import { INT64 } from "../element-types.ts";
import { repeat, repeatOver, repeatWhile } from "../loops.ts";
import type { Indices } from "../nest.ts";
import type { Operand, ScalarExpr } from "../scalar.ts";
import type { TensorExpr, TensorProgram } from "../tensor.ts";
import { narrow } from "../views.ts";
import { takeAlong } from "./gather.ts";

/** Whether one element of each key must come strictly before another. Elements that tie keep their order. */
export type Precedes = (first: readonly ScalarExpr[], second: readonly ScalarExpr[]) => ScalarExpr;

/** NaN counts as the largest number. */
export const ascending: Precedes = ([a], [b]) => (a.isFloat ? a.lt(b).or(a.eq(a).and(b.ne(b))) : a.lt(b));
export const descending: Precedes = (first, second) => ascending(second, first);

/** One line of the keys along an axis. */
class Line {
  constructor(
    private readonly keys: readonly TensorExpr[],
    private readonly axis: number,
    private readonly others: Indices,
    private readonly order: Precedes,
  ) {}

  at(position: Operand): Indices {
    return this.others.toSpliced(this.axis, 0, this.keys[0].program.int(position));
  }

  precedes(first: ScalarExpr, second: ScalarExpr): ScalarExpr {
    const elementsAt = (position: ScalarExpr): ScalarExpr[] => this.keys.map((key) => key.at(this.at(position)));
    return this.order(elementsAt(first), elementsAt(second));
  }

  /** As `precedes`, but of two that tie, the earlier position wins. */
  outranks(first: ScalarExpr, second: ScalarExpr): ScalarExpr {
    return this.precedes(first, second).or(first.lt(second).and(this.precedes(second, first).not()));
  }
}

/** `table` after `update` has had it for each line of the keys. */
function overLines(
  keys: readonly TensorExpr[],
  axis: number,
  precedes: Precedes,
  table: TensorExpr,
  update: (line: Line, table: TensorExpr) => TensorExpr,
): TensorExpr {
  return repeatOver(table.program, table.shape.toSpliced(axis, 1), [table], (others, [current]): [TensorExpr] => [
    update(new Line(keys, axis, others, precedes), current),
  ])[0];
}

/** Sorts the positions in each line of `order`, by merging runs of twice the width each time. */
function mergeSort(
  keys: readonly TensorExpr[],
  axis: number,
  precedes: Precedes,
  order: TensorExpr,
  comparison: "precedes" | "outranks",
): TensorExpr {
  const { program, shape } = order;
  const length = shape[axis];
  const merge = (
    line: Line,
    runs: TensorExpr,
    merged: TensorExpr,
    start: ScalarExpr,
    width: ScalarExpr,
  ): TensorExpr => {
    const middle = start.add(width).min(length);
    const end = middle.add(width).min(length);
    const cursors: [TensorExpr, ScalarExpr, ScalarExpr] = [merged, start, middle];
    return repeat(program, end.sub(start), cursors, (k, [written, left, right]): typeof cursors => {
      // No branches, which would be mispredicted half the time.
      const first = runs.at(line.at(left.min(length.sub(1))));
      const second = runs.at(line.at(right.min(length.sub(1))));
      const takesRight = right.lt(end).and(left.ge(middle).or(line[comparison](second, first)));
      return [
        written.with(line.at(start.add(k)), takesRight.select(second, first)),
        left.add(program.int(takesRight.not())),
        right.add(program.int(takesRight)),
      ];
    })[0];
  };
  return repeat(program, length.ceilLog2(), [order], (pass, [runs]): [TensorExpr] => {
    const width = pass.powerOfTwo();
    const pairs = length.sub(1).apply(arith.ShRUI, pass.add(1)).add(1);
    const mergeLine = (line: Line, table: TensorExpr): TensorExpr =>
      repeat(program, pairs, [table], (pair, [merged]): [TensorExpr] => [
        merge(line, runs, merged, pair.mul(width).mul(2), width),
      ])[0];
    return [overLines(keys, axis, precedes, program.empty(shape, INT64), mergeLine)];
  })[0];
}

const positionsAlong = (program: TensorProgram, shape: Indices, axis: number): TensorExpr =>
  program.compute(shape, (i) => i[axis]);

/** The positions that sort tensors of one shape together along `axis`. It takes n log n comparisons. */
export function argsort(keys: readonly TensorExpr[], axis: number, precedes: Precedes = ascending): TensorExpr {
  const [{ program, shape }] = keys;
  return mergeSort(keys, axis, precedes, positionsAlong(program, shape, axis), "precedes");
}

export function sort(keys: readonly TensorExpr[], axis: number, precedes: Precedes = ascending): TensorExpr[] {
  const order = argsort(keys, axis, precedes);
  return keys.map((key) => takeAlong(key, axis, order));
}

/** Puts `position` into the heap at `hole`, or below. Every parent ranks after its children, so the root is the worst. */
function sink(line: Line, heap: TensorExpr, size: ScalarExpr, hole: ScalarExpr, position: ScalarExpr): TensorExpr {
  const start: [TensorExpr, ScalarExpr] = [heap, hole];
  return repeatWhile(
    heap.program,
    start,
    ([, at]) => at.lt(size),
    ([current, at]): typeof start => {
      const left = at.mul(2).add(1);
      const [first, second] = [left, left.add(1)].map((child) => current.at(line.at(child.min(size.sub(1)))));
      const isRightWorse = line.outranks(first, second);
      const worse = isRightWorse.select(second, first);
      const sinks = left.lt(size).and(line.outranks(position, worse));
      const next = sinks.select(left.add(heap.program.int(isRightWorse)), size);
      return [current.with(line.at(at), sinks.select(worse, position)), next];
    },
  )[0];
}

/**
 * The first `k` positions of `argsort`. A heap keeps the best so far, so that most elements cost one comparison, with
 * the worst of those, and none more than log k.
 */
export function topPositions(
  keys: readonly TensorExpr[],
  axis: number,
  k: Operand,
  precedes: Precedes = descending,
): TensorExpr {
  const [{ program, shape }] = keys;
  const [size] = program.sizes([k]);
  program.requireAtLeast(shape[axis], size, `dimension ${axis} of its input has fewer than k elements`);
  if (size.is(shape[axis])) return argsort(keys, axis, precedes);
  const firsts = positionsAlong(program, shape.with(axis, size), axis);
  const best = overLines(keys, axis, precedes, firsts, (line, table) => {
    const [heap] = repeat(program, size.div(2), [table], (step, [current]): [TensorExpr] => {
      const parent = size.div(2).sub(1).sub(step);
      return [sink(line, current, size, parent, parent)];
    });
    const rest = size.eq(0).select(0, shape[axis].sub(size));
    return repeat(program, rest, [heap], (step, [current]): [TensorExpr] => {
      const position = size.add(step);
      const hole = line.precedes(position, current.at(line.at(0))).select(0, size);
      return [sink(line, current, size, hole, position)];
    })[0];
  });
  return mergeSort(keys, axis, precedes, best, "outranks");
}

/** The positions at which a list is not zero. */
export function positionsOf(flags: TensorExpr): TensorExpr {
  const { program } = flags;
  const [size] = flags.sizes(1);
  const start: [TensorExpr, ScalarExpr] = [program.empty([size], INT64), program.int(0)];
  const [positions, count] = repeat(program, size, start, (i, [found, next]): typeof start => [
    found.with([next], i),
    next.add(program.int(flags.at([i]).ne(0))),
  ]);
  return narrow(positions, 0, 0, count);
}
