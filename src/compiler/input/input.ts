import { loweringRules as affineRules } from "../../dialects/affine/lowering.ts";
import type { Operation, Rewriter } from "../../dialects/kit.ts";
import { lowerings as torchLowerings } from "../../frontends/torch/lowerings.ts";
import { inlineCalls } from "../../passes/inline.ts";
import { eraseDeadSymbols } from "../../passes/symbol-dce.ts";
import { lower } from "../../rewrite/lower.ts";
import { barrierToCall, hintRules } from "../calling/barriers.ts";
import { callRules, lowerIndirectCalls, refuseExternalCalls } from "../calling/calls.ts";
import { addEntryPoints } from "../calling/entry-points.ts";
import { callInitializers, initializersToFunctions, lowerGlobals } from "../calling/globals.ts";
import { recordSignature } from "../calling/signature.ts";
import { ownOpRules } from "../dispatch/to-loops.ts";
import { functionsOf, isExported } from "../functions.ts";
import { branchesToLoop } from "../lowering/branches.ts";
import { bufferRules } from "../lowering/buffers/buffers.ts";
import { flatBuffers } from "../lowering/buffers/descriptors.ts";
import { flatteningRules } from "../lowering/buffers/flat-buffers.ts";
import { checkLifetimes } from "../lowering/buffers/leases.ts";
import { controlRules } from "../lowering/control.ts";
import { expectationRules } from "../lowering/expectations.ts";
import { branchToSelect, irregularRules } from "../lowering/irregular.ts";
import { scalarRules } from "../lowering/scalars.ts";
import { dropWithShape, plainShapes, shapeRules } from "../lowering/shapes.ts";
import { tensorRules } from "../lowering/tensors.ts";
import { vectorArithmeticRules } from "../lowering/vectors/arithmetic.ts";
import { buffersOfNumbers } from "../lowering/vectors/buffers-of-vectors.ts";
import { vectorsAsTensors } from "../lowering/vectors/lanes.ts";
import { vectorMemoryRules } from "../lowering/vectors/memory.ts";
import { vectorMoveRules } from "../lowering/vectors/moves.ts";
import { fitsRegisters, vectorsToRegisters } from "../lowering/vectors/registers/registers.ts";
import { winogradRules } from "../lowering/winograd.ts";
import { demoteIntegers } from "../retyping/demote.ts";
import { narrowFloats } from "../retyping/demote-floats.ts";
import { plainTypes, retype } from "../retyping/retype.ts";
import { refuseOtherElements } from "../retyping/widths.ts";
import type { Target } from "../target.ts";
import { cannotCompile } from "../unsupported.ts";
import { readWeights, type WeightOptions } from "../weights/weights.ts";
import { lowerDialects } from "./dialect-lowerings.ts";
import { shareEqualLayers } from "./share-layers.ts";
import { refuseHugeFunctions } from "./sizes.ts";

export interface InputOptions extends WeightOptions {
  /** Keep `i64` inputs and constants in 32 bits. Inputs that do not fit are an error at run time. */
  readonly demoteI64?: boolean;
  /** Compute in `f32` in place of `f64`. Exported functions still take and give `f64`. */
  readonly demoteF64?: boolean;
}

/** Leaves entry points, the few functions that cannot be inlined into them, and buffers in place of globals. */
function gatherIntoEntryPoints(module: Operation, rewriter: Rewriter, options: InputOptions): void {
  lowerDialects(module, rewriter, "ops");
  readWeights(module, rewriter, options);
  const initializers = initializersToFunctions(module, rewriter);
  lower(module, rewriter, [...callRules, ...affineRules, ...ownOpRules]);
  lower(module, rewriter, [branchesToLoop]);
  lower(module, rewriter, shapeRules);
  lower(module, rewriter, [dropWithShape]);
  retype(module, rewriter, plainShapes);
  functionsOf(module).filter(isExported).forEach(recordSignature);
  retype(module, rewriter, plainTypes);
  lowerDialects(module, rewriter, "types");
  if (options.demoteF64) retype(module, rewriter, narrowFloats);
  addEntryPoints(module);
  callInitializers(module, rewriter, initializers);
  lowerGlobals(module, rewriter);
  lowerIndirectCalls(module, rewriter);
  inlineCalls(module, rewriter, { simplify: () => undefined });
  eraseDeadSymbols(module, rewriter);
}

/** Leaves only the vectors that the target has registers for. */
function lowerVectors(module: Operation, rewriter: Rewriter, target: Target): void {
  const asTensors = [...vectorMoveRules, ...vectorArithmeticRules, ...vectorMemoryRules];
  if (fitsRegisters(module)) {
    vectorsToRegisters(module, rewriter, target, asTensors);
    return;
  }
  lower(module, rewriter, asTensors);
  retype(module, rewriter, vectorsAsTensors);
}

/** Leaves only numbers, tensors, flat buffers and the machine's vectors. */
function lowerTypes(module: Operation, rewriter: Rewriter, target: Target): void {
  lower(module, rewriter, controlRules);
  lowerVectors(module, rewriter, target);
  lower(module, rewriter, bufferRules);
  checkLifetimes(module, rewriter);
  lower(module, rewriter, flatteningRules);
  retype(module, rewriter, flatBuffers);
}

/** Leaves only the ops on those types that fusion knows. */
function lowerOps(module: Operation, rewriter: Rewriter): void {
  lower(module, rewriter, [
    ...affineRules,
    ...scalarRules,
    ...tensorRules,
    ...torchLowerings,
    ...winogradRules,
    ...hintRules,
    ...expectationRules,
    barrierToCall(module),
  ]);
  // Whether an op is regular shows only once all that is inside it has been lowered.
  lower(module, rewriter, [branchToSelect]);
  lower(module, rewriter, irregularRules);
}

function refuseLowered(module: Operation): void {
  const lowered = module.regions[0].body.ops.find(({ def }) => def.dialect === "llvm");
  if (lowered) cannotCompile(lowered, "give the llvm dialect to 'tessera run' or 'tessera translate'");
}

/** Brings a program down to the few ops that fusion knows. */
export function prepareInput(module: Operation, rewriter: Rewriter, target: Target, options: InputOptions): void {
  refuseHugeFunctions(module);
  refuseLowered(module);
  gatherIntoEntryPoints(module, rewriter, options);
  refuseHugeFunctions(module);
  refuseExternalCalls(module);
  retype(module, rewriter, buffersOfNumbers);
  refuseOtherElements(module);
  if (options.demoteI64) demoteIntegers(module, rewriter);
  lowerTypes(module, rewriter, target);
  lowerOps(module, rewriter);
  shareEqualLayers(module);
}
