// All that the page asks for is done here, so that it stays responsive and can cancel by ending the worker.

import { registerOnDemand } from "../../compiler/on-demand/loaders.ts";
import { Source } from "../../ir/source.ts";
import { link, runtimeErrors } from "../../runtime/worker-link.ts";
import { findProblems, type Problem } from "../../tools/analysis/problems.ts";
import { dataflowOf } from "./dataflow.ts";
import { type Drawing, draw, type Wish } from "./drawing.ts";
import { type Call, compileToRun, type Executed, execute } from "./execute.ts";
import { context, describeError, open, type Submission } from "./program.ts";
import { transform } from "./transform.ts";

/** Keeps what `make` made of the latest revision. */
function latest<T>(
  make: (program: Submission) => Promise<T>,
  discard?: (old: T) => void,
): (program: Submission) => Promise<T> {
  let kept: { revision: number; value: T } | undefined;
  return async (program) => {
    if (kept?.revision === program.revision) return kept.value;
    if (kept) discard?.(kept.value);
    kept = undefined;
    kept = { revision: program.revision, value: await make(program) };
    return kept.value;
  };
}

const dataflow = latest(dataflowOf);
const runnable = latest(compileToRun, ({ model }) => model.dispose());

const work = {
  open,
  findProblems: async (text: string): Promise<readonly Problem[]> => {
    await registerOnDemand(context, new Source("<input>", text));
    return findProblems(context, text);
  },
  transform,
  draw: async (program: Submission, wish: Wish): Promise<Drawing> => draw(await dataflow(program), wish),
  execute: async (program: Submission, call: Call): Promise<Executed> => execute(await runnable(program), call),
};
export type Work = typeof work;

link(self, work, { ...runtimeErrors, pack: (error): unknown => runtimeErrors.pack(new Error(describeError(error))) });
