import { type Dialect, opsIn } from "../kit.ts";
import * as ops from "./ops.ts";

export const dialect: Dialect = { name: "tm_tensor", isPartial: true, ops: opsIn(ops) };
