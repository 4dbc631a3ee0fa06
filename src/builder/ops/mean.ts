import * as arith from "../../dialects/arith/ops.ts";
import { type ElementType, INT64, unsigned } from "../element-types.ts";
import type { Indices } from "../nest.ts";
import type { ScalarExpr } from "../scalar.ts";
import type { TensorExpr } from "../tensor.ts";

/** Groups of elements, each of which gives one result. */
export interface Groups {
  readonly type: ElementType;
  /** For each group, the sum of `part` of its elements. */
  sum(part: (element: ScalarExpr) => ScalarExpr): TensorExpr;
  countAt(i: Indices): ScalarExpr;
}

const HALF_WIDTH = 32;
const UINT64 = unsigned(64);

/** The mean of each group. That of integers is exact before it is rounded, even where their sum would overflow. */
export function meanOf({ type, sum, countAt }: Groups, rounding: "towards zero" | "down" = "towards zero"): TensorExpr {
  if (type.kind === "float") return sum((x) => x.widened()).map((total, i) => total.div(countAt(i).to(total.type)));
  // Each half of an element is summed apart, and long division joins the two.
  const wide = type.kind === "signed" ? INT64 : UINT64;
  const shiftRight = type.kind === "signed" ? arith.ShRSI : arith.ShRUI;
  const highs = sum((x) => x.to(wide).apply(shiftRight, HALF_WIDTH).to(INT64));
  const lows = sum((x) => x.to(UINT64).and(2 ** HALF_WIDTH - 1));
  return highs.map((high, i) => {
    const count = countAt(i).to(INT64).max(1);
    const carried = high.mod(count);
    const rest = carried.to(UINT64).apply(arith.ShLI, HALF_WIDTH).add(lows.at(i));
    const upper = high.sub(carried).div(count).apply(arith.ShLI, HALF_WIDTH);
    const floor = upper.add(rest.div(count.to(UINT64)).to(INT64));
    if (rounding === "down") return floor.to(type);
    return high
      .lt(0)
      .and(floor.lt(0))
      .and(rest.rem(count.to(UINT64)).ne(0))
      .select(floor.add(1), floor)
      .to(type);
  });
}
