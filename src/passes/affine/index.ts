import type { Pass } from "../../dialects/kit.ts";
import { affineLoopCoalescing } from "./coalesce/index.ts";
import { affineExpandIndexOps } from "./expand-index-ops.ts";
import { affineLoopFusion } from "./fusion/index.ts";
import { affineLoopInvariantCodeMotion } from "./hoist.ts";
import { affineLoopNormalize } from "./normalize.ts";
import { normalizeMemRefs } from "./normalize-memrefs.ts";
import { affineParallelize } from "./parallelize.ts";
import { affineScalarReplacement } from "./scalar-replacement.ts";
import { affineSimplifyStructures } from "./simplify-structures.ts";
import { affineLoopTile } from "./tile.ts";
import { affineLoopUnroll } from "./unroll.ts";
import { affineLoopUnrollJam } from "./unroll-jam.ts";

export const passes: readonly Pass[] = [
  affineExpandIndexOps,
  affineLoopCoalescing,
  affineLoopFusion,
  affineLoopInvariantCodeMotion,
  affineLoopNormalize,
  affineLoopTile,
  affineLoopUnroll,
  affineLoopUnrollJam,
  affineParallelize,
  affineScalarReplacement,
  affineSimplifyStructures,
  normalizeMemRefs,
];
