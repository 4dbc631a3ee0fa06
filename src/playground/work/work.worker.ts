// All that the page asks for is done here, so that it stays responsive and can cancel by ending the worker.

import { compileAndLoad } from "../../api/compile.ts";
import { registerOnDemand } from "../../compiler/on-demand/loaders.ts";
import { Source } from "../../ir/source.ts";
import type { Model } from "../../runtime/model.ts";
import { link, runtimeErrors } from "../../runtime/worker-link.ts";
import { findProblems, type Problem } from "../../tools/analysis/problems.ts";
import { dataflowOf } from "./dataflow.ts";
import { type Drawing, draw } from "./drawing.ts";
import { type Call, type Executed, execute } from "./execute.ts";
import { context, describeError, open, parseProgram, type Submission } from "./program.ts";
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
const model = latest<Model>(
  async (program) => compileAndLoad(await parseProgram(program), { demoteI64: program.demoteI64 }),
  (old) => old.dispose(),
);

const work = {
  open,
  findProblems: async (text: string): Promise<readonly Problem[]> => {
    await registerOnDemand(context, new Source("<input>", text));
    return findProblems(context, text);
  },
  transform,
  draw: async (program: Submission, page: number | undefined): Promise<Drawing> => draw(await dataflow(program), page),
  execute: async (program: Submission, call: Call): Promise<Executed> => execute(await model(program), call),
};
export type Work = typeof work;

link(self, work, { ...runtimeErrors, pack: (error): unknown => runtimeErrors.pack(new Error(describeError(error))) });
