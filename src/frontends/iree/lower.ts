import { loweringRules as affineRules } from "../../dialects/affine/lowering.ts";
import { Executable } from "../../dialects/flow/executable-ops.ts";
import { isHalType } from "../../dialects/hal/ops.ts";
import type { Operation, Rewriter } from "../../dialects/kit.ts";
import { lower } from "../../rewrite/lower.ts";
import { lowerCallingConvention } from "./abi.ts";
import { attentionRules } from "./attention.ts";
import { conversionRules } from "./bitcast.ts";
import { dispatchRules } from "./dispatches.ts";
import { linalgExtRules } from "./linalg-ext.ts";
import { tensorRules } from "./tensors.ts";
import { transformRules } from "./transforms.ts";

function isLeftOver(op: Operation): boolean {
  if (op.def === Executable) return true;
  const variable = op.ask("globalVariable");
  if (variable) return isHalType(variable.type);
  return op.resultCount > 0 && op.results.every(({ type, firstUse }) => isHalType(type) && !firstUse);
}

/** Erases the executables, and the devices, fences and buffers that nothing needs any more. */
function eraseLeftovers(module: Operation, rewriter: Rewriter): void {
  const ops: Operation[] = [];
  module.walk((op) => ops.push(op));
  for (const op of ops.reverse()) if (isLeftOver(op)) rewriter.apply("erase-iree-leftover", op, () => op.erase());
}

/** Turns what IREE has made of a program, up to its `flow` stage, back into linalg on tensors. */
export function lowerIree(module: Operation, rewriter: Rewriter): void {
  const functions = (): Operation[] => module.regions[0].body.ops.filter(({ def }) => def !== Executable);
  for (const fn of functions()) lower(fn, rewriter, dispatchRules);
  lowerCallingConvention(module, rewriter);
  // The builder reads the regions of these ops as plain arithmetic.
  const mappings: Operation[] = [];
  module.walk((op) => op.def.dialect === "iree_linalg_ext" && mappings.push(op));
  for (const op of mappings) lower(op, rewriter, affineRules);
  const rules = [...tensorRules, ...conversionRules, ...linalgExtRules, ...attentionRules, ...transformRules];
  for (const fn of functions()) lower(fn, rewriter, rules);
  eraseLeftovers(module, rewriter);
}
