import { AddI, MulI } from "../../dialects/arith/ops.ts";
import { widthOf } from "../../dialects/arith/widths.ts";
import {
  allDefined,
  definePass,
  type Operation,
  type Rewriter,
  signlessIntegerOrIndex,
  type Value,
} from "../../dialects/kit.ts";
import { For } from "../../dialects/scf/ops.ts";
import { findRanges, type RangeOf } from "../analysis/ranges/index.ts";
import { covers, type Interval, product, sum } from "../analysis/ranges/interval.ts";
import { limitsOf } from "../analysis/ranges/range.ts";
import { opsInside } from "../ops-inside.ts";

/** for i = a to b step s { i * c } -> for i = a * c to b * c step s * c { i }, if nothing wraps; and the same for + */
function foldUsesIntoRange(rewriter: Rewriter, op: Operation, rangeOf: RangeOf): void {
  const loop = For.view(op);
  const [count] = loop.region.body.arguments;
  const limits = limitsOf(widthOf(count), "signed");
  const boundsOf = (): Value[] => op.operands.slice(0, 3);
  let intervals = allDefined(boundsOf().map((bound) => rangeOf(bound)?.signed));
  while (intervals && !loop.unsignedCmp && count.hasOneUse) {
    const [{ owner: user, index }] = count.uses;
    const def = [AddI, MulI].find((each) => each === user.def);
    const other = def && user.operand(1 - index);
    const amount = other && !loop.region.contains(other.block) && rangeOf(other)?.signed;
    if (!def || !other || !amount || (def === MulI && amount.min <= 0n)) return;
    const isChanged = (position: number): boolean => def === MulI || position < 2;
    intervals = intervals.map((each: Interval, i) =>
      isChanged(i) ? (def === MulI ? product : sum)(each, amount) : each,
    );
    if (!intervals.every((each) => covers(limits, each))) return;
    const isFolded = rewriter.apply("fold-into-loop-range", op, (b) => {
      const rhs = other.as(signlessIntegerOrIndex);
      for (const [i, bound] of boundsOf().entries())
        if (isChanged(i)) op.setOperand(i, b.create(def, { lhs: bound.as(signlessIntegerOrIndex), rhs }));
      user.replaceWith([count]);
    });
    if (!isFolded) return;
  }
}

export const forLoopRangeFolding = definePass({
  name: "scf-for-loop-range-folding",
  summary: "Folds what is added to or multiplied with an induction variable into the bounds, if they cannot wrap",
  run(root, rewriter) {
    const rangeOf = findRanges(root);
    // Inner loops come first: folding an outer one changes the range of its induction variable.
    for (const op of opsInside(root).reverse()) if (op.def === For) foldUsesIntoRange(rewriter, op, rangeOf);
  },
});
