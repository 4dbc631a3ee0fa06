import { For } from "../../dialects/affine/ops.ts";
import { allDefined, type Builder, type Operation, type Value } from "../../dialects/kit.ts";
import { type Combiner, combinerBetween } from "../linalg/reductions.ts";

/** How each value that an `affine.for` carries is reduced. Nothing if any is no reduction. */
export function reductionsOf(loop: Operation): Combiner[] | undefined {
  const { body } = For.view(loop).region;
  return allDefined(body.arguments.slice(1).map((total, i) => combinerBetween(total, body.terminator.operand(i))));
}

/** Flags such as `nsw` held for the sums in their old order only. */
export function buildCombination(b: Builder, { op }: Combiner, lhs: Value, rhs: Value): Value {
  return b.insert(op.def.instantiate({ lhs, rhs }, op.location)).result;
}
