import { DiagnosticError } from "../../ir/diagnostics.ts";
import type { Operation } from "../../ir/operation.ts";
import { Source } from "../../ir/source.ts";
import { print } from "../../syntax/print.ts";
import type { Step } from "../../tools/bisect/history.ts";
import { type Court, type Finisher, Judge } from "../../tools/bisect/judge.ts";
import { describeFault } from "../../tools/bisect/report.ts";
import { isFault } from "../../tools/bisect/search.ts";
import { describeOutcome, isSameFailure, type Outcome, TIME_OUT } from "../../tools/reduce/failure.ts";
import { reduce } from "../../tools/reduce/reduce.ts";
import type { ValueOptions } from "../../tools/values/baseline.ts";
import type { Words } from "../external/launcher.ts";
import type { Reader } from "../external/reader.ts";

/** One pass that takes longer than this on a candidate hangs. */
const CANDIDATE_SECONDS = 5;
const CANDIDATE_SAMPLES = 40;

/** The input of the guilty pass, and the command that runs that pass alone. */
export interface Reproducer {
  readonly text: string;
  readonly command: Words;
  /** What goes wrong on `text`. Nothing, if the pass alone does not show the fault. */
  readonly symptom: string | undefined;
  readonly isReduced: boolean;
}

/** Runs the pass on a program, and says what goes wrong. `module` is the program, if it is a candidate. */
type Probe = (text: string, module?: Operation) => Promise<string | undefined>;

/** The options that the log gives the pass, then each that the command does, and then none. */
function optionsToTry({ pass: { argument, options } }: Step, command: Words): string[] {
  const given = command.flatMap((word) => {
    const [, name, value] = /^--?([\w-]+)=(.*)$/s.exec(word) ?? [];
    if (name === argument) return [`{${value.replace(/^\{(.*)\}$/s, "$1")}}`];
    const inPipeline = word.matchAll(/([\w-]+)(\{(?:[^{}]|\{[^{}]*\})*\})/g);
    return [...inPipeline].filter((match) => match[1] === argument).map((match) => match[2]);
  });
  return [...new Set([...(options ? [options] : []), ...given, ""])];
}

export interface IsolationOptions {
  readonly reader: Reader;
  readonly court: Court;
  /** The user's, which may hold the options of the pass. */
  readonly command: Words;
  readonly limitSeconds: number;
  readonly reduceSeconds: number;
  onProgress(tried: number): void;
}

/** Runs the guilty pass by itself, and shrinks its input. */
export class Isolation {
  constructor(
    private readonly step: Step,
    private readonly options: IsolationOptions,
  ) {}

  /** For a pass that crashes, hangs or fails. */
  ofFailure(): Promise<Reproducer> {
    const { reader, limitSeconds } = this.options;
    return this.search(
      () => true,
      (flags) => {
        let failure: Outcome | undefined;
        return async (text, candidate): Promise<string | undefined> => {
          const limit =
            candidate && failure?.ending === TIME_OUT ? Math.min(limitSeconds, CANDIDATE_SECONDS) : limitSeconds;
          const run = await reader.run(text, flags, limit);
          // The tool's verifier must accept the input, or the failure is not the pass's.
          if (run.ending === 0 || (failure && !isSameFailure(failure, run))) return undefined;
          if ((await reader.run(text)).ending !== 0) return undefined;
          failure ??= run;
          return describeOutcome(run);
        };
      },
    );
  }

  /** For a pass that changes a result. `judge` knows what the whole input should do. */
  ofWrongResult(judge: Judge, finisher: Finisher | undefined, values: ValueOptions): Promise<Reproducer> {
    const { reader, court, limitSeconds } = this.options;
    const judgeOf = (candidate: Operation): Judge | undefined => {
      const own = Judge.of(court, candidate, { ...values, samples: CANDIDATE_SAMPLES });
      return own instanceof Judge ? own : undefined;
    };
    const isReducible = (module: Operation): boolean => judgeOf(module) !== undefined;
    return this.search(isReducible, (flags) => async (text, candidate): Promise<string | undefined> => {
      const own = candidate ? judgeOf(candidate) : judge;
      const run = own && (await reader.run(text, flags, limitSeconds));
      const verdict = run?.ending === 0 ? await own?.verdictOn(run.output, finisher) : undefined;
      return verdict && isFault(verdict) ? describeFault(verdict) : undefined;
    });
  }

  private async search(
    isReducible: (module: Operation) => boolean,
    probeWith: (flags: Words) => Probe,
  ): Promise<Reproducer> {
    const { step, options } = this;
    const text = String(step.before);
    const variants = optionsToTry(step, options.command).map((passOptions) => {
      const pipeline = step.nesting.reduceRight((inner, name) => `${name}(${inner})`, step.pass.argument + passOptions);
      return [`--pass-pipeline=${pipeline}`];
    });
    for (const flags of variants) {
      const probe = probeWith(flags);
      const symptom = await probe(text);
      if (symptom !== undefined)
        return this.reduced(
          { text, command: options.reader.with(flags), symptom, isReduced: false },
          probe,
          isReducible,
        );
    }
    return { text, command: options.reader.with(variants[0]), symptom: undefined, isReduced: false };
  }

  private async reduced(
    whole: Reproducer,
    probe: Probe,
    isReducible: (module: Operation) => boolean,
  ): Promise<Reproducer> {
    const { reader, reduceSeconds, onProgress } = this.options;
    let start: { module: Operation; isConverted: boolean };
    try {
      start = await reader.read(new Source("<dump>", whole.text), whole.text);
    } catch (error) {
      if (error instanceof DiagnosticError) return whole;
      throw error;
    }
    if (!isReducible(start.module)) return whole;
    let best = whole;
    const stillFails = async (candidate: Operation): Promise<boolean> => {
      const text = print(candidate, reader.printOptions);
      const symptom = await probe(text, candidate);
      if (symptom !== undefined) best = { ...whole, text, symptom, isReduced: true };
      return symptom !== undefined;
    };
    const signal = AbortSignal.timeout(Math.min(1000 * reduceSeconds, 2 ** 31 - 1));
    await reduce(start.module, stillFails, { signal, onProgress: ({ tried }) => onProgress(tried) });
    return start.isConverted ? { ...best, text: (await reader.customForm(best.text)) ?? best.text } : best;
  }
}
