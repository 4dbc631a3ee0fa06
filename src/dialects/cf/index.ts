import { type Dialect, opsIn } from "../kit.ts";
import { branchRules } from "./branch-rules.ts";
import * as ops from "./ops.ts";
import { switchRules } from "./switch-rules.ts";

export const dialect: Dialect = {
  name: "cf",
  ops: opsIn(ops),
  requires: ["arith"],
  rules: [...branchRules, ...switchRules],
};
