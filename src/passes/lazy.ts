import type { Pass } from "../rewrite/pass.ts";

/** Each core pass by name, loaded when it is asked for. */
export const PASS_LOADERS: Readonly<Record<string, () => Promise<Pass>>> = {
  "buffer-deallocation-pipeline": async () => (await import("./buffers/deallocation-pipeline.ts")).deallocationPipeline,
  "buffer-deallocation-simplification": async () =>
    (await import("./buffers/simplify-deallocs.ts")).simplifyDeallocations,
  "buffer-loop-hoisting": async () => (await import("./buffers/loop-hoisting.ts")).bufferLoopHoisting,
  "bufferization-lower-deallocations": async () => (await import("./buffers/lowering.ts")).lowerDeallocations,
  "convert-bufferization-to-memref": async () => (await import("./buffers/lowering.ts")).convertBufferizationToMemRef,
  "drop-equivalent-buffer-results": async () => (await import("./buffers/drop-results.ts")).dropEquivalentBufferResults,
  "empty-tensor-to-alloc-tensor": async () => (await import("./buffers/lowering.ts")).emptyTensorToAllocTensor,
  "ownership-based-buffer-deallocation": async () =>
    (await import("./buffers/ownership.ts")).ownershipBasedDeallocation,
  canonicalize: async () => (await import("./canonicalize.ts")).canonicalize,
  "convert-linalg-to-loops": async () => (await import("./linalg/to-loops.ts")).convertLinalgToLoops,
  "convert-scf-to-cf": async () => (await import("./convert-scf-to-cf.ts")).convertScfToCf,
  cse: async () => (await import("./cse.ts")).cse,
  "fold-memref-alias-ops": async () => (await import("./fold-memref-alias-ops.ts")).foldMemRefAliasOps,
  "fold-tensor-subset-ops": async () => (await import("./fold-tensor-subset-ops.ts")).foldTensorSubsetOps,
  inline: async () => (await import("./inline.ts")).inline,
  "linalg-fold-unit-extent-dims": async () => (await import("./linalg/fold-unit-extent-dims.ts")).foldUnitExtentDims,
  "linalg-fuse-elementwise-ops": async () => (await import("./linalg/fuse.ts")).fuseElementwiseOps,
  "linalg-generalize-named-ops": async () => (await import("./linalg/generalize.ts")).generalizeNamedOps,
  "loop-invariant-code-motion": async () => (await import("./loop-invariant-code-motion.ts")).loopInvariantCodeMotion,
  "lower-affine": async () => (await import("./lower-affine.ts")).lowerAffine,
  "one-shot-bufferize": async () => (await import("./bufferize/one-shot.ts")).oneShotBufferize,
  "resolve-ranked-shaped-type-result-dims": async () =>
    (await import("./resolve-result-dims.ts")).resolveRankedResultDims,
  "resolve-shaped-type-result-dims": async () => (await import("./resolve-result-dims.ts")).resolveResultDims,
  sccp: async () => (await import("./sccp.ts")).sccp,
  "symbol-dce": async () => (await import("./symbol-dce.ts")).symbolDce,
};
