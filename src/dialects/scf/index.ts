import { keepingSymbols } from "../affine/subscripts.ts";
import { type Dialect, opsIn } from "../kit.ts";
import { regionFlowRules } from "../shared/region-flow-rules.ts";
import { forRules } from "./for-rules.ts";
import { forallRules } from "./forall-rules.ts";
import { ifRules } from "./if-rules.ts";
import { inliningRules } from "./inlining-rules.ts";
import * as ops from "./ops.ts";
import { parallelRules } from "./parallel-rules.ts";
import { whileRules } from "./while-rules.ts";

export const dialect: Dialect = {
  name: "scf",
  ops: opsIn(ops),
  requires: ["arith", "cf"],
  rules: [
    ...forRules,
    ...forallRules,
    ...ifRules,
    ...inliningRules,
    ...parallelRules,
    ...whileRules,
    ...regionFlowRules("scf", [ops.ExecuteRegion, ops.For, ops.If, ops.IndexSwitch, ops.While]),
  ].map(keepingSymbols),
};
