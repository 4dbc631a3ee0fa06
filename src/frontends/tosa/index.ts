import * as builtin from "../../dialects/builtin/ops.ts";
import type { Dialect, Operation, Rewriter } from "../../dialects/kit.ts";
import { dialect as syntax } from "../../dialects/tosa/index.ts";
import { lower } from "../../rewrite/lower.ts";
import { blockScaledLowerings } from "./block-scaled.ts";
import { controlLowerings, otherLowerings } from "./control.ts";
import { elementwiseLowerings } from "./elementwise.ts";
import { layoutLowerings, shapeLowerings } from "./layout.ts";
import { networkLowerings } from "./network.ts";

const LOWERINGS = [
  ...elementwiseLowerings,
  ...networkLowerings,
  ...layoutLowerings,
  ...shapeLowerings,
  ...blockScaledLowerings,
  ...otherLowerings,
];

function lowerOps(module: Operation, rewriter: Rewriter): void {
  // Branches come first, so that every other op is reached after the ops that give its operands.
  lower(module, rewriter, controlLowerings);
  lower(module, rewriter, LOWERINGS);
  module.walk((op) => {
    if (op.def === builtin.UnrealizedConversionCast && !op.isUsed) rewriter.eraseDead(op);
  });
}

export const dialect: Dialect = { ...syntax, lowering: { ops: lowerOps } };
