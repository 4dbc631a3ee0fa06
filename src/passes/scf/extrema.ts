import { constantResults } from "../../dialects/affine/applied-map.ts";
import { Max, Min } from "../../dialects/affine/apply-ops.ts";
import { composedApply } from "../../dialects/affine/builders.ts";
import { indexValue } from "../../dialects/arith/constant.ts";
import { fitsSigned } from "../../dialects/arith/widths.ts";
import { AffineConstant, type Change, type Operation, rule } from "../../dialects/kit.ts";
import type { Linear } from "../analysis/constraints/index.ts";
import type { ValueBounds } from "../analysis/value-bounds.ts";

/** Each result is compared with each other. */
const MAX_CHOICES = 16;

/** min(a, b) -> a, if `bounds` show that a <= b; and the same for max */
export function decideExtremum(op: Operation, bounds: ValueBounds): Change | undefined {
  const extremum = Min.match(op) ?? Max.match(op);
  if (!extremum || extremum.map.results.length > MAX_CHOICES) return undefined;
  const { map, operands } = extremum;
  const choices = bounds.resultsOf(extremum);
  // In code that cannot run, everything is provable.
  if (bounds.system.isEmpty()) return undefined;
  const beats = (a: Linear, b: Linear): boolean =>
    a === b || (op.def === Min ? bounds.provesAtMost(a, b) : bounds.provesAtMost(b, a));
  const winner = choices.findIndex((choice) => choices.every((other) => beats(choice, other)));
  if (winner < 0) return undefined;
  const { min, max } = bounds.constantBounds(choices[winner]);
  const isConstant = min !== undefined && min === max && fitsSigned(64, min);
  return (b) =>
    op.replaceWith([
      isConstant ? indexValue(b, min) : composedApply(b, map.withResults([map.results[winner]]), operands),
    ]);
}

/** min(s0, d0)[4] -> min(4, d0)[4], which MLIR does as a fold */
export const inlineConstantChoices = rule("inline-constant-choices", [Min, Max], {
  match(extremum) {
    const { map } = extremum;
    const known = constantResults(extremum);
    const folded = map.withResults(
      map.results.map((result, i) => (known[i] === undefined ? result : AffineConstant.get(known[i]))),
    );
    return folded !== map && folded;
  },
  rewrite: (map, _, { op }) => op.def.update(op, { map }),
});
