import type { Pass } from "../rewrite/pass.ts";
import { oneShotBufferize } from "./bufferize/one-shot.ts";
import { deallocationPipeline } from "./buffers/deallocation-pipeline.ts";
import { dropEquivalentBufferResults } from "./buffers/drop-results.ts";
import { bufferLoopHoisting } from "./buffers/loop-hoisting.ts";
import { convertBufferizationToMemRef, emptyTensorToAllocTensor, lowerDeallocations } from "./buffers/lowering.ts";
import { ownershipBasedDeallocation } from "./buffers/ownership.ts";
import { simplifyDeallocations } from "./buffers/simplify-deallocs.ts";
import { canonicalize } from "./canonicalize.ts";
import { convertScfToCf } from "./convert-scf-to-cf.ts";
import { cse } from "./cse.ts";
import { foldMemRefAliasOps } from "./fold-memref-alias-ops.ts";
import { foldTensorSubsetOps } from "./fold-tensor-subset-ops.ts";
import { inline } from "./inline.ts";
import { foldUnitExtentDims } from "./linalg/fold-unit-extent-dims.ts";
import { fuseElementwiseOps } from "./linalg/fuse.ts";
import { generalizeNamedOps } from "./linalg/generalize.ts";
import { convertLinalgToLoops } from "./linalg/to-loops.ts";
import { loopInvariantCodeMotion } from "./loop-invariant-code-motion.ts";
import { lowerAffine } from "./lower-affine.ts";
import { resolveRankedResultDims, resolveResultDims } from "./resolve-result-dims.ts";
import { sccp } from "./sccp.ts";
import { symbolDce } from "./symbol-dce.ts";

/** The core passes, which the library always has. `lazy.ts` loads them by name, and `on-demand.ts` has the others. */
export const allPasses: readonly Pass[] = [
  deallocationPipeline,
  simplifyDeallocations,
  bufferLoopHoisting,
  lowerDeallocations,
  convertBufferizationToMemRef,
  dropEquivalentBufferResults,
  emptyTensorToAllocTensor,
  ownershipBasedDeallocation,
  canonicalize,
  convertLinalgToLoops,
  convertScfToCf,
  cse,
  foldMemRefAliasOps,
  foldTensorSubsetOps,
  foldUnitExtentDims,
  fuseElementwiseOps,
  generalizeNamedOps,
  inline,
  loopInvariantCodeMotion,
  lowerAffine,
  oneShotBufferize,
  resolveRankedResultDims,
  resolveResultDims,
  sccp,
  symbolDce,
];
