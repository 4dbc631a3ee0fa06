import { UsageError } from "../rewrite/pass.ts";
import { ON_DEMAND_PASS_NAMES } from "./on-demand.ts";
import { UPSTREAM_PASS_NAMES } from "./upstream-names.ts";

/** For a pass that is not on offer: says why, if its name is no mistake. */
export function refuseMissingPass(name: string): void {
  if (ON_DEMAND_PASS_NAMES.includes(name))
    throw new UsageError(`the pass '${name}' loads on demand: give the options of 'await passesFor(pipeline)'`);
  if (UPSTREAM_PASS_NAMES.trim().split(/\s+/).includes(name))
    throw new UsageError(`'${name}' is a pass of mlir-opt that Tessera does not have`);
}
