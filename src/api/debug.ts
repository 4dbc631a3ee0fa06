import type { Operation } from "../ir/operation.ts";
import { type Blame, blame } from "../tools/blame/blame.ts";
import type { ValueOptions } from "../tools/values/baseline.ts";
import { recordModule } from "../tools/values/compare.ts";
import { createContext, pipelineFor, type RunPassesOptions } from "./ir.ts";

export type { Blame } from "../tools/blame/blame.ts";
export { type BlameStyle, formatBlame } from "../tools/blame/format.ts";
export * from "../tools/trace/index.ts";
export * from "../tools/values/index.ts";

export interface BlameOptions extends Omit<RunPassesOptions, "instrumentations" | "verifyEach"> {
  /** Also blame a pass that changes a result. `{}` asks for that with generated inputs. */
  readonly values?: ValueOptions;
}

/** Which pass and rule of `pipeline` go wrong on `module`, if any do. The module is not changed. */
export function blamePasses(module: Operation, pipeline: string, options: BlameOptions = {}): Blame | undefined {
  const { values } = options;
  const resolved = pipelineFor(module, pipeline, options.passes);
  return blame(
    { context: createContext(options), pipeline: resolved, input: module },
    values && recordModule(module, values),
    values,
  );
}
export {
  type AsyncTest,
  type ParallelOptions,
  type Progress as ReduceProgress,
  type ReduceOptions,
  reduce,
  reduceSync,
} from "../tools/reduce/reduce.ts";
