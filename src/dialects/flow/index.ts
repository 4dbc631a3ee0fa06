import { type Dialect, opsIn } from "../kit.ts";
import * as ops from "./ops.ts";
import { parameterSyntax } from "./parameters.ts";

export const dialect: Dialect = { name: "flow", isPartial: true, ops: opsIn(ops), attributes: parameterSyntax("flow") };
