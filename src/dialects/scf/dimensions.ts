import { indexValue } from "../arith/constant.ts";
import type { Block, Builder, Value } from "../kit.ts";
import { tripsBetween } from "../shared/loops.ts";
import { constantOfMixed, type Mixed } from "../shared/mixed.ts";
import type { Dimension } from "./parallel-ops.ts";

function tripsOf({ lower, upper, step }: Dimension): bigint | undefined {
  if (lower === upper) return 0n;
  const [from, to, by] = [lower, upper, step].map(constantOfMixed);
  return from === undefined || to === undefined ? undefined : tripsBetween(BigInt(from), BigInt(to), BigInt(by ?? 0));
}

export const runsOnce = (dimension: Dimension): boolean => tripsOf(dimension) === 1n;

/** With a step that is not positive, running would be undefined behaviour. */
export const neverRuns = (dimension: Dimension): boolean =>
  tripsOf(dimension) === 0n || (constantOfMixed(dimension.step) ?? 1) <= 0;

/** Takes the induction variables of the loops that run once out of `body`, and gives the other loops. */
export function dropUnitDimensions<Bound extends Mixed>(
  b: Builder,
  body: Block,
  dimensions: readonly Dimension<Bound>[],
): Dimension<Bound>[] {
  const dropped = new Set<Value>(body.arguments.filter((_, i) => i < dimensions.length && runsOnce(dimensions[i])));
  for (const inductionVar of dropped) inductionVar.replaceUsesWith(indexValue(b, dimensions[inductionVar.index].lower));
  body.eraseArguments((argument) => dropped.has(argument));
  return dimensions.filter((dimension) => !runsOnce(dimension));
}
