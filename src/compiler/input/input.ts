import { loweringRules as affineRules } from "../../dialects/affine/lowering.ts";
import type { Operation, Rewriter } from "../../dialects/kit.ts";
import { inlineCalls } from "../../passes/inline.ts";
import { eraseDeadSymbols } from "../../passes/symbol-dce.ts";
import { lower } from "../lowering.ts";
import { demoteIntegers } from "./demote.ts";
import { addEntryPoints } from "./entry-points.ts";
import { scanToLoops } from "./scan.ts";

export interface InputOptions {
  /** Keep `i64` inputs and constants in 32 bits. Inputs that do not fit are an error at run time. */
  readonly demoteI64?: boolean;
}

/** Brings a program down to the few ops that fusion knows. */
export function prepareInput(module: Operation, rewriter: Rewriter, options: InputOptions): void {
  addEntryPoints(module);
  inlineCalls(module, rewriter, { simplify: () => undefined });
  eraseDeadSymbols(module, rewriter);
  if (options.demoteI64) demoteIntegers(module, rewriter);
  lower(module, rewriter, [...affineRules, scanToLoops]);
}
