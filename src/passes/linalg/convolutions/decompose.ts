import {
  AffineConstant,
  AffineDim,
  AffineMap,
  type Operation,
  range,
  rankedTensor,
  required,
} from "../../../dialects/kit.ts";
import * as linalg from "../../../dialects/linalg/ops.ts";
import { leadingSlice, type Slice, withDropped, withoutDropped } from "../../../dialects/shared/slices.ts";
import * as tensor from "../../../dialects/tensor/ops.ts";
import { planSpecialize } from "../forms/specialize.ts";
import { type Plan, stepOf } from "../plan.ts";

/** For each loop, whether it belongs to the first of several axes that has one position and a window of one. */
function unitAxisOf(nest: linalg.Structured): boolean[] | undefined {
  const ranges = linalg.staticLoopRanges(nest);
  const axes = nest.indexingMaps[0].results
    .map((expr) => range(ranges.length).filter((loop) => expr.mentions(AffineDim.get(loop))))
    .filter((loops) => loops.length === 2);
  const unit = axes.length > 1 ? axes.find((loops) => loops.every((loop) => ranges[loop] === 1)) : undefined;
  return unit && ranges.map((_, loop) => unit.includes(loop));
}

/** conv_2d(image, filter : 1xN) -> insert_slice(conv_1d(extract_slice(image), extract_slice(filter))), and so for pooling */
export function planDecompose(nest: linalg.Structured): Plan<Operation> {
  const isDropped = nest.op.resultCount === 1 ? unitAxisOf(nest) : undefined;
  if (linalg.operandsOf(nest).some((operand) => linalg.shapeOf(operand).includes(0))) return "an operand is empty";
  if (!isDropped) return "expected a convolution or pooling on tensors that has an axis of size one";
  const iteratorTypes = withoutDropped(nest.iteratorTypes, isDropped);
  const zero = AffineConstant.get(0);
  const kept = AffineMap.identity(iteratorTypes.length);
  const oldLoops = kept.withResults(withDropped(kept.results, isDropped, zero));
  const maps = nest.indexingMaps.map((map) => map.compose(oldLoops));
  const dropped = maps.map(({ results }) => results.map((expr) => expr === zero));
  const indexingMaps = maps.map((map, i) => map.withResults(withoutDropped(map.results, dropped[i])));

  return (b) => {
    const operands = linalg.operandsOf(nest);
    const whole = (i: number): Slice =>
      leadingSlice(dropped[i].map((isUnit, dim) => (isUnit ? 1 : linalg.sizeOf(b, operands[i], dim))));
    const narrow = operands.map((operand, i) =>
      dropped[i].includes(true) ? tensor.extractSlice(b, operand.as(rankedTensor), whole(i), dropped[i]) : operand,
    );
    const parts = { inputs: narrow.slice(0, -1), inits: narrow.slice(-1), indexingMaps, iteratorTypes };
    const generic = linalg.remapLoops(b, nest, oldLoops, parts);
    const op = stepOf(planSpecialize(required(generic.ask("structured"), "loops of a generic")))?.(b) ?? generic;
    const init = nest.inits[0].as(rankedTensor);
    nest.op.replaceWith([tensor.insertSlice(b, op.result.as(rankedTensor), init, whole(nest.inputs.length))]);
    return op;
  };
}
