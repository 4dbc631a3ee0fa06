import { limitsOf } from "../element-types.ts";
import { buildNest, type Indices } from "../nest.ts";
import type { Operand, ScalarExpr } from "../scalar.ts";
import type { TensorExpr } from "../tensor.ts";
import { Axes } from "./axes.ts";
import { meanOf } from "./mean.ts";

/** Gives the new totals from those so far and an element of each input. */
export type Combine = (sofar: readonly ScalarExpr[], elements: readonly ScalarExpr[]) => readonly ScalarExpr[];

/** Reduces tensors of one shape together, from `inits`. The results do not have the dimensions `axes`. */
export function reduce(
  inputs: readonly TensorExpr[],
  axes: readonly number[],
  inits: readonly ScalarExpr[],
  combine: Combine,
): TensorExpr[] {
  const [{ program, shape }] = inputs;
  const reduced = axes.toSorted((a, b) => a - b);
  const kept = [...shape.keys()].filter((dim) => !axes.includes(dim));
  return buildNest(program, {
    shape: kept.map((dim) => shape[dim]),
    extents: reduced.map((dim) => shape[dim]),
    inits,
    step(i, r, sofar): readonly ScalarExpr[] {
      const at = shape.map((_, dim) => i[kept.indexOf(dim)] ?? r[reduced.indexOf(dim)]);
      return combine(
        sofar,
        inputs.map((input) => input.at(at)),
      );
    },
  });
}

type Summand = (element: ScalarExpr, indices: Indices) => ScalarExpr;
const itself: Summand = (element) => element;

/**
 * Reductions of `x` over some axes. Each result keeps them with size 1, so `at` reads it at the indices of `x`. Narrow
 * floats are reduced in float32, and the results stay in that type.
 */
export class Reducer {
  readonly axes: Axes;
  private readonly isReduced: readonly ScalarExpr[];
  private readonly shape: readonly ScalarExpr[];
  private readonly extents: readonly ScalarExpr[];

  constructor(
    private readonly x: TensorExpr,
    axes: readonly Operand[],
  ) {
    this.axes = new Axes(x.program, axes, x.rank);
    this.isReduced = x.shape.map((_, dim) => this.axes.has(dim));
    this.shape = x.shape.map((size, dim) => this.isReduced[dim].select(1, size));
    this.extents = x.shape.map((size, dim) => this.isReduced[dim].select(size, 1));
  }

  /** How many elements go into each result. */
  get count(): ScalarExpr {
    return this.x.program.product(this.extents);
  }

  at(result: TensorExpr, indices: Indices): ScalarExpr {
    return result.at(indices.map((index, dim) => this.isReduced[dim].select(0, index)));
  }

  private termAt(term: Summand, i: Indices, r: Indices): ScalarExpr {
    const indices = i.map((index, dim) => index.add(r[dim]));
    return term(this.x.at(indices).widened(), indices);
  }

  fold(init: Operand, combine: "mul" | "min" | "max"): TensorExpr {
    const { program, type } = this.x;
    return program.reduce(this.shape, this.extents, program.number(init, type).widened(), (sofar, i, r) =>
      sofar[combine](this.termAt(itself, i, r)),
    );
  }

  sum(term: Summand = itself): TensorExpr {
    return this.x.program.sum(this.shape, this.extents, (i, r) => this.termAt(term, i, r));
  }

  mean(term: Summand = itself): TensorExpr {
    return this.sum(term).map((sum) => sum.div(this.count.to(sum.type)));
  }

  /** The mean of the elements themselves, which may be integers. */
  average(): TensorExpr {
    return meanOf({ type: this.x.type, sum: (part) => this.sum(part), countAt: () => this.count });
  }

  max(): TensorExpr {
    return this.fold(limitsOf(this.x.type)[0], "max");
  }
}

/** The position along `axis` of the element that beats all before it, in a tensor without that dimension. */
export function argExtreme(
  x: TensorExpr,
  axis: number,
  start: Operand,
  beats: (element: ScalarExpr, extreme: ScalarExpr) => ScalarExpr,
): TensorExpr {
  const { program, type } = x;
  return buildNest(program, {
    shape: x.shape.toSpliced(axis, 1),
    extents: [x.shape[axis]],
    inits: [program.number(start, type), program.int(0)],
    step(i, [k], [extreme, best]): ScalarExpr[] {
      const element = x.at(i.toSpliced(axis, 0, k));
      const wins = beats(element, extreme);
      return [wins.select(element, extreme), wins.select(k, best)];
    },
  })[1];
}
