import type { Pass } from "../../dialects/kit.ts";
import { controlFlowSink } from "./control-flow-sink.ts";
import { mem2reg } from "./mem2reg.ts";
import { intRangeOptimizations, unsignedWhenEquivalent } from "./range-passes.ts";
import { removeDeadValues } from "./remove-dead-values.ts";
import { sroa } from "./sroa.ts";
import { duplicateFunctionElimination, stripDebugInfo, symbolPrivatize } from "./symbols.ts";

export const passes: readonly Pass[] = [
  controlFlowSink,
  duplicateFunctionElimination,
  intRangeOptimizations,
  mem2reg,
  removeDeadValues,
  sroa,
  stripDebugInfo,
  symbolPrivatize,
  unsignedWhenEquivalent,
];
