import { type Dialect, opsIn } from "../kit.ts";
import { parsersOf } from "../stablehlo/attribute-forms.ts";
import * as ops from "./ops.ts";

export const dialect: Dialect = {
  name: "chlo",
  ops: opsIn(ops),
  requires: ["stablehlo"],
  attributes: parsersOf([ops.comparisonDirection, ops.comparisonType, ops.precision, ops.raggedDimensions]),
};
