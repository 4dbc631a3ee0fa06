import { range } from "../../dialects/kit.ts";
import type { Operand, ScalarExpr } from "../scalar.ts";
import type { TensorProgram } from "../tensor.ts";

/** `axes` less those that are known to name the same dimension as an earlier one. */
export function withoutRepeats(axes: readonly ScalarExpr[], rank: number): ScalarExpr[] {
  const dims = axes.map((axis) => axis.wrapped(rank));
  return axes.filter((_, i) => dims.findIndex((dim) => dim.is(dims[i])) === i);
}

/** A list of axes, whose values may be known only at run time. With constant axes, all that it gives is constant. */
export class Axes {
  private readonly axes: readonly ScalarExpr[];

  constructor(
    private readonly program: TensorProgram,
    given: readonly Operand[],
    private readonly rank: number,
  ) {
    this.axes = program.ints(given).map((axis) => {
      const dim = axis.wrapped(rank);
      program.require(dim.isBelow(rank), `the axis ${axis.known ?? "given"} is out of range for rank ${rank}`);
      return dim;
    });
    const distinct = this.axes.flatMap((axis, i) => this.axes.slice(0, i).map((other) => axis.ne(other)));
    program.require(program.all(distinct), "an axis is listed twice");
  }

  has(dim: number): ScalarExpr {
    return this.program.any(this.axes.map((axis) => axis.eq(dim)));
  }

  /** For each dimension, the item that goes with its axis, or else what `fallback` gives. */
  spread(items: readonly ScalarExpr[], fallback: (dim: number) => ScalarExpr): ScalarExpr[] {
    const { program, axes } = this;
    program.requireEqual(
      program.int(items.length),
      axes.length,
      `it has ${items.length} values for ${axes.length} axes`,
    );
    return range(this.rank).map((dim) =>
      axes.reduce((other, axis, i) => axis.eq(dim).select(items[i], other), fallback(dim)),
    );
  }

  /** The element counts of `shape` before, along and after the first axis. */
  around(shape: readonly ScalarExpr[]): ScalarExpr[] {
    return (["gt", "eq", "lt"] as const).map((side) =>
      this.program.product(shape.map((size, dim) => this.axes[0][side](dim).select(size, 1))),
    );
  }

  /** How many of the dimensions before `dim` are not listed. */
  private othersBefore(dim: number): ScalarExpr {
    return this.program.total(range(dim).map((before) => this.has(before).select(0, 1)));
  }

  /** `shape` without these dimensions. */
  removedFrom(shape: readonly ScalarExpr[]): ScalarExpr[] {
    const isAt = (dim: number, position: number): ScalarExpr =>
      this.has(dim).not().and(this.othersBefore(dim).eq(position));
    return range(this.rank - this.axes.length).map((position) =>
      shape.reduce((other, size, dim) => isAt(dim, position).select(size, other)),
    );
  }

  /** `shape` with a size of 1 at each of these dimensions. */
  insertedInto(shape: readonly ScalarExpr[]): ScalarExpr[] {
    const sizes = [...shape, this.program.int(1)];
    return range(this.rank).map((dim) => this.has(dim).select(1, this.program.pick(sizes, this.othersBefore(dim))));
  }
}
