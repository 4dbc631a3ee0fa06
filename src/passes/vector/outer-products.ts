import { anyFloat, anyVector, type Builder, type Rule, type Value } from "../../dialects/kit.ts";
import {
  broadcast,
  type CombiningKind,
  combine,
  extract,
  FMA,
  OuterProduct,
  type Vector,
} from "../../dialects/vector/ops.ts";
import { assemble, blank, canUnroll, maskableRule, selectWhere, subvector } from "./building.ts";
import { withLaneLimit } from "./limit.ts";

interface Accumulation {
  readonly kind: CombiningKind;
  readonly acc: Value | undefined;
  /** Where it is off, `acc` is left as it is. */
  readonly mask?: Vector;
}

/** `x * y`, combined with the accumulator if there is one. */
export function multiplyInto(b: Builder, x: Value, y: Value, { kind, acc, mask }: Accumulation): Value {
  if (!acc) return combine(b, "mul", x, y);
  const total =
    kind === "add" && acc.is(anyVector) && anyFloat.test(acc.type.element)
      ? b.create(FMA, { lhs: x.as(anyVector), rhs: y.as(anyVector), acc })
      : combine(b, kind, combine(b, "mul", x, y), acc);
  return selectWhere(b, mask, total, acc);
}

/** outerproduct(x, y, acc) -> [broadcast(x[i]) * y + acc[i] for each i] */
const rowByRow = maskableRule("vector-lower-outer-product", OuterProduct, {
  match: ({ result: { type } }) => type.rank === 1 || canUnroll(type),
  build(_, b, { lhs, rhs, acc, kind, result }, mask) {
    if (!rhs.is(anyVector)) return [multiplyInto(b, lhs, broadcast(b, rhs, lhs.type), { kind, acc, mask })];
    return assemble(b, blank(b, result.type), 1, (at) =>
      multiplyInto(b, broadcast(b, extract(b, lhs, at), rhs.type), rhs, {
        kind,
        acc: acc && extract(b, acc, at),
        mask: mask && subvector(b, mask, at),
      }),
    );
  },
});

export const outerProductRules: readonly Rule[] = withLaneLimit([rowByRow]);
