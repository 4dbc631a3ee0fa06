import { ancestorIn, type Operation, TensorType, type Value } from "../../dialects/kit.ts";
import * as tensor from "../../dialects/tensor/ops.ts";

export const isTensor = (value: Value): value is Value<TensorType> => value.type instanceof TensorType;

/** The tensor that `op` shows in another shape, if that is all it does. */
export function viewedTensor(op: Operation | undefined): Value | undefined {
  return op?.def === tensor.Cast || op?.def === tensor.CollapseShape || op?.def === tensor.ExpandShape
    ? op.operand(0)
    : undefined;
}

/** The last op, in `block`, to need the storage of `root`; and how many times that op needs it. */
export function lastUseOf(root: Value, block = root.block): { op: Operation; count: number } | undefined {
  let last: { op: Operation; count: number } | undefined;
  const aliases = [root];
  for (const alias of aliases)
    for (const { owner } of alias.uses) {
      const user = ancestorIn(block?.region, owner);
      if (viewedTensor(owner)) aliases.push(owner.result);
      else if (user && owner.def !== tensor.Dim) {
        if (user === last?.op) last.count++;
        else if (!last || last.op.isBefore(user)) last = { op: user, count: 1 };
      }
    }
  return last;
}
