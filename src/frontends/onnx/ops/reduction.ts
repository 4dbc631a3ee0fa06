import { FLOAT64, limitsOf } from "../../../builder/element-types.ts";
import { repeat, repeatOver } from "../../../builder/loops.ts";
import { buildNest, type Indices } from "../../../builder/nest.ts";
import type { Operand, ScalarExpr } from "../../../builder/scalar.ts";
import type { TensorExpr } from "../../../builder/tensor.ts";
import { reshape } from "../../../builder/views.ts";
import { range } from "../../../dialects/kit.ts";
import type { Operator, Operators } from "../node.ts";
import { Axes, withoutRepeats } from "./axes.ts";
import { fromTable } from "./elementwise.ts";
import { meanOf } from "./mean.ts";

type Term = (element: ScalarExpr, indices: Indices) => ScalarExpr;
const itself: Term = (element) => element;

/** Reductions of `x` over some axes. Each result keeps them with size 1, so `at` reads it at the indices of `x`. */
export class Reducer {
  readonly axes: Axes;
  private readonly shape: readonly ScalarExpr[];
  private readonly extents: readonly ScalarExpr[];

  constructor(
    private readonly x: TensorExpr,
    axes: readonly Operand[],
  ) {
    this.axes = new Axes(x.program, axes, x.rank);
    this.shape = x.shape.map((size, dim) => this.axes.has(dim).select(1, size));
    this.extents = x.shape.map((size, dim) => this.axes.has(dim).select(size, 1));
  }

  /** How many elements go into each result. */
  get count(): ScalarExpr {
    return this.x.program.product(this.extents);
  }

  at(result: TensorExpr, indices: Indices): ScalarExpr {
    return result.at(indices.map((index, dim) => this.axes.has(dim).select(0, index)));
  }

  private termAt(term: Term, i: Indices, r: Indices): ScalarExpr {
    const indices = i.map((index, dim) => index.add(r[dim]));
    return term(this.x.at(indices).widened(), indices);
  }

  /** Narrow floats are reduced in float32, and the result stays in that type. */
  fold(init: Operand, combine: "mul" | "min" | "max"): TensorExpr {
    const { program, type } = this.x;
    return program.reduce(this.shape, this.extents, program.number(init, type).widened(), (sofar, i, r) =>
      sofar[combine](this.termAt(itself, i, r)),
    );
  }

  sum(term: Term = itself): TensorExpr {
    return this.x.program.sum(this.shape, this.extents, (i, r) => this.termAt(term, i, r));
  }

  mean(term: Term = itself): TensorExpr {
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

const real = (x: ScalarExpr): ScalarExpr => (x.isFloat ? x : x.to(FLOAT64));

function logSumExp(over: Reducer): TensorExpr {
  const shifts = over.max().map((largest) => real(largest).abs().lt(Infinity).select(real(largest), 0));
  return over.sum((x, i) => real(x).sub(over.at(shifts, i)).exp()).map((sum, i) => sum.log().add(shifts.at(i)));
}

const REDUCERS: Readonly<Record<string, (over: Reducer, x: TensorExpr) => TensorExpr>> = {
  ReduceSum: (over) => over.sum(),
  ReduceMean: (over) => over.average(),
  ReduceProd: (over) => over.fold(1, "mul"),
  ReduceMax: (over) => over.max(),
  ReduceMin: (over, { type }) => over.fold(limitsOf(type)[1], "min"),
  ReduceL1: (over) => over.sum((x) => x.abs()),
  ReduceL2: (over) => over.sum((x) => real(x).square()).map((sum) => sum.sqrt()),
  ReduceSumSquare: (over) => over.sum((x) => x.square()),
  ReduceLogSum: (over) => over.sum(real).map((sum) => sum.log()),
  ReduceLogSumExp: logSumExp,
};

const reduction =
  (reduce: (over: Reducer, x: TensorExpr) => TensorExpr): Operator =>
  (node): TensorExpr => {
    const x = node.input();
    const axes = withoutRepeats(node.list(1, "axes") ?? [], x.rank);
    const over = new Reducer(x, node.flag("noop_with_empty_axes") || axes.length > 0 ? axes : range(x.rank));
    const kept = reduce(over, x).to(x.type);
    return node.flag("keepdims", true) ? kept : reshape(kept, over.axes.removedFrom(kept.shape));
  };

/** The position of the extreme element along `axis`, in a tensor without that dimension. */
export function argExtreme(x: TensorExpr, axis: number, beats: "gt" | "ge" | "lt" | "le"): TensorExpr {
  const { program: g, type } = x;
  return buildNest(g, {
    shape: x.shape.toSpliced(axis, 1),
    extents: [x.shape[axis]],
    inits: [g.number(limitsOf(type)[beats[0] === "g" ? 0 : 1], type), g.int(0)],
    step: (i, [k], [extreme, best]) => {
      const element = x.at(i.toSpliced(axis, 0, k));
      const wins = element[beats](extreme);
      return [wins.select(element, extreme), wins.select(k, best)];
    },
  })[1];
}

const argReduction =
  (first: "gt" | "lt", last: "ge" | "le"): Operator =>
  (node, g): TensorExpr => {
    const x = node.input();
    const axis = x.axis(node.int("axis", 0));
    const positions = argExtreme(x, axis, node.flag("select_last_index") ? last : first);
    return node.flag("keepdims", true) ? reshape(positions, x.shape.with(axis, g.int(1))) : positions;
  };

interface Scan {
  readonly axis: Operand;
  readonly init: number;
  combine(sofar: ScalarExpr, element: ScalarExpr): ScalarExpr;
  readonly isExclusive?: boolean;
  readonly isReversed?: boolean;
}

/** The running totals of `x` along an axis. */
export function scan(x: TensorExpr, { axis, init, combine, isExclusive, isReversed }: Scan): TensorExpr {
  const { program: g } = x;
  const [outer, length, inner] = new Axes(g, [axis], x.rank).around(x.shape);
  const lines = reshape(x, [outer, length, inner]);
  const start = g.number(init, x.type).widened();
  const [totals] = repeatOver(g, [outer, inner], [g.empty(lines.shape, x.type)], ([i, j], [before]): [TensorExpr] => [
    repeat(g, length, [before, start], (k, [written, sofar]): [TensorExpr, ScalarExpr] => {
      const place = [i, isReversed ? length.sub(1).sub(k) : k, j];
      const next = combine(sofar, lines.at(place).widened());
      return [written.with(place, (isExclusive ? sofar : next).to(x.type)), next];
    })[0],
  ]);
  return reshape(totals, x.shape);
}

const cumulative =
  (init: number, combine: Scan["combine"]): Operator =>
  (node): TensorExpr =>
    scan(node.input(), {
      axis: node.input(1).item(),
      init,
      combine,
      isExclusive: node.flag("exclusive"),
      isReversed: node.flag("reverse"),
    });

export const REDUCTIONS: Operators = {
  ...fromTable(REDUCERS, reduction),
  ArgMax: argReduction("gt", "ge"),
  ArgMin: argReduction("lt", "le"),
  CumSum: cumulative(0, (a, b) => a.add(b)),
  LogCumSumExp: (node) =>
    scan(node.input(), {
      axis: node.int("axis", 0),
      init: -Infinity,
      combine: (a, b) => a.max(b).add(a.eq(b).select(0, a.sub(b).abs().neg()).exp().add(1).log()),
    }),
  CumProd: cumulative(1, (a, b) => a.mul(b)),
};
