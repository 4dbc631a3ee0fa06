import { type Dialect, opsIn, poisonAttr } from "../kit.ts";
import * as ops from "./ops.ts";

export const dialect: Dialect = {
  name: "ub",
  ops: opsIn(ops),
  attributes: { poison: () => poisonAttr },
  materializeConstant: (b, value, result) => (value === poisonAttr ? b.create(ops.Poison, { result }) : undefined),
};
