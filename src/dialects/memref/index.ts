import { materializeConstant } from "../arith/ops.ts";
import { type Dialect, opsIn } from "../kit.ts";
import * as ops from "./ops.ts";

export const dialect: Dialect = { name: "memref", ops: opsIn(ops), requires: ["arith"], materializeConstant };
