import { UsageError } from "../../rewrite/pass.ts";
import { describeOutcome, isFailure, isSameFailure, TIME_OUT } from "../../tools/reduce/failure.ts";
import type { InputWriter, Run } from "../external/launcher.ts";

/** An input is run this often to see whether it fails reliably, unless that would take too long. */
const REPEATS = { least: 2, most: 10, seconds: 2 };
/** A candidate gets this many times as long as the slowest run that ended by itself, and at least these seconds. */
const PATIENCE = { forHang: { factor: 4, least: 1 }, otherwise: { factor: 10, least: 5 } };

export interface Trial {
  /** Runs the user's command. */
  run(write: InputWriter, limitSeconds: number, cancelled: AbortSignal): Promise<Run>;
  readonly limitSeconds: number;
  readonly jobs: number;
  readonly interrupted: AbortSignal;
}

async function repeat({ run, limitSeconds, jobs, interrupted }: Trial, write: InputWriter): Promise<Run[]> {
  const runs: Run[] = [];
  const deadline = performance.now() + 1000 * REPEATS.seconds;
  do {
    const batch = Array.from({ length: Math.min(jobs, REPEATS.least) }, () => run(write, limitSeconds, interrupted));
    await Promise.allSettled(batch);
    runs.push(...(await Promise.all(batch)));
    interrupted.throwIfAborted();
  } while (runs.length < REPEATS.least || (runs.length < REPEATS.most && performance.now() < deadline));
  return runs;
}

/** The way in which the command fails on the original, and the test of whether it fails so on something else. */
export class Fault {
  /** Whether a candidate that runs far longer than the others counts as a time-out before the limit is reached. */
  isImpatient = true;
  private slowestSeconds: number;

  /** Throws if the original does not fail, or not always in the same way. */
  static async of(trial: Trial, original: InputWriter, wanted: string | undefined): Promise<Fault> {
    const runs = await repeat(trial, original);
    const failure = runs.find(isFailure);
    if (!failure) {
      const hint =
        runs[0].ending === TIME_OUT ? `; if it needs more than ${trial.limitSeconds} s, raise --timeout` : "";
      const lack = wanted === undefined ? "" : ` with output that contains '${wanted}'`;
      throw new UsageError(`the command does not fail on the original${lack} (${describeOutcome(runs[0])})${hint}`);
    }
    const others = runs.filter((run) => !isSameFailure(failure, run));
    if (others.length === 0) return new Fault(trial, failure);
    throw new UsageError(
      `the command fails only sometimes on the original: ${runs.length - others.length} of ${runs.length} runs gave ` +
        `${describeOutcome(failure)}, but another gave ${describeOutcome(others[0])}` +
        (others[0].matched === false ? ` without '${wanted}'` : ""),
    );
  }

  private constructor(
    private readonly trial: Trial,
    readonly failure: Run,
  ) {
    this.slowestSeconds = this.isHang ? 0 : failure.seconds;
  }

  get isHang(): boolean {
    return this.failure.ending === TIME_OUT;
  }

  private get limitSeconds(): number {
    const { factor, least } = this.isHang ? PATIENCE.forHang : PATIENCE.otherwise;
    const patience = this.isImpatient ? Math.max(least, factor * this.slowestSeconds) : Infinity;
    return Math.min(patience, this.trial.limitSeconds);
  }

  async isShownBy(write: InputWriter, cancelled: AbortSignal): Promise<boolean> {
    const run = await this.trial.run(write, this.limitSeconds, cancelled);
    if (run.ending !== TIME_OUT) this.slowestSeconds = Math.max(this.slowestSeconds, run.seconds);
    return !cancelled.aborted && isSameFailure(this.failure, run);
  }

  /** Runs it several times, with the whole time limit. */
  async isAlwaysShownBy(write: InputWriter): Promise<boolean> {
    return (await repeat(this.trial, write)).every((run) => isSameFailure(this.failure, run));
  }
}
