import { materializeConstant } from "../arith/constant.ts";
import { type Dialect, opsIn, type Rule } from "../kit.ts";
import { castRules } from "./cast-rules.ts";
import { elementRules } from "./element-rules.ts";
import { growthRules } from "./growth-rules.ts";
import * as ops from "./ops.ts";
import { mergeReshapes, reshapeRules } from "./reshape-rules.ts";
import { dimOfForgetfulCast, sizeRules } from "./size-rules.ts";
import { overwrittenInsertSlice, sliceRules } from "./slice-rules.ts";

/** The rules that upstream has as folds in place, and so applies in every pass that folds. */
export const tensorFolds: readonly Rule[] = [dimOfForgetfulCast, mergeReshapes, overwrittenInsertSlice];

export const dialect: Dialect = {
  name: "tensor",
  ops: opsIn(ops),
  requires: ["affine", "arith"],
  rules: [...castRules, ...sizeRules, ...elementRules, ...sliceRules, ...reshapeRules, ...growthRules],
  materializeConstant,
};
