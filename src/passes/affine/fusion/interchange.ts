import { boundOf } from "../../../dialects/affine/control-ops.ts";
import { For } from "../../../dialects/affine/ops.ts";
import { type Operation, type Rewriter, sameItems } from "../../../dialects/kit.ts";
import type { Aliasing } from "../dependences/aliasing.ts";
import { dependencesIn } from "../dependences/conflicts.ts";
import { variableOf } from "../dependences/domain.ts";
import type { Touch } from "../dependences/touches.ts";
import { isRectangular, perfectNest, setBound } from "../loops.ts";

/** Gives each loop of a rectangular nest the range and the part of the one at its place in `order`. */
function permute(nest: readonly Operation[], order: readonly Operation[]): void {
  const parts = order.map((loop) => {
    const view = For.view(loop);
    const { uses } = variableOf(loop);
    return {
      lower: boundOf(view, "lower"),
      upper: boundOf(view, "upper"),
      step: view.step,
      uses,
      marks: loop.attributes,
    };
  });
  for (const [i, loop] of nest.entries()) {
    const { lower, upper, step, uses, marks } = parts[i];
    setBound(loop, "lower", lower);
    setBound(loop, "upper", upper);
    For.update(loop, { step });
    loop.setAttributes(loop.properties, marks);
    for (const use of uses) use.set(variableOf(loop));
  }
}

/** Moves the loops along which no dependence goes to the outside of a perfect nest, so that slices can go deeper. */
export function sinkSequentialLoops(
  rewriter: Rewriter,
  outermost: Operation,
  touches: readonly Touch[],
  aliasing: Aliasing,
): void {
  const nest = perfectNest(outermost);
  if (nest.length < 2 || !isRectangular(nest)) return;
  const dependences = [...dependencesIn(outermost, aliasing, touches)];
  const parallel = nest.filter((loop) => dependences.every((each) => each.system.provesAtMost(each.distance(loop), 0)));
  const order = [...new Set([...parallel, ...nest])];
  if (!sameItems(order, nest)) rewriter.apply("affine-sink-sequential-loops", outermost, () => permute(nest, order));
}
