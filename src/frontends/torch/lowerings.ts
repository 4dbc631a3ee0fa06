import { widened } from "../../builder/element-types.ts";
import { lowering } from "../../builder/lowering.ts";
import { attend, masked } from "../../builder/ops/attention.ts";
import { bySlices, scatter, takeAlong } from "../../builder/ops/gather.ts";
import { scan } from "../../builder/ops/scan.ts";
import { type Precedes, sort, topPositions } from "../../builder/ops/sort.ts";
import type { ScalarExpr } from "../../builder/scalar.ts";
import { concat, requireShape, reshape, take } from "../../builder/views.ts";
import { type Operation, type Rule, range } from "../../dialects/kit.ts";
import { isTensor } from "../../dialects/linalg/ops.ts";
import * as tm from "../../dialects/tm_tensor/ops.ts";

// The ops that torch-mlir leaves beside linalg. On buffers, they are first turned into their forms on tensors.

const isOnTensors = ({ op }: { readonly op: Operation }): boolean => op.operands.every(isTensor);

/** These regions may say that equal elements are in order, as `<=` does. */
const strictly =
  (inOrder: Precedes): Precedes =>
  (first, second): ScalarExpr =>
    inOrder(first, second).and(inOrder(second, first).not());

const lowerScan = lowering(
  tm.Scan,
  ({ inputs, outputs, dimension: axis, inclusive, region }, site) => {
    const [x, output, accumulator] = [...inputs, ...outputs].map(site.tensor);
    requireShape(output, x.shape);
    requireShape(accumulator, x.shape.toSpliced(axis, 1));
    const totals = scan(x, {
      axis,
      combine: (sofar, element) => site.apply(region, [sofar, element])[0],
      exclusiveFrom: inclusive ? undefined : (line): ScalarExpr => accumulator.at(line),
    });
    // An empty line leaves its accumulator as it was.
    const history = concat([reshape(accumulator, x.shape.with(axis, site.program.int(1))), totals], axis);
    return [totals, take(history, axis, x.shape[axis])];
  },
  isOnTensors,
);

const lowerScatter = lowering(
  tm.Scatter,
  ({ inputs, outputs, dimension_map, region }, site) => {
    const [updates, starts, original] = [...inputs, ...outputs].map(site.tensor);
    requireShape(starts, [updates.shape[0], dimension_map.length]);
    const collapsedDims = range(original.rank - updates.rank + 1);
    const sizes = [...collapsedDims.map(() => 1), ...updates.shape.slice(1)];
    const { placeOf } = bySlices({ starts, vectorDim: 1, startDims: dimension_map, sizes, collapsedDims });
    return scatter([original], [updates], placeOf, { combine: ([old], [update]) => site.apply(region, [update, old]) });
  },
  isOnTensors,
);

const lowerSort = lowering(
  tm.Sort,
  ({ outputs, dimension, region }, site) => {
    const keys = outputs.map(site.tensor);
    for (const key of keys) requireShape(key, keys[0].shape);
    const inOrder: Precedes = (first, second) =>
      site.apply(
        region,
        first.flatMap((each, i) => [each, second[i]]),
      )[0];
    return sort(keys, dimension, strictly(inOrder));
  },
  isOnTensors,
);

/** The outputs compete with the inputs. Of values that tie, the lower index wins, or under `>=` the later to come. */
const lowerTopk = lowering(
  tm.Topk,
  ({ inputs, outputs, dimension: axis, region }, site) => {
    const [values, given] = inputs.map(site.tensor);
    const [best, bestIndices] = outputs.map(site.tensor);
    requireShape(bestIndices, best.shape);
    const indices = given ?? site.program.compute(values.shape, (i) => i[axis].to(bestIndices.type));
    requireShape(indices, values.shape);
    const keys = [concat([best, values], axis), concat([bestIndices, indices], axis)];
    const count = best.shape[axis];
    const arrivals = site.program.compute(keys[0].shape, (i) => i[axis].lt(count).select(i[axis].neg(), i[axis]));
    const positions = topPositions([...keys, arrivals], axis, count, ([a, aIndex, aArrival], [b, bIndex, bArrival]) => {
      const [wins] = site.apply(region, [a, b]);
      const [loses] = site.apply(region, [b, a]);
      return wins.eq(loses).select(wins.select(aArrival.gt(bArrival), aIndex.lt(bIndex)), wins);
    });
    return keys.map((key) => takeAlong(key, axis, positions));
  },
  isOnTensors,
);

const lowerAttention = lowering(
  tm.Attention,
  ({ inputs, outputs }, site) => {
    const [query, key, value, mask] = inputs.map(site.tensor);
    const output = site.tensor(outputs[0]);
    requireShape(key, [...query.shape.slice(0, -2), ...key.shape.slice(-2)]);
    requireShape(output, [...query.shape.slice(0, -1), ...value.shape.slice(-1)]);
    return attend(query.to(widened(output.type)), key, value, {
      adjust: mask && ((score, i): ScalarExpr => masked(score, mask.atBroadcast(i))),
    }).result;
  },
  isOnTensors,
);

export const lowerings: readonly Rule[] = [lowerScan, lowerScatter, lowerSort, lowerTopk, lowerAttention];
