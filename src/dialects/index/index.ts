import { type Dialect, IntegerAttr, i1, indexType, opsIn, type Value } from "../kit.ts";
import * as ops from "./ops.ts";
import { rules } from "./rules.ts";

export const dialect: Dialect = {
  name: "index",
  ops: opsIn(ops),
  attributes: { cmp_predicate: ops.parsePredicate },
  rules,
  materializeConstant(b, value, type): Value | undefined {
    if (!(value instanceof IntegerAttr) || value.type !== type) return undefined;
    if (type === i1) return b.create(ops.BoolConstant, { value: value.value !== 0n });
    return type === indexType ? b.create(ops.Constant, { value }) : undefined;
  },
};
