import { materializeConstant } from "../arith/ops.ts";
import { type Dialect, opsIn } from "../kit.ts";
import { enumAttributes } from "./attributes.ts";
import { castRules } from "./cast-rules.ts";
import { copyRules } from "./copy-rules.ts";
import { fillRules } from "./fill-rules.ts";
import * as ops from "./ops.ts";
import { packRules } from "./pack-rules.ts";

export const dialect: Dialect = {
  name: "linalg",
  ops: opsIn(ops),
  requires: ["affine", "arith", "math", "memref", "tensor"],
  attributes: Object.fromEntries(Object.entries(enumAttributes).map(([name, kind]) => [name, kind.parseBody])),
  rules: [...castRules, ...copyRules, ...fillRules, ...packRules],
  materializeConstant,
};
