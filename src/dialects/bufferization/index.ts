import { type Dialect, opsIn } from "../kit.ts";
import { conversionRules } from "./conversion-rules.ts";
import * as ops from "./ops.ts";
import { ownershipRules } from "./ownership-rules.ts";

export const dialect: Dialect = {
  name: "bufferization",
  ops: opsIn(ops),
  requires: ["arith", "memref", "tensor"],
  rules: [...conversionRules, ...ownershipRules],
};
