import type { Operation } from "../../ir/operation.ts";
import { splatWeights } from "./attributes.ts";
import { type Candidate, copyOf, Search } from "./search.ts";

export interface Progress {
  /** The smallest module that is known to fail. It must not be changed. */
  readonly best: Operation;
  /** How many candidates have been judged. */
  readonly tried: number;
  /** What the last of them did, such as "dropping ops". */
  readonly step: string;
}

export interface ReduceOptions {
  /** Ends the search early, with the best module so far. */
  readonly signal?: AbortSignal;
  /** Ends the search after this many candidates. */
  readonly maxCandidates?: number;
  /** Called after each candidate. */
  onProgress?(progress: Progress): void;
}

export interface ParallelOptions extends ReduceOptions {
  /** How many tests may run at once: one unless set. The result does not depend on it. */
  readonly jobs?: number;
}

const BREATH_EVERY_MS = 100;

/** The books of one reduction. */
class Reduction {
  readonly search: Search;
  private tried = 0;
  private lastBreath = performance.now();

  constructor(
    module: Operation,
    private readonly options: ReduceOptions,
  ) {
    this.search = new Search(module);
  }

  get isStopped(): boolean {
    return this.options.signal?.aborted || this.tried >= (this.options.maxCandidates ?? Infinity);
  }

  /** Lets the host handle its events now and then, an interrupt among them. */
  async breathe(): Promise<void> {
    if (performance.now() < this.lastBreath + BREATH_EVERY_MS) return;
    await new Promise((resolve) => setTimeout(resolve));
    this.lastBreath = performance.now();
  }

  /** Gives `fails` back. */
  record(candidate: Candidate, fails: boolean): boolean {
    if (fails) this.search.accept(candidate);
    else this.search.reject(candidate);
    this.tried++;
    this.options.onProgress?.({ best: this.search.best, tried: this.tried, step: candidate.step });
    return fails;
  }
}

/**
 * The smallest module found that `stillFails`. `module` must be valid and is taken to fail. It is not changed, and
 * is itself the result if nothing smaller fails.
 * Each candidate is valid, and is the test's own copy, to run passes on if it likes.
 */
export function reduceSync(
  module: Operation,
  stillFails: (candidate: Operation) => boolean,
  options: ReduceOptions = {},
): Operation {
  const reduction = new Reduction(module, options);
  const improve = (): boolean => {
    for (const candidate of reduction.search.candidates()) {
      if (reduction.isStopped) break;
      if (candidate && reduction.record(candidate, stillFails(copyOf(candidate.module)))) return true;
    }
    return false;
  };
  while (improve());
  return reduction.search.best;
}

/** Its answer is ignored once `cancelled` is aborted, so it may give up then. */
export type AsyncTest = (candidate: Operation, cancelled: AbortSignal) => Promise<boolean>;

/** Tests candidates ahead of time, in case those before them do not fail, but takes their verdicts in order. */
async function improve(reduction: Reduction, stillFails: AsyncTest, options: ParallelOptions): Promise<boolean> {
  const candidates = reduction.search.candidates();
  const running: { candidate: Candidate; verdict: Promise<boolean>; stop: AbortController }[] = [];
  const cancel = (): void => {
    for (const { stop } of running) stop.abort();
  };
  options.signal?.addEventListener("abort", cancel);
  try {
    while (!reduction.isStopped) {
      const attempt = running.length < (options.jobs ?? 1) ? candidates.next() : undefined;
      if (attempt && !attempt.done) {
        await reduction.breathe();
        const candidate = attempt.value;
        if (!candidate || reduction.isStopped) continue;
        const stop = new AbortController();
        const verdict = stillFails(copyOf(candidate.module), stop.signal);
        // An error surfaces when its turn comes, and is not unhandled until then.
        verdict.catch(() => {});
        running.push({ candidate, verdict, stop });
        continue;
      }
      const oldest = running.at(0);
      const fails = await oldest?.verdict;
      if (!oldest || reduction.isStopped) break;
      running.shift();
      if (reduction.record(oldest.candidate, fails === true)) return true;
    }
    return false;
  } finally {
    cancel();
    options.signal?.removeEventListener("abort", cancel);
    await Promise.allSettled(running.map(({ verdict }) => verdict));
  }
}

/** As `reduceSync`, for a test that runs elsewhere, and perhaps several at once. */
export async function reduce(
  module: Operation,
  stillFails: AsyncTest,
  options: ParallelOptions = {},
): Promise<Operation> {
  const reduction = new Reduction(module, options);
  while (await improve(reduction, stillFails, options));
  return reduction.search.best;
}

/** A copy of `module` with a splat for each large constant, or nothing if it has none. */
export function withoutWeights(module: Operation): Operation | undefined {
  if (splatWeights.countSites(module) === 0) return undefined;
  const copy = copyOf(module);
  splatWeights.apply(copy, 0, 0, Infinity);
  return copy;
}
