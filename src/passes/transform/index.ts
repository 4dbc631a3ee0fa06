import { allPasses } from "../all.ts";
import { loadOnDemandPasses, ON_DEMAND_PASS_NAMES } from "../on-demand.ts";
import { transformInterpreter } from "./interpreter.ts";
import type { Pass } from "./kit.ts";

/** A script may apply any other pass, and cannot wait for it to load. */
export async function loadPasses(): Promise<{ passes: Pass[] }> {
  const others = await loadOnDemandPasses(ON_DEMAND_PASS_NAMES.filter((name) => !name.startsWith("transform-")));
  return { passes: [transformInterpreter([...allPasses, ...others])] };
}
