import type { Pass } from "../../dialects/kit.ts";
import { eliminateEmptyTensors } from "./empty-tensors.ts";
import { expandRealloc } from "./expand-realloc.ts";
import { bufferResultsToOutParams } from "./out-params.ts";
import { bufferHoisting, promoteBuffersToStack } from "./placement.ts";

/** The passes of this folder that load on demand. */
export const passes: readonly Pass[] = [
  bufferHoisting,
  bufferResultsToOutParams,
  eliminateEmptyTensors,
  expandRealloc,
  promoteBuffersToStack,
];
