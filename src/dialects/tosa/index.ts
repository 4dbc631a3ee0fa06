import { type Dialect, opsIn } from "../kit.ts";
import * as ops from "./ops.ts";
import { attributeParsers } from "./syntax.ts";
import { mxint8, parseShapeType } from "./types.ts";

export const dialect: Dialect = {
  name: "tosa",
  ops: opsIn(ops),
  requires: ["arith", "cf", "linalg", "math", "quant", "scf", "tensor"],
  types: { shape: parseShapeType, mxint8: () => mxint8 },
  attributes: attributeParsers,
};
