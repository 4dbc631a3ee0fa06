import { constantInt, producer, type Rule, rule } from "../kit.ts";
import { Add, And, Cmp, MaxS, MaxU, MinS, MinU, Mul, Or, Sub, XOr } from "./ops.ts";

/** op(op(x, c), d) -> op(x, op(c, d)) */
const groupConstants = [Add, Mul, MaxS, MaxU, MinS, MinU, And, Or, XOr].map((def) =>
  rule(`${def.name.replace(".", "-")}-constants`, def, {
    match({ lhs, rhs }) {
      const inner = constantInt(rhs) === undefined ? undefined : producer(lhs, def);
      // Two constants do not fold where the result depends on the width of an index, and would be regrouped forever.
      return constantInt(inner?.rhs) !== undefined && constantInt(inner?.lhs) === undefined && inner;
    },
    build: (inner, b, { rhs }) => b.create(def, { lhs: inner.lhs, rhs: b.create(def, { lhs: inner.rhs, rhs }) }),
  }),
);

/** x - y == 0 -> x == y, and likewise for !=. An order would not survive, since x - y can wrap. */
const compareDifference = rule("index-compare-difference", Cmp, {
  match({ pred, lhs, rhs }) {
    if (pred !== "eq" && pred !== "ne") return undefined;
    const left = constantInt(rhs) === 0n && producer(lhs, Sub);
    const right = constantInt(lhs) === 0n && producer(rhs, Sub);
    return left ? { lhs: left.lhs, rhs: left.rhs } : right && { lhs: right.rhs, rhs: right.lhs };
  },
  build: (operands, b, { pred }) => b.create(Cmp, { pred, ...operands }),
});

export const rules: readonly Rule[] = [...groupConstants, compareDifference];
