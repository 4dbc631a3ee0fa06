import { type Dialect, opsIn } from "../kit.ts";
import * as ops from "./ops.ts";

export const dialect: Dialect = { name: "bufferization", ops: opsIn(ops), requires: ["arith", "memref", "tensor"] };
