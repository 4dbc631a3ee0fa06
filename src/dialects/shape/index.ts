import { type Dialect, opsIn, type Type } from "../kit.ts";
import { materializeConstant } from "./constant-ops.ts";
import * as ops from "./ops.ts";
import { rules } from "./rules.ts";

const TYPES = [ops.shapeType, ops.sizeType, ops.valueShapeType, ops.witnessType];

export const dialect: Dialect = {
  name: "shape",
  ops: opsIn(ops),
  requires: ["arith", "tensor", "ub"],
  allowsUnknownOps: true,
  types: Object.fromEntries(TYPES.map((type) => [type.body, (): Type => type])),
  rules,
  materializeConstant,
};
