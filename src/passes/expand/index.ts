import type { Pass } from "../../dialects/kit.ts";
import { arithExpand } from "./arith.ts";
import { convertComplexToStandard } from "./complex.ts";
import { convertMathToLibm } from "./libm.ts";
import { mathExpandOps } from "./math.ts";
import { convertShapeToStd } from "./shape.ts";
import { expandStridedMetadata } from "./strided-metadata.ts";

export const passes: readonly Pass[] = [
  arithExpand,
  convertComplexToStandard,
  convertMathToLibm,
  convertShapeToStd,
  expandStridedMetadata,
  mathExpandOps,
];
