import { type AnyOpDef, booleanOption, definePass, type Operation, type Rule } from "../../dialects/kit.ts";
import { applyConversion } from "../../rewrite/conversion/index.ts";
import { isInImpliedBody } from "../implied-bodies.ts";
import { foldingRules } from "../patterns.ts";
import { divisionRules } from "./divisions.ts";
import { hasConstants } from "./expansion.ts";
import { extremumRules } from "./extrema.ts";
import { bf16Casts, f4E2M1Casts, f8E8M0Casts, scalingRules } from "./float-casts.ts";

const RULES: readonly Rule[] = [...divisionRules, ...extremumRules, ...scalingRules];

export const arithExpand = definePass({
  name: "arith-expand",
  summary: "Replaces rounding divisions, extrema and scaling casts by simpler ops of arith",
  options: {
    "include-bf16": booleanOption(false, "Also expand casts between bf16 and f32"),
    "include-f8e8m0": booleanOption(false, "Also expand casts from and to f8E8M0FNU"),
    "include-f4e2m1": booleanOption(false, "Also expand casts from and to f4E2M1FN"),
  },
  requires: ["arith", "math"],
  run(root, rewriter, options) {
    const casts = [
      ...(options["include-bf16"] ? [bf16Casts] : []),
      ...(options["include-f8e8m0"] ? [f8E8M0Casts] : []),
      ...(options["include-f4e2m1"] ? [f4E2M1Casts] : []),
    ];
    const rules = [...RULES, ...casts.flatMap(({ rules }) => rules)];
    // A formula that needs constants cannot be written on a dynamic shape, so such an op stays.
    const mustStay = (op: Operation): boolean =>
      op.results.some(({ type }) => !hasConstants(type)) &&
      !rules.some((rule) => (rule.roots as readonly AnyOpDef[]).includes(op.def) && rule.attempt(op));
    applyConversion(rewriter, root, {
      target: {
        legal: ["arith", "vector"],
        illegal: RULES.flatMap(({ roots }) => roots as readonly AnyOpDef[]),
        isLegal: (op) =>
          isInImpliedBody(op) || mustStay(op) || (casts.some(({ covers }) => covers(op)) ? false : undefined),
      },
      rules,
      foldingRules: foldingRules(rewriter.context),
    });
  },
});
