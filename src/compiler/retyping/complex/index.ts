// The complex dialect, with its lowering: each complex value becomes two real ones, so no later stage sees any.
import { dialect as syntax } from "../../../dialects/complex/index.ts";
import { type Dialect, ruleForAny } from "../../../dialects/kit.ts";
import * as linalg from "../../../dialects/linalg/ops.ts";
import { lower } from "../../../rewrite/lower.ts";
import { retype } from "../retype.ts";
import { interleaveAtEntries } from "./entries.ts";
import { holdsComplex, splitIntoParts } from "./parts.ts";

/** A named op takes a fixed number of operands, and a generic any. */
const generalize = ruleForAny("generalize-complex-op", (def) => def.dialect === "linalg" && def !== linalg.Generic, {
  match: (op) => op.operands.some(holdsComplex) && op.ask("structured"),
  build: (nest, b) => linalg.generalize(b, nest).results,
});

export const dialect: Dialect = {
  ...syntax,
  lowering: {
    types(module, rewriter): void {
      lower(module, rewriter, [generalize]);
      interleaveAtEntries(module);
      retype(module, rewriter, splitIntoParts);
    },
  },
};
