import { useEffect, useMemo, useState } from "preact/hooks";
import { WorkerLink } from "../runtime/worker-link.ts";
import type { Work } from "./work/work.worker.ts";

type Task<T> = (work: WorkerLink<Work>["remote"]) => Promise<T>;

class Cancelled extends Error {}

/** A worker that does one task at a time. A new task cancels the one under way. */
export class Helper {
  private link: WorkerLink<Work> | undefined;
  private running: Promise<unknown> | undefined;

  async run<T>(task: Task<T>): Promise<T> {
    this.cancel();
    if (!this.link?.isRunning)
      this.link = new WorkerLink(new Worker(new URL("./work.worker.js", import.meta.url), { type: "module" }), {});
    const running = task(this.link.remote);
    this.running = running;
    try {
      return await running;
    } finally {
      if (this.running === running) this.running = undefined;
    }
  }

  /** The work never yields, so the only way to stop it is to end its thread. */
  cancel(): void {
    if (this.running) this.close();
  }

  close(): void {
    this.link?.stop(new Cancelled());
  }
}

interface JobState<T> {
  readonly status: "idle" | "running" | "done" | "failed" | "cancelled";
  /** The last result, which stays on show while the next is made. */
  readonly value?: T;
  readonly error?: string;
}

export interface Job<T> extends JobState<T> {
  start(task: Task<T>): void;
  /** Starts the last task again. */
  retry(): void;
  cancel(): void;
  /** Cancels, and forgets the last task and its outcome. */
  reset(): void;
}

/** Work with a worker of its own, whose progress redraws the component. */
export function useJob<T>(): Job<T> {
  const [state, setState] = useState<JobState<T>>({ status: "idle" });
  const actions = useMemo(() => {
    const helper = new Helper();
    let latest: { task: Task<T> } | undefined;
    async function start(task: Task<T>): Promise<void> {
      const attempt = { task };
      latest = attempt;
      setState(({ value }) => ({ status: "running", value }));
      const outcome = await helper.run(task).then(
        (value): JobState<T> => ({ status: "done", value }),
        (error: Error): JobState<T> =>
          error instanceof Cancelled ? { status: "cancelled" } : { status: "failed", error: error.message },
      );
      if (latest === attempt) setState(outcome);
    }
    function reset(): void {
      latest = undefined;
      helper.cancel();
      setState({ status: "idle" });
    }
    return {
      start,
      reset,
      retry: (): unknown => latest && start(latest.task),
      cancel: (): void => helper.cancel(),
      close: (): void => helper.close(),
    };
  }, []);
  useEffect(() => actions.close, []);
  return { ...state, ...actions };
}

const TYPING_PAUSE_MS = 200;

/** A job that follows `task`, but only while someone is looking. `task` must keep its identity until its inputs change. */
export function useLiveJob<T>(task: Task<T>, isShown: boolean): Job<T> {
  const job = useJob<T>();
  const [started, setStarted] = useState<{ task: Task<T> }>();
  const isStale = started?.task !== task;
  useEffect(() => {
    if (!isShown || !isStale) return undefined;
    const timer = setTimeout(() => {
      setStarted({ task });
      job.start(task);
    }, TYPING_PAUSE_MS);
    return (): void => clearTimeout(timer);
  }, [task, isShown, isStale]);
  return isStale ? { ...job, status: "running" } : job;
}
