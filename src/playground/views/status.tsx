import type { VNode } from "preact";
import type { Job } from "../jobs.ts";

export function Failure({ text }: { text: string | undefined }): VNode | null {
  return text ? <pre role="alert">{text}</pre> : null;
}

interface StatusProps {
  readonly job: Job<unknown>;
  readonly doing: string;
  /** For a job whose last task may be out of date. */
  onRetry?(): void;
}

/** What a job is doing, with a way to stop it, or else why it has no result. */
export function Status({ job, doing, onRetry = job.retry }: StatusProps): VNode {
  const isRunning = job.status === "running";
  if (!isRunning && job.status !== "cancelled") return <Failure text={job.error} />;
  return (
    <div class={`status ${job.status}`} role="status">
      {isRunning ? `${doing}…` : "Cancelled"}
      <button type="button" onClick={isRunning ? job.cancel : onRetry}>
        {isRunning ? "Cancel" : "Try again"}
      </button>
    </div>
  );
}
