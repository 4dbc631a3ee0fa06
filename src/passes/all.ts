import type { Pass } from "../rewrite/pass.ts";
import { canonicalize } from "./canonicalize.ts";
import { cse } from "./cse.ts";
import { foldMemRefAliasOps } from "./fold-memref-alias-ops.ts";
import { inline } from "./inline.ts";
import { lowerAffine } from "./lower-affine.ts";
import { sccp } from "./sccp.ts";
import { symbolDce } from "./symbol-dce.ts";

/** Every built-in pass. To load only those that a pipeline names, see `lazy.ts`. */
export const allPasses: readonly Pass[] = [canonicalize, cse, foldMemRefAliasOps, inline, lowerAffine, sccp, symbolDce];
