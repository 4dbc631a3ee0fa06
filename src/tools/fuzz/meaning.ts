import { lowerDialects } from "../../compiler/input/dialect-lowerings.ts";
import { loadOnDemand } from "../../compiler/on-demand/loaders.ts";
import { allDialects } from "../../dialects/all.ts";
import { Context } from "../../ir/context.ts";
import type { Operation } from "../../ir/operation.ts";
import { Rewriter } from "../../rewrite/rewriter.ts";
import { copyOf } from "../reduce/search.ts";
import { allOps } from "../reduce/strategy.ts";

export const STABLEHLO = "stablehlo";

/** `module` with linalg in place of StableHLO, whose ops hide the sums and functions that may round otherwise. */
export async function withRoundingExposed(module: Operation): Promise<Operation> {
  if (!allOps(module).some(({ def }) => def.dialect === STABLEHLO)) return module;
  const copy = copyOf(module);
  const context = new Context([...allDialects, ...(await loadOnDemand([STABLEHLO]))], true);
  lowerDialects(copy, new Rewriter(context), "ops");
  return copy;
}
