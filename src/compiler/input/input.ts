import { loweringRules as affineRules } from "../../dialects/affine/lowering.ts";
import type { Operation, Rewriter } from "../../dialects/kit.ts";
import { inlineCalls } from "../../passes/inline.ts";
import { eraseDeadSymbols } from "../../passes/symbol-dce.ts";
import { lower } from "../lowering.ts";
import { lowerAttention } from "./attention.ts";
import { barrierToCall, hintRules } from "./barriers.ts";
import { branchesToLoop } from "./branches.ts";
import { callRules, lowerIndirectCalls, refuseExternalCalls } from "./calls.ts";
import { controlRules } from "./control.ts";
import { demoteIntegers } from "./demote.ts";
import { addEntryPoints } from "./entry-points.ts";
import { expectationRules } from "./expectations.ts";
import { branchToSelect, irregularRules } from "./irregular.ts";
import { plainTypes, retype } from "./retype.ts";
import { scalarRules } from "./scalars.ts";
import { tensorRules } from "./tensors.ts";
import { tmTensorRules } from "./tm-tensor.ts";
import { refuseWideNumbers } from "./widths.ts";

export interface InputOptions {
  /** Keep `i64` inputs and constants in 32 bits. Inputs that do not fit are an error at run time. */
  readonly demoteI64?: boolean;
}

/** Brings a program down to the few ops that fusion knows. */
export function prepareInput(module: Operation, rewriter: Rewriter, options: InputOptions): void {
  lower(module, rewriter, [...callRules, ...affineRules]);
  lower(module, rewriter, [branchesToLoop]);
  addEntryPoints(module);
  retype(module, rewriter, plainTypes);
  lowerIndirectCalls(module, rewriter);
  inlineCalls(module, rewriter, { simplify: () => undefined });
  eraseDeadSymbols(module, rewriter);
  refuseExternalCalls(module);
  refuseWideNumbers(module);
  if (options.demoteI64) demoteIntegers(module, rewriter);
  lower(module, rewriter, [
    ...affineRules,
    ...controlRules,
    ...scalarRules,
    ...tensorRules,
    ...tmTensorRules,
    lowerAttention,
    ...hintRules,
    ...expectationRules,
    barrierToCall(module),
  ]);
  // Whether an op is regular shows only once all that is inside it has been lowered.
  lower(module, rewriter, [branchToSelect]);
  lower(module, rewriter, irregularRules);
}
