import { boolAttr, defineOp, i64Attr } from "../kit.ts";
import { INS_AND_OUTS, insAndOuts, RESULTS } from "../shared/ins-and-outs.ts";
import {
  DIMENSION,
  evaluateScan,
  evaluateSort,
  evaluateTopk,
  verifyScan,
  verifySort,
  verifyTopk,
} from "../shared/line-ops.ts";

export const Scan = defineOp("tm_tensor.scan", {
  summary: "The running totals along a dimension, and the last of each line",
  ...insAndOuts,
  attributes: { dimension: i64Attr, inclusive: boolAttr },
  regions: { region: "oneBlock" },
  format: `${DIMENSION} \`inclusive\` \`(\` $inclusive \`)\` attr-dict ${INS_AND_OUTS} $region ${RESULTS}`,
  verify: verifyScan,
  evaluate: evaluateScan,
});

export const Sort = defineOp("tm_tensor.sort", {
  summary: "Sorts its outputs together along a dimension; its region says whether two places are in order",
  ...insAndOuts,
  attributes: { dimension: i64Attr },
  regions: { region: "oneBlock" },
  format: `attr-dict ${DIMENSION} ${INS_AND_OUTS} $region ${RESULTS}`,
  verify: verifySort,
  evaluate: evaluateSort,
});

export const Topk = defineOp("tm_tensor.topk", {
  summary: "Merges the best values along a dimension, and their indices, into its sorted outputs",
  ...insAndOuts,
  attributes: { dimension: i64Attr },
  regions: { region: "oneBlock" },
  format: `attr-dict ${DIMENSION} ${INS_AND_OUTS} $region ${RESULTS}`,
  verify: verifyTopk,
  evaluate: evaluateTopk,
});
