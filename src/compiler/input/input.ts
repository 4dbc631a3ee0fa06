import { loweringRules as affineRules } from "../../dialects/affine/lowering.ts";
import type { Operation, Rewriter } from "../../dialects/kit.ts";
import { inlineCalls } from "../../passes/inline.ts";
import { eraseDeadSymbols } from "../../passes/symbol-dce.ts";
import { functionsOf, isExported } from "../functions.ts";
import { lower } from "../lowering.ts";
import { recordSignature } from "../signature.ts";
import { lowerAttention } from "./attention.ts";
import { barrierToCall, hintRules } from "./barriers.ts";
import { branchesToLoop } from "./branches.ts";
import { bufferRules } from "./buffers.ts";
import { callRules, lowerIndirectCalls, refuseExternalCalls } from "./calls.ts";
import { controlRules } from "./control.ts";
import { demoteIntegers } from "./demote.ts";
import { narrowFloats } from "./demote-floats.ts";
import { flatBuffers } from "./descriptors.ts";
import { addEntryPoints } from "./entry-points.ts";
import { expectationRules } from "./expectations.ts";
import { flatteningRules } from "./flat-buffers.ts";
import { callInitializers, initializersToFunctions, lowerGlobals } from "./globals.ts";
import { branchToSelect, irregularRules } from "./irregular.ts";
import { plainTypes, retype } from "./retype.ts";
import { scalarRules } from "./scalars.ts";
import { dropWithShape, plainShapes, shapeRules } from "./shapes.ts";
import { refuseHugeFunctions } from "./sizes.ts";
import { tensorRules } from "./tensors.ts";
import { tmTensorRules } from "./tm-tensor.ts";
import { vectorArithmeticRules } from "./vector-arithmetic.ts";
import { vectorsAsTensors } from "./vector-lanes.ts";
import { vectorMemoryRules } from "./vector-memory.ts";
import { vectorMoveRules } from "./vector-moves.ts";
import { readWeights, type WeightOptions } from "./weights.ts";
import { refuseOtherElements } from "./widths.ts";
import { winogradRules } from "./winograd.ts";

export interface InputOptions extends WeightOptions {
  /** Keep `i64` inputs and constants in 32 bits. Inputs that do not fit are an error at run time. */
  readonly demoteI64?: boolean;
  /** Compute in `f32` in place of `f64`. Exported functions still take and give `f64`. */
  readonly demoteF64?: boolean;
}

/** Leaves entry points, the few functions that cannot be inlined into them, and buffers in place of globals. */
function gatherIntoEntryPoints(module: Operation, rewriter: Rewriter, options: InputOptions): void {
  readWeights(module, rewriter, options);
  const initializers = initializersToFunctions(module, rewriter);
  lower(module, rewriter, [...callRules, ...affineRules]);
  lower(module, rewriter, [branchesToLoop]);
  lower(module, rewriter, shapeRules);
  lower(module, rewriter, [dropWithShape]);
  retype(module, rewriter, plainShapes);
  functionsOf(module).filter(isExported).forEach(recordSignature);
  retype(module, rewriter, plainTypes);
  if (options.demoteF64) retype(module, rewriter, narrowFloats);
  addEntryPoints(module);
  callInitializers(module, rewriter, initializers);
  lowerGlobals(module, rewriter);
  lowerIndirectCalls(module, rewriter);
  inlineCalls(module, rewriter, { simplify: () => undefined });
  eraseDeadSymbols(module, rewriter);
}

/** Leaves only numbers, tensors and flat buffers. */
function lowerTypes(module: Operation, rewriter: Rewriter): void {
  lower(module, rewriter, [...controlRules, ...vectorMoveRules, ...vectorArithmeticRules, ...vectorMemoryRules]);
  retype(module, rewriter, vectorsAsTensors);
  lower(module, rewriter, bufferRules);
  lower(module, rewriter, flatteningRules);
  retype(module, rewriter, flatBuffers);
}

/** Leaves only the ops on those types that fusion knows. */
function lowerOps(module: Operation, rewriter: Rewriter): void {
  lower(module, rewriter, [
    ...affineRules,
    ...scalarRules,
    ...tensorRules,
    ...tmTensorRules,
    lowerAttention,
    ...winogradRules,
    ...hintRules,
    ...expectationRules,
    barrierToCall(module),
  ]);
  // Whether an op is regular shows only once all that is inside it has been lowered.
  lower(module, rewriter, [branchToSelect]);
  lower(module, rewriter, irregularRules);
}

/** Brings a program down to the few ops that fusion knows. */
export function prepareInput(module: Operation, rewriter: Rewriter, options: InputOptions): void {
  refuseHugeFunctions(module);
  gatherIntoEntryPoints(module, rewriter, options);
  refuseHugeFunctions(module);
  refuseExternalCalls(module);
  refuseOtherElements(module);
  if (options.demoteI64) demoteIntegers(module, rewriter);
  lowerTypes(module, rewriter);
  lowerOps(module, rewriter);
}
