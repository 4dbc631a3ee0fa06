import type { KernelRunner, LoadedCode } from "./backend.ts";
import { RuntimeError } from "./errors.ts";
import { type Job, JobBoard } from "./job-board.ts";
import type { Threads } from "./platform.ts";

/** Work is counted in arithmetic operations, plus this many for each byte moved. */
const WORK_PER_BYTE = 2;
/** About 2 microseconds. Less is not worth sharing. */
const MIN_CHUNK_WORK = 60_000;
/** A launch whose operations and bytes add up to less than this is never shared. */
export const UNSHARED_WORK = MIN_CHUNK_WORK;
/** About a millisecond. Short calls let the engine switch to its optimized code early. */
const MAX_CHUNK_WORK = 40_000_000;
/** Each claim of a chunk moves cache lines between cores, so a thread takes several only if they are this large. */
const BALANCING_CHUNK_WORK = 2_000_000;
const CHUNKS_PER_THREAD = 8;
/** Starting threads takes tens of milliseconds, so they wait until a module has done this much work. */
const WORK_BEFORE_STARTING = 20_000_000;

function sharesOf(work: number, threads: number): number {
  const each = Math.min(Math.floor(work / threads / BALANCING_CHUNK_WORK), CHUNKS_PER_THREAD);
  return Math.min(Math.floor(work / MIN_CHUNK_WORK), threads * Math.max(each, 1));
}

/** Persistent workers that share the chunks of each launch with the calling thread. */
export class ThreadPool {
  private stoppers: (() => void)[] = [];
  private workSoFar = 0;

  /** With no `platform` it starts no workers, and uses any that serve `board`. */
  constructor(
    readonly code: LoadedCode,
    readonly threads: number,
    private readonly platform?: Threads,
    public board?: JobBoard,
  ) {}

  start(): void {
    if (this.board || this.threads === 1 || !this.platform) return;
    const board = new JobBoard();
    this.board = board;
    for (let thread = 1; thread < this.threads; thread++)
      this.stoppers.push(this.platform.startWorker({ program: this.code.forWorkers, board: board.buffer, thread }));
  }

  /** `poll` is called before each chunk that this thread takes, and ends the job by throwing. */
  run(job: Omit<Job, "chunks">, operations: number, bytes: number, poll?: () => void): void {
    const runKernel: KernelRunner = poll
      ? (...chunk): void => {
          poll();
          this.code.runKernel(...chunk);
        }
      : this.code.runKernel;
    const { kernel, slots, units, scratch } = job;
    const work = operations + WORK_PER_BYTE * bytes;
    this.workSoFar += work;
    if (this.workSoFar > WORK_BEFORE_STARTING) this.start();
    const shares = this.board ? sharesOf(work, this.threads) : 1;
    const chunks = Math.min(units, Math.max(1, shares, Math.ceil(work / MAX_CHUNK_WORK)));
    if (!this.board || chunks === 1) {
      for (let chunk = 0; chunk < chunks; chunk++)
        runKernel(
          kernel,
          slots,
          Math.floor((chunk * units) / chunks),
          Math.floor(((chunk + 1) * units) / chunks),
          scratch,
        );
    } else if (!this.board.run({ ...job, chunks }, runKernel)) {
      this.stop();
      throw new RuntimeError("a worker thread stopped in the middle of a kernel; new workers serve the next call");
    }
  }

  stop(): void {
    this.board?.close();
    this.board = undefined;
    for (const stop of this.stoppers.splice(0)) stop();
  }
}
