import { materializeConstant } from "../arith/constant.ts";
import { type Dialect, opsIn } from "../kit.ts";
import { controlRules } from "./control-rules.ts";
import { indexRules } from "./index-rules.ts";
import { mapRules } from "./map-rules.ts";
import * as ops from "./ops.ts";
import { keepingSymbols } from "./subscripts.ts";

export const dialect: Dialect = {
  name: "affine",
  ops: opsIn(ops),
  requires: ["arith", "ub"],
  rules: [...mapRules, ...controlRules.map(keepingSymbols), ...indexRules],
  materializeConstant,
};
