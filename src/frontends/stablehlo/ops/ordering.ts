import { takeAlong } from "../../../builder/ops/gather.ts";
import { type Precedes, sort, topPositions } from "../../../builder/ops/sort.ts";
import type { Operand } from "../../../builder/scalar.ts";
import * as chlo from "../../../dialects/chlo/ops.ts";
import type { Region, Value } from "../../../dialects/kit.ts";
import * as hlo from "../../../dialects/stablehlo/ops.ts";
import { compare } from "../elements/formulas.ts";
import { type Lowering, lowering, type Scope } from "../scope.ts";
import { HloTensor, partsOf, regroup, tensorsLike } from "../tensor.ts";
import { sameShape } from "./elementwise.ts";

/** A comparator takes two elements of the first input, then two of the second, and so on. */
export function orderOf(scope: Scope, comparator: Region, inputs: readonly HloTensor[]): Precedes {
  sameShape(inputs);
  return (first, second) => {
    const others = regroup(second, inputs);
    return scope.apply(
      comparator,
      regroup(first, inputs).flatMap((element, i) => [element, others[i]]),
    )[0][0];
  };
}

/** The `k` greatest, or least, elements of the last dimension in the total order, and their indices. */
export function topK(
  scope: Scope,
  operand: Value,
  k: Operand,
  indices: Value,
  direction: "GT" | "LT" = "GT",
): HloTensor[] {
  const x = scope.tensor(operand).real;
  const axis = x.axis(-1);
  const positions = topPositions([x], axis, k, (a, b) => compare(direction, true, a, b));
  return [takeAlong(x, axis, positions), positions.to(scope.typesOf(indices)[0])].map((part) => HloTensor.of([part]));
}

export const ORDERING: readonly Lowering[] = [
  lowering(hlo.Sort, ({ inputs, dimension = -1, comparator }, scope) => {
    const tensors = inputs.map(scope.tensor);
    const keys = partsOf(tensors);
    return tensorsLike(tensors, sort(keys, keys[0].axis(dimension), orderOf(scope, comparator, tensors)));
  }),
  lowering(chlo.TopK, ({ operand, k, indices }, scope) => topK(scope, operand, k, indices)),
];
