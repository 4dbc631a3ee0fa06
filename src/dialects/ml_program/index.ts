import { type Dialect, DialectAttr, opsIn } from "../kit.ts";
import * as ops from "./ops.ts";

export const dialect: Dialect = {
  name: "ml_program",
  isPartial: true,
  ops: opsIn(ops),
  attributes: {
    extern(p): DialectAttr {
      const [enclosed] = p.optionalList("<", () => p.type());
      return DialectAttr.get("ml_program", "extern", p.eat(":") ? p.type() : enclosed);
    },
  },
};
