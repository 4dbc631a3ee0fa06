import type { Pass } from "../rewrite/pass.ts";
import { canonicalize } from "./canonicalize.ts";
import { cse } from "./cse.ts";
import { foldMemRefAliasOps } from "./fold-memref-alias-ops.ts";
import { inline } from "./inline.ts";
import { foldUnitExtentDims } from "./linalg/fold-unit-extent-dims.ts";
import { fuseElementwiseOps } from "./linalg/fuse.ts";
import { generalizeNamedOps } from "./linalg/generalize.ts";
import { convertLinalgToLoops } from "./linalg/to-loops.ts";
import { lowerAffine } from "./lower-affine.ts";
import { sccp } from "./sccp.ts";
import { symbolDce } from "./symbol-dce.ts";

/** Every built-in pass. To load only those that a pipeline names, see `lazy.ts`. */
export const allPasses: readonly Pass[] = [
  canonicalize,
  cse,
  foldMemRefAliasOps,
  inline,
  convertLinalgToLoops,
  foldUnitExtentDims,
  fuseElementwiseOps,
  generalizeNamedOps,
  lowerAffine,
  sccp,
  symbolDce,
];
