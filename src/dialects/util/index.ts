import { type Dialect, opsIn } from "../kit.ts";
import * as ops from "./ops.ts";

export const dialect: Dialect = { name: "util", isPartial: true, ops: opsIn(ops) };
