import type { Lowering, Operation, Rewriter } from "../../dialects/kit.ts";
import { ON_DEMAND_NAMES } from "../on-demand/names.ts";

/** Runs one step of each dialect's own lowering. Those of plugins come first, since they may build ops of the others. */
export function lowerDialects(module: Operation, rewriter: Rewriter, step: keyof Lowering): void {
  const order: readonly string[] = ON_DEMAND_NAMES;
  const dialects = rewriter.context.dialects.sort((a, b) => order.indexOf(a.name) - order.indexOf(b.name));
  for (const { lowering } of dialects) lowering?.[step]?.(module, rewriter);
}
