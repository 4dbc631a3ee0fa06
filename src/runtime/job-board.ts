import { CheckFailure, type KernelRunner } from "./backend.ts";
import { RuntimeError } from "./errors.ts";

/** One launch of a kernel, cut into chunks. Each thread has `scratchBytes` of its own, from `scratch` up. */
export interface Job {
  readonly kernel: number;
  readonly slots: number;
  readonly units: number;
  readonly chunks: number;
  readonly scratch: number;
  readonly scratchBytes: number;
}

// Positions of 32-bit words. The counters that threads fight over have a cache line each.
const [UNCLAIMED, UNFINISHED, POSTED, SLEEPERS, FAILED, FAILED_SITE] = [0, 16, 32, 33, 34, 35];
const [JOB_OFFSET, FAILURE_OFFSET, BOARD_BYTES] = [192, 256, 272];
const [CRASHED, CLOSED] = [-1, -1];
const SPINS = 20_000;
const WAIT_MS = 100;
/** A chunk is a few milliseconds of work, so one that takes this long has lost its thread. */
const PATIENCE_MS = 10_000;

/**
 * Shared memory through which threads take chunks of the current job. The calling thread works too, so a job is done
 * even if no worker has started yet.
 */
export class JobBoard {
  private readonly words: Int32Array;
  private readonly job: Float64Array;
  private readonly failure: BigInt64Array;

  constructor(readonly buffer: SharedArrayBuffer = new SharedArrayBuffer(BOARD_BYTES)) {
    this.words = new Int32Array(buffer);
    this.job = new Float64Array(buffer, JOB_OFFSET, 6);
    this.failure = new BigInt64Array(buffer, FAILURE_OFFSET, 2);
  }

  private recordFailure(error: unknown): void {
    if (Atomics.exchange(this.words, FAILED, 1) !== 0) return;
    this.words[FAILED_SITE] = error instanceof CheckFailure ? error.site : CRASHED;
    if (error instanceof CheckFailure) this.failure.set([error.first, error.second]);
  }

  /** Runs chunks until none is unclaimed. A job cannot end while a claimed chunk is unfinished, so it is read after the claim. */
  private work(run: KernelRunner, thread: number): void {
    const { words, job } = this;
    for (let left = Atomics.sub(words, UNCLAIMED, 1); left > 0; left = Atomics.sub(words, UNCLAIMED, 1)) {
      const [units, chunks] = [job[2], job[3]];
      const chunk = chunks - left;
      try {
        if (words[FAILED] === 0)
          run(
            job[0],
            job[1],
            Math.floor((chunk * units) / chunks),
            Math.floor(((chunk + 1) * units) / chunks),
            job[4] + thread * job[5],
          );
      } catch (error) {
        this.recordFailure(error);
      }
      if (Atomics.sub(words, UNFINISHED, 1) === 1 && thread > 0) Atomics.notify(words, UNFINISHED);
    }
  }

  private wakeWorkers(posted: number): void {
    Atomics.store(this.words, POSTED, posted);
    if (Atomics.load(this.words, SLEEPERS) > 0) Atomics.notify(this.words, POSTED);
  }

  /** Gives false if a worker took a chunk and never finished it. Throws if a chunk failed. */
  run(
    { kernel, slots, units, chunks, scratch, scratchBytes }: Job,
    runKernel: KernelRunner,
    patienceMs = PATIENCE_MS,
  ): boolean {
    const { words } = this;
    this.job.set([kernel, slots, units, chunks, scratch, scratchBytes]);
    words[FAILED] = 0;
    Atomics.store(words, UNFINISHED, chunks);
    Atomics.store(words, UNCLAIMED, chunks);
    this.wakeWorkers((words[POSTED] + 1) & 0x3fffffff);
    const start = performance.now();
    this.work(runKernel, 0);
    for (let spins = 0; spins < SPINS && Atomics.load(words, UNFINISHED) > 0; ) spins++;
    let patience = patienceMs + 100 * (performance.now() - start);
    for (let left = Atomics.load(words, UNFINISHED); left > 0; left = Atomics.load(words, UNFINISHED)) {
      if (Atomics.wait(words, UNFINISHED, left, WAIT_MS) === "timed-out") patience -= WAIT_MS;
      if (patience < 0) return false;
    }
    if (words[FAILED] === 0) return true;
    if (words[FAILED_SITE] === CRASHED) throw new RuntimeError("a kernel crashed");
    throw new CheckFailure(words[FAILED_SITE], this.failure[0], this.failure[1]);
  }

  /** A worker's life: it works, spins for a while in case more work is near, and then sleeps. */
  serve(run: KernelRunner, thread: number): void {
    const { words } = this;
    for (let seen = Atomics.load(words, POSTED); seen !== CLOSED; seen = Atomics.load(words, POSTED)) {
      this.work(run, thread);
      let spins = 0;
      while (spins < SPINS && Atomics.load(words, POSTED) === seen) spins++;
      if (spins < SPINS) continue;
      Atomics.add(words, SLEEPERS, 1);
      Atomics.wait(words, POSTED, seen);
      Atomics.sub(words, SLEEPERS, 1);
    }
  }

  close(): void {
    this.wakeWorkers(CLOSED);
  }
}
