import { materializeConstant } from "../arith/ops.ts";
import { type Dialect, opsIn } from "../kit.ts";
import { arithmeticRules } from "./arithmetic-rules.ts";
import { elementRules } from "./element-rules.ts";
import { extractRules } from "./extract-rules.ts";
import { maskRules } from "./mask-rules.ts";
import { memoryRules } from "./memory-rules.ts";
import * as ops from "./ops.ts";
import { shapeRules } from "./shape-rules.ts";
import { sliceRules } from "./slice-rules.ts";
import { transferRules } from "./transfer-rules.ts";

export const dialect: Dialect = {
  name: "vector",
  ops: opsIn(ops),
  requires: ["arith", "tensor", "ub"],
  attributes: {
    kind: ops.combiningKind.parseBody,
    iterator_type: ops.iteratorType.parseBody,
    punctuation: ops.punctuation.parseBody,
  },
  rules: [
    extractRules,
    elementRules,
    maskRules,
    shapeRules,
    sliceRules,
    arithmeticRules,
    transferRules,
    memoryRules,
  ].flat(),
  materializeConstant,
};
