import type { Step } from "../../tools/bisect/history.ts";
import { type Findings, investigate } from "../../tools/bisect/investigate.ts";
import type { Court } from "../../tools/bisect/judge.ts";
import {
  describeChange,
  describeCoverage,
  describeFault,
  describeStep,
  describeSuspects,
} from "../../tools/bisect/report.ts";
import type { Fault } from "../../tools/bisect/search.ts";
import { COMPILED_TOLERANCE } from "../../tools/external/trial.ts";
import { commented } from "../../tools/fuzz/subject.ts";
import { describeOutcome, TIME_OUT } from "../../tools/reduce/failure.ts";
import type { ValueOptions } from "../../tools/values/baseline.ts";
import { counted } from "../../tools/values/spell.ts";
import { type Launcher, type Words, withPath } from "../external/launcher.ts";
import { foreignContext, type Reader, readWithFlag } from "../external/reader.ts";
import { runWithFlag, TOOLCHAIN_LIMIT_SECONDS } from "../external/toolchains.ts";
import { spellCommand } from "../external/words.ts";
import { writeOutput } from "../files.ts";
import { countFlag, type FlagValues, textFlag } from "../flags.ts";
import { clearProgress, showProgress } from "../progress.ts";
import { valueFlags } from "../values/flags.ts";
import { valueOptionsOf } from "../values/options.ts";
import type { Evidence } from "./evidence.ts";
import { Isolation, type Reproducer } from "./isolate.ts";
import { finishersOf } from "./setting.ts";

export const STATUS = { clean: 0, found: 1, unknown: 2 };
const REDUCE_SECONDS = 60;
/** A whole compiler's log has hundreds of versions to interpret. */
const IREE_SAMPLES = 12;
/** A longer reproducer is only written to a file. */
const MAX_SHOWN_LINES = 60;

export const bisectFlags = {
  o: textFlag("FILE", "Write the reduced input of the guilty pass here"),
  source: textFlag("FILE", "The program that a log is of, so that its first pass is tested too"),
  timeout: countFlag(`A run of the tool that takes more seconds counts as a hang (${TOOLCHAIN_LIMIT_SECONDS})`, 1),
  "reduce-time": countFlag(`Reduce for at most this many seconds (${REDUCE_SECONDS})`),
  "read-with": readWithFlag,
  "run-with": runWithFlag,
  ...valueFlags,
};

export interface Setting {
  readonly given: FlagValues<typeof bisectFlags>;
  readonly launcher: Launcher;
  /** The command, and its tool as a reader. A log may be of a tool that is not at hand. */
  readonly tool: Words | undefined;
  readonly reader: Reader | undefined;
  readonly isIree: boolean;
  readonly limitSeconds: number;
  /** Unless the command was run for its log. */
  readonly log: { readonly path: string; readonly hasSource: boolean } | undefined;
}

/** Finds the guilty pass, and reports on it. */
export class Bisection {
  private readonly court: Court;
  private readonly valueDefaults: ValueOptions;
  private hasSpoken = false;

  constructor(
    private readonly setting: Setting,
    private readonly evidence: Evidence,
  ) {
    const { given, reader, isIree } = setting;
    this.court = { contextFor: foreignContext, transform: reader?.customForm.bind(reader) };
    const isCompiled = isIree || given["run-with"] !== undefined;
    this.valueDefaults = {
      seed: given.seed,
      tolerance: given.tolerance ?? (isCompiled ? COMPILED_TOLERANCE : undefined),
      // Compiled code can be given neither.
      ...(isCompiled && { poison: false, overlap: false }),
      samples: given.samples ?? (isIree ? IREE_SAMPLES : undefined),
    };
  }

  /** Gives the exit status. */
  async run(): Promise<number> {
    const { history, failure } = this.evidence;
    const { stopped } = history;
    // In a log, a pass that does not end may only be where the user cut it.
    if (stopped && (failure || stopped.isFailed)) return this.reportStop(stopped);
    if (failure) {
      this.say(
        `The command fails outside any pass, after ${counted(history.passCount, "run")} of one: ${describeOutcome(failure)}`,
      );
      return STATUS.unknown;
    }
    const findings = await this.investigate();
    const status = findings.guilty ? await this.reportFault(findings, findings.guilty) : this.reportNoFault(findings);
    this.say(describeCoverage(findings, history.strayCount));
    return status;
  }

  private say(...paragraphs: (string | undefined)[]): void {
    clearProgress();
    for (const text of paragraphs.filter((each) => each !== undefined)) {
      writeOutput("-", [`${this.hasSpoken ? "\n" : ""}${text.trimEnd()}\n`]);
      this.hasSpoken = true;
    }
  }

  private describe(step: Step): string {
    const { log } = this.setting;
    return describeStep(step) + (log ? ` (${log.path}:${step.line})` : "");
  }

