import * as arith from "../arith/ops.ts";
import { ArrayAttr, ComplexType, type Dialect, opsIn } from "../kit.ts";
import { complexArithmetic } from "../linalg/scalar-functions.ts";
import * as ops from "./ops.ts";

for (const def of [...ops.BINARY_OPS, ops.Re, ops.Im, ops.Create]) complexArithmetic.set(def.name, def);

export const dialect: Dialect = {
  name: "complex",
  ops: opsIn(ops),
  requires: ["arith"],
  materializeConstant: (b, value, type) =>
    value instanceof ArrayAttr && type instanceof ComplexType
      ? b.create(ops.Constant, { value, complex: type })
      : b.create(arith.Constant, { value }),
};
