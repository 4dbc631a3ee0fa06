import type { Pass } from "../../../dialects/kit.ts";
import { convertElementwiseToLinalg, convertTensorToLinalg } from "./from-tensor-ops.ts";
import { convertLinalgToAffineLoops, convertLinalgToParallelLoops } from "./loops.ts";
import { morphOps, specializeGenericOps } from "./morph.ts";

export const passes: readonly Pass[] = [
  convertElementwiseToLinalg,
  convertTensorToLinalg,
  convertLinalgToAffineLoops,
  convertLinalgToParallelLoops,
  specializeGenericOps,
  morphOps,
];
