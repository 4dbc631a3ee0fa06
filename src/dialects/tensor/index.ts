import { materializeConstant } from "../arith/constant.ts";
import { type Dialect, opsIn } from "../kit.ts";
import { castRules } from "./cast-rules.ts";
import { elementRules } from "./element-rules.ts";
import { growthRules } from "./growth-rules.ts";
import * as ops from "./ops.ts";
import { reshapeRules } from "./reshape-rules.ts";
import { sizeRules } from "./size-rules.ts";
import { sliceRules } from "./slice-rules.ts";

export const dialect: Dialect = {
  name: "tensor",
  ops: opsIn(ops),
  requires: ["affine", "arith"],
  rules: [...castRules, ...sizeRules, ...elementRules, ...sliceRules, ...reshapeRules, ...growthRules],
  materializeConstant,
};
