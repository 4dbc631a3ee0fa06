import { materializeConstant } from "../arith/constant.ts";
import { type Dialect, opsIn } from "../kit.ts";
import * as ops from "./ops.ts";

export const dialect: Dialect = {
  name: "tensor",
  ops: opsIn(ops),
  requires: ["affine", "arith"],
  materializeConstant,
};
