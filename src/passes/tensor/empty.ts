import {
  type Builder,
  type Operation,
  producer,
  type Rule,
  rankedTensor,
  required,
  ruleForAny,
  type Value,
} from "../../dialects/kit.ts";
import * as tensor from "../../dialects/tensor/ops.ts";

function emptyResult(b: Builder, op: Operation): Value {
  const { type } = op.result.as(rankedTensor);
  const [sizes] = required(op.ask("resultShapes"), "sizes of the result")(b);
  return tensor.castTo(b, tensor.empty(b, sizes, type.element, type.encoding), type);
}

/** reshape(empty) -> empty, and likewise for a slice. With `onlySingleUse`, only if the old one then goes. */
export function partOfEmpty(onlySingleUse = false): Rule {
  return ruleForAny("part-of-empty", [tensor.CollapseShape, tensor.ExpandShape, tensor.ExtractSlice], {
    match: (op) => producer(op.operand(0), tensor.Empty) && (!onlySingleUse || op.operand(0).hasOneUse),
    build: (_, b, op) => emptyResult(b, op),
  });
}

/** concat(empty, empty) -> empty */
export const concatOfEmpties: Rule = ruleForAny("concat-of-empties", [tensor.Concat], {
  match: (op) => op.operands.every((input) => producer(input, tensor.Empty)),
  build: (_, b, op) => emptyResult(b, op),
});