  private investigate(): Promise<Findings> {
    const { given, launcher, tool, reader, limitSeconds, log } = this.setting;
    return investigate(this.evidence.history, {
      court: this.court,
      finishers: tool && reader ? finishersOf(launcher, tool, reader, given["run-with"], limitSeconds) : [],
      thorough: log !== undefined,
      valueOptionsFor: (module) => ({ ...valueOptionsOf(given, module), ...this.valueDefaults }),
      onProgress: (step, tested) => showProgress(`${counted(tested, "dump")} so far; testing ${describeStep(step)}`),
    });
  }

  private async reportStop(step: Step): Promise<number> {
    const { failure } = this.evidence;
    const verb = failure?.ending === TIME_OUT ? `does not end in ${this.setting.limitSeconds} s` : "fails";
    this.say(
      `This pass ${verb}: ${this.describe(step)}`,
      failure?.ending === TIME_OUT ? undefined : failure && describeOutcome(failure),
    );
    this.reportReproducer(await this.isolationOf(step)?.ofFailure());
    return STATUS.found;
  }

  private async reportFault(findings: Findings, { step, fault }: { step: Step; fault: Fault }): Promise<number> {
    const { suspects, judge, finisher } = findings;
    const deed = fault.kind === "invalid" ? "leaves invalid IR" : "changes a result";
    const isolation = this.isolationOf(step);
    if (suspects.length > 0) {
      const doubt = `That is the first dump that shows it, but these before it could not be tested:`;
      this.say(
        `This pass, or one of the ${suspects.length} before it, ${deed}: ${this.describe(step)}`,
        describeFault(fault),
      );
      this.say([doubt, ...describeSuspects(suspects)].join("\n"));
      return STATUS.found;
    }
    this.say(`This pass ${deed}: ${this.describe(step)}`, describeFault(fault));
    const reproducer = await (fault.kind === "invalid"
      ? isolation?.ofFailure()
      : isolation?.ofWrongResult(judge, finisher, this.valueDefaults));
    if (!reproducer?.isReduced) this.say(describeChange(step));
    this.reportReproducer(reproducer);
    return STATUS.found;
  }

  private reportNoFault({ suspects, obstacle }: Findings): number {
    const { log, given, isIree } = this.setting;
    const { stopped, passCount } = this.evidence.history;
    const cut =
      stopped && `The log ends inside this pass, as it would after a crash or a hang: ${this.describe(stopped)}`;
    const first =
      log && !log.hasSource ? " The log lacks the input, so its first pass is tested only with --source." : "";
    if (obstacle) this.say("No verdict on the results.", cut);
    else if (suspects.length === 0) this.say(`No fault found in ${counted(passCount, "run")} of a pass.${first}`, cut);
    else {
      const runner = isIree ? "iree-compile on the PATH" : "--run-with=mlir-runner";
      const hint =
        given["run-with"] === undefined && !(isIree && this.setting.tool) ? ` They may be with ${runner}.` : "";
      this.say(
        [`No fault found, but the last passes could not be tested.${hint}`, ...describeSuspects(suspects)].join("\n"),
        cut,
      );
    }
    return obstacle || stopped || suspects.length > 0 ? STATUS.unknown : STATUS.clean;
  }

  private isolationOf(step: Step): Isolation | undefined {
    const { given, reader, tool, limitSeconds } = this.setting;
    if (!reader || step.pass.argument === undefined || step.nesting.length === 0) return undefined;
    return new Isolation(step, {
      reader,
      court: this.court,
      command: tool ?? [],
      limitSeconds,
      reduceSeconds: given["reduce-time"] ?? REDUCE_SECONDS,
      onProgress: (tried): void => showProgress(`Reducing the input of the pass: ${counted(tried, "candidate")}`),
    });
  }

  private reportReproducer(reproducer: Reproducer | undefined): void {
    if (!reproducer) {
      this.say("Its input is not reduced. That takes the tool, after '--', and a log that gives the pass's flag.");
      return;
    }
    const { text, command, symptom, isReduced } = reproducer;
    const path = this.setting.given.o;
    const run = commented(`RUN: ${spellCommand(withPath(command, "%s"))}`);
    const file = run + text + (symptom === undefined ? "" : commented(symptom));
    const what =
      symptom === undefined
        ? "The pass does not show the fault when it runs alone. Its whole input"
        : `Its input${isReduced ? ", reduced" : ""}`;
    if (path !== undefined && path !== "-") {
      writeOutput(path, [file]);
      this.say(`${what}: ${path}`);
    } else if (path === "-" || (symptom !== undefined && text.split("\n").length <= MAX_SHOWN_LINES))
      this.say(`${what}:\n${file}`);
    else this.say(`${what}: give -o FILE to save it.`);
  }
}
