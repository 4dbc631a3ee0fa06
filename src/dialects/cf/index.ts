import { constantBool, type Dialect, opsIn, rule } from "../kit.ts";
import * as ops from "./ops.ts";

/** assert(true) -> nothing */
const dropTrueAssert = rule("drop-true-assert", ops.Assert, {
  match: ({ arg }) => constantBool(arg),
  build: () => [],
});

export const dialect: Dialect = { name: "cf", ops: opsIn(ops), requires: ["arith"], rules: [dropTrueAssert] };
