import { materializeConstant } from "../arith/ops.ts";
import { type Dialect, opsIn } from "../kit.ts";
import * as ops from "./ops.ts";

export const dialect: Dialect = {
  name: "vector",
  ops: opsIn(ops),
  requires: ["arith", "ub"],
  attributes: {
    kind: ops.combiningKind.parseBody,
    iterator_type: ops.iteratorType.parseBody,
    punctuation: ops.punctuation.parseBody,
  },
  materializeConstant,
};
