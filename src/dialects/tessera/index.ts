import { materializeConstant } from "../arith/ops.ts";
import { type Dialect, opsIn } from "../kit.ts";
import * as ops from "./ops.ts";

/** What the compiler's stages hand to each other, besides MLIR's own ops. */
export const dialect: Dialect = { name: "tessera", ops: opsIn(ops), requires: ["arith"], materializeConstant };
