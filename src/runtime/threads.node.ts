import { type MessagePort, type TransferListItem, Worker } from "node:worker_threads";
import { type ErrorCodec, type Port, WorkerLink } from "./worker-link.ts";

/** Most of what the compiler makes is soon garbage, if there is room to wait for that. */
const YOUNG_MEGABYTES = 192;

/** One end of a channel between Node's threads, as a browser has it. */
export function portOf(end: Worker | MessagePort): Port {
  return {
    postMessage: (message, { transfer }) => end.postMessage(message, transfer as TransferListItem[]),
    addEventListener(type: string, listener: (event: never) => void): void {
      end.on(type, (value) => listener((type === "message" ? { data: value } : value) as never));
    },
  };
}

/** Starts `script` on a thread that keeps the process alive only while it owes an answer. */
export function linkedWorker<Remote extends object, Local extends object>(
  script: string,
  functions: Local,
  errors?: ErrorCodec,
): WorkerLink<Remote, Local> {
  const worker = new Worker(script, { execArgv: [], resourceLimits: { maxYoungGenerationSizeMb: YOUNG_MEGABYTES } });
  const port = portOf(worker);
  let owed = 0;
  // In birpc's messages, a request that wants an answer has the type "q" and an id, and an answer has the type "s".
  worker.on("message", ({ t: type }) => {
    if (type === "s" && --owed === 0) worker.unref();
  });
  const postMessage: Port["postMessage"] = (message, options) => {
    port.postMessage(message, options);
    const { t: type, i: id } = message as { t: string; i?: string };
    if (type === "q" && id && owed++ === 0) worker.ref();
  };
  return new WorkerLink({ ...port, postMessage, terminate: () => void worker.terminate() }, functions, errors);
}
