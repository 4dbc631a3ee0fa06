import { type Dialect, opsIn } from "../kit.ts";
import * as ops from "./ops.ts";
import { bytecode, parseUniform } from "./syntax.ts";

export const dialect: Dialect = {
  name: "quant",
  isPartial: true,
  ops: opsIn(ops),
  types: { uniform: parseUniform },
  bytecode,
};
