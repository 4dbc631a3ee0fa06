import { type Dialect, opsIn } from "../kit.ts";
import { integerRules } from "./integer-rules.ts";
import * as ops from "./ops.ts";

export const dialect: Dialect = {
  name: "arith",
  ops: opsIn(ops),
  requires: ["ub"],
  attributes: { overflow: ops.overflowAttr.parseBody, fastmath: ops.fastMathAttr.parseBody },
  rules: integerRules,
  materializeConstant: ops.materializeConstant,
};
