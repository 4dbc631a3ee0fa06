import { type Dialect, opsIn } from "../kit.ts";
import { castRules } from "./cast-rules.ts";
import { compareRules } from "./compare-rules.ts";
import { floatRules } from "./float-rules.ts";
import { integerRules } from "./integer-rules.ts";
import * as ops from "./ops.ts";

export const dialect: Dialect = {
  name: "arith",
  ops: opsIn(ops),
  requires: ["ub"],
  attributes: { overflow: ops.overflowAttr.parseBody, fastmath: ops.fastMathAttr.parseBody },
  rules: [...integerRules, ...floatRules, ...castRules, ...compareRules],
  materializeConstant: ops.materializeConstant,
};
