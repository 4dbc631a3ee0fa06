import { materializeConstant } from "../arith/ops.ts";
import { type Dialect, opsIn } from "../kit.ts";
import { enumAttributes } from "./attributes.ts";
import * as ops from "./ops.ts";

export const dialect: Dialect = {
  name: "linalg",
  ops: opsIn(ops),
  requires: ["affine", "arith", "math", "memref", "tensor"],
  attributes: Object.fromEntries(Object.entries(enumAttributes).map(([name, kind]) => [name, kind.parseBody])),
  materializeConstant,
};
