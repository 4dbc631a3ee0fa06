import { symbolName } from "../../ir/symbols.ts";
import type { PrintOptions } from "../../syntax/op-printer.ts";
import { print } from "../../syntax/print.ts";
import { isMishap, type Mishap, type Toolchain } from "../external/toolchain.ts";
import { checkCompiled } from "../external/trial.ts";
import { describeOutcome, TIME_OUT } from "../reduce/failure.ts";
import { recordBaseline } from "../values/baseline.ts";
import { describeCounterexample } from "../values/report.ts";
import { withRoundingExposed } from "./meaning.ts";
import { mainOf, type Program } from "./program.ts";
import { type Failure, generalized, NO_RULE_FOR_OP, refusedBecause, type Subject, type Verdict } from "./subject.ts";

/** How a compiler says that it lacks a feature or a syntax, or a runner that the pipeline left something unlowered. */
const DECLINES =
  /^error: expected |custom op|unsupported|not supported|unimplemented|not (yet )?implemented|unregistered dialect|LLVMTranslationDialectInterface|LLVM Translation failed|Symbols not found/i;

export interface ToolchainOptions {
  readonly tolerance: number;
  /** How many ops the interpreter may run for one program. */
  readonly maxSteps?: number;
}

/** Another compiler and its runner, against the interpreter. */
export class ToolchainSubject implements Subject {
  readonly batchSize = 1;

  constructor(
    readonly toolchain: Toolchain,
    private readonly options: ToolchainOptions,
  ) {}

  get printOptions(): PrintOptions {
    return this.toolchain.printOptions;
  }

  async test(programs: readonly Program[]): Promise<Verdict[]> {
    const verdicts: Verdict[] = [];
    for (const program of programs) verdicts.push(await this.testOne(program));
    return verdicts;
  }

  private async testOne({ module, inputs }: Program): Promise<Verdict> {
    const { tolerance, maxSteps } = this.options;
    const meaning = await withRoundingExposed(module);
    const fn = mainOf(meaning);
    if (!fn || !inputs) return refusedBecause("it has no function for which inputs can be made");
    const baseline = recordBaseline(fn, { inputs: [inputs], tolerance, maxSteps });
    const run = baseline.runs.find(({ behavior }) => !behavior.stop);
    if (!run) return refusedBecause(`the interpreter stops: ${generalized(baseline.stops[0]?.message ?? "")}`);
    const obstacle = this.toolchain.obstacleTo(baseline.signature);
    if (obstacle) return refusedBecause(generalized(obstacle));

    const executable = await this.toolchain.compile(print(module, this.printOptions));
    const name = `${symbolName(fn)}`;
    const found = isMishap(executable) ? executable : await checkCompiled(executable, name, baseline, run);
    if (!found) return "compared";
    const command = this.toolchain.commandFor({
      function: name,
      signature: baseline.signature,
      args: inputs,
    });
    if (isMishap(found)) return this.verdictOn(found, command);
    const detail = describeCounterexample(found, ["interpreted", "compiled"]);
    return { kind: "wrong-value", cause: "the compiled program gives another result", isNamed: false, detail, command };
  }

  private verdictOn({ step, outcome }: Mishap, command: string): Verdict {
    const message = generalized(outcome.message?.replace(/^error: |: %.*/g, "") ?? "");
    const failure = (kind: Failure["kind"], cause: string): Failure => ({
      kind,
      cause: `the ${step} ${cause}${message && `: ${message}`}`,
      isNamed: kind === "error" && message !== "",
      detail: describeOutcome(outcome),
      command,
    });
    if (outcome.ending === TIME_OUT) return failure("hang", "does not end");
    if ([DECLINES, NO_RULE_FOR_OP].some((words) => words.test(outcome.message ?? "")))
      return refusedBecause(`the ${step} declines it: ${message}`);
    // A wrapper script, such as those of IREE's Python packages, turns a signal into a status above 128.
    const isCrash = typeof outcome.ending === "string" || outcome.ending > 128;
    return isCrash
      ? failure("crash", `crashes (${describeOutcome({ ...outcome, message: undefined })})`)
      : failure("error", "fails");
  }
}
