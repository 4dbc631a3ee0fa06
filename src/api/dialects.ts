import { loadOnDemand } from "../compiler/on-demand/loaders.ts";
import { onDemandNamesIn } from "../compiler/on-demand/names.ts";
import type { Dialect } from "../ir/context.ts";
import { Source } from "../ir/source.ts";

/** Loads the on-demand dialects that a program uses, as the `dialects` of `parse`, `runPasses` and `compileToStage`. */
export function dialectsFor(input: string | Uint8Array): Promise<Dialect[]> {
  return loadOnDemand(onDemandNamesIn(new Source("<input>", input)));
}
