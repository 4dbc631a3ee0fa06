import { StringAttr } from "../../ir/attributes.ts";
import type { Operation } from "../../ir/operation.ts";
import { UsageError } from "../../rewrite/pass.ts";
import { printChunks } from "../../syntax/print.ts";
import { runsToCompile } from "../../tools/external/trial.ts";
import { type Failing, reduceFailing } from "../../tools/fuzz/findings.ts";
import { headingOf, reasonOf } from "../../tools/fuzz/subject.ts";
import type { ToolchainSubject } from "../../tools/fuzz/toolchain-subject.ts";
import { copyOf } from "../../tools/reduce/search.ts";
import type { ValueOptions } from "../../tools/values/baseline.ts";
import { functionsOf, recordModule } from "../../tools/values/compare.ts";
import { counted } from "../../tools/values/spell.ts";
import type { Output } from "../files.ts";
import type { Shrinking } from "./session.ts";

/** A copy of `module` in which `name` is the only public function. */
function focusedOn(module: Operation, name: string): Operation {
  const copy = copyOf(module);
  for (const [other, fn] of functionsOf(copy))
    fn.setAttribute("sym_visibility", other === name ? undefined : StringAttr.get("private"));
  return copy;
}

/** A reduction that keeps a difference between compiled code and the interpreter, or a failure on the way there. */
export class ValueSession implements Shrinking {
  tried = 0;

  /** Looks for a function and an input on which the toolchain fails. */
  static async begin(
    subject: ToolchainSubject,
    module: Operation,
    options: ValueOptions,
    path: string,
  ): Promise<ValueSession> {
    let agreements = 0;
    let obstacle = "it has no public function";
    for (const [name, baseline] of recordModule(module, options)) {
      obstacle = baseline.obstacle ?? baseline.stops[0]?.message ?? obstacle;
      const focused = focusedOn(module, name);
      for (const { args } of runsToCompile(baseline)) {
        const program = { number: 0, module: focused, inputs: args };
        const [failure] = await subject.test([program]);
        if (typeof failure !== "string") return new ValueSession(subject, { program, failure }, path);
        obstacle = reasonOf(failure) ?? obstacle;
        if (failure === "compared") agreements++;
      }
    }
    throw new UsageError(
      agreements > 0
        ? `the compiled program agrees with the interpreter on ${counted(agreements, "input")}; give one that shows the fault with --input`
        : `the original cannot be tested: ${obstacle}`,
    );
  }

  private constructor(
    private readonly subject: ToolchainSubject,
    public failing: Failing,
    /** What the result's comments call its file. */
    private readonly path: string,
  ) {}

  get best(): Operation {
    return this.failing.program.module;
  }

  get output(): Output {
    const { failure } = this.failing;
    return [headingOf(failure.cause, failure, this.path), ...printChunks(this.best, this.subject.printOptions)];
  }

  async run(onProgress: (step: string, isBetter: boolean) => void): Promise<boolean> {
    let reported = this.failing;
    await reduceFailing(this.subject, this.failing, {
      onBetter: (best) => {
        this.failing = best;
      },
      onProgress: ({ step }) => {
        this.tried++;
        onProgress(step, reported !== this.failing);
        reported = this.failing;
      },
    });
    const [again] = await this.subject.test([this.failing.program]);
    return typeof again !== "string" && again.cause === this.failing.failure.cause;
  }
}
