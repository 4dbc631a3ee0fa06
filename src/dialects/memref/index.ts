import { materializeConstant } from "../arith/ops.ts";
import { type Dialect, opsIn, type Rule } from "../kit.ts";
import { allocationRules } from "./allocation-rules.ts";
import { castFolds, copyRules } from "./cast-rules.ts";
import * as ops from "./ops.ts";
import { queryFolds, queryRules } from "./query-rules.ts";
import { reshapeRules } from "./reshape-rules.ts";
import { sliceFolds, sliceRules } from "./slice-rules.ts";

/** The rules that are as harmless as folds, which passes apply too. Static metadata is read before its cast goes. */
export const memrefFolds: readonly Rule[] = [...queryFolds, ...castFolds, ...sliceFolds];

export const dialect: Dialect = {
  name: "memref",
  ops: opsIn(ops),
  requires: ["arith"],
  rules: [...memrefFolds, ...allocationRules, ...copyRules, ...queryRules, ...sliceRules, ...reshapeRules],
  materializeConstant,
};
