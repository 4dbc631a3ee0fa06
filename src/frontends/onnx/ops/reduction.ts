import { FLOAT64, limitsOf } from "../../../builder/element-types.ts";
import { Axes, withoutRepeats } from "../../../builder/ops/axes.ts";
import { argExtreme, Reducer } from "../../../builder/ops/reduction.ts";
import { type Scan, scan, scanInStages } from "../../../builder/ops/scan.ts";
import type { Operand, ScalarExpr } from "../../../builder/scalar.ts";
import type { TensorExpr } from "../../../builder/tensor.ts";
import { reshape } from "../../../builder/views.ts";
import { range } from "../../../dialects/kit.ts";
import type { Node, Operator, Operators } from "../node.ts";
import { fromTable } from "./elementwise.ts";

const real = (x: ScalarExpr): ScalarExpr => (x.isFloat ? x : x.to(FLOAT64));

export function logSumExp(over: Reducer): TensorExpr {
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
export function extremePosition(x: TensorExpr, axis: number, beats: "gt" | "ge" | "lt" | "le"): TensorExpr {
  return argExtreme(x, axis, limitsOf(x.type)[beats[0] === "g" ? 0 : 1], (element, extreme) => element[beats](extreme));
}

const argReduction =
  (first: "gt" | "lt", last: "ge" | "le"): Operator =>
  (node, g): TensorExpr => {
    const x = node.input();
    const axis = x.axis(node.int("axis", 0));
    const positions = extremePosition(x, axis, node.flag("select_last_index") ? last : first);
    return node.flag("keepdims", true) ? reshape(positions, x.shape.with(axis, g.int(1))) : positions;
  };

/** The running totals along an axis that may be known only at run time. */
export function totalsAlong(node: Node, x: TensorExpr, axis: Operand, options: Omit<Scan, "axis">): TensorExpr {
  const lines = reshape(x, new Axes(x.program, [axis], x.rank).around(x.shape)).widened();
  // WGSL has no f64, and on a CPU the stages are slower than a loop.
  const totalsOf = node.isForGpu && x.type !== FLOAT64 ? scanInStages : scan;
  return reshape(totalsOf(lines, { ...options, axis: 1 }), x.shape).to(x.type);
}

const cumulative =
  (identity: number, combine: Scan["combine"]): Operator =>
  (node, g): TensorExpr => {
    const start = g.number(identity, node.input().type).widened();
    return totalsAlong(node, node.input(), node.input(1).item(), {
      combine,
      exclusiveFrom: node.flag("exclusive") ? (): ScalarExpr => start : undefined,
      isReversed: node.flag("reverse"),
    });
  };

export const REDUCTIONS: Operators = {
  ...fromTable(REDUCERS, reduction),
  ArgMax: argReduction("gt", "ge"),
  ArgMin: argReduction("lt", "le"),
  CumSum: cumulative(0, (a, b) => a.add(b)),
  LogCumSumExp: (node) =>
    totalsAlong(node, node.input(), node.int("axis", 0), {
      combine: (a, b) => a.max(b).add(a.eq(b).select(0, a.sub(b).abs().neg()).exp().add(1).log()),
    }),
  CumProd: cumulative(1, (a, b) => a.mul(b)),
};
