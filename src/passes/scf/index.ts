import type { Pass } from "../../dialects/kit.ts";
import { forLoopCanonicalization } from "./canonicalization.ts";
import { conversionPasses } from "./conversions.ts";
import { parallelLoopFusion } from "./fusion.ts";
import { parallelLoopTiling } from "./parallel-tiling.ts";
import { forLoopPeeling } from "./peeling.ts";
import { forLoopRangeFolding } from "./range-folding.ts";
import { subsetHoisting } from "./subset-hoisting.ts";

export const passes: readonly Pass[] = [
  ...conversionPasses,
  forLoopCanonicalization,
  forLoopPeeling,
  forLoopRangeFolding,
  parallelLoopFusion,
  parallelLoopTiling,
  subsetHoisting,
];
