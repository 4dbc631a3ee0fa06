import { createRequire } from "node:module";
import { MessageChannel, type MessagePort, receiveMessageOnPort, Worker } from "node:worker_threads";
import type { Solver } from "./solver.ts";

// Z3 runs on a thread of its own, which can be stopped whatever it is doing, and which the caller waits for.

const MAX_START_MILLISECONDS = 30_000;
const POLL_MILLISECONDS = 50;
/** A thread that has died takes no processor time, so the clock is a limit too, at this many times that one. */
const MAX_SLOWDOWN = 20;

/** Limits count processor time, so that a busy machine gives the same verdicts. The caller uses none while it waits. */
function processorMilliseconds(): number {
  const { user, system } = process.cpuUsage();
  return (user + system) / 1000;
}

interface Connection {
  readonly path: string;
  readonly port: MessagePort;
  /** Set to 1 by the thread when it has sent something. */
  readonly signal: Int32Array;
}

/** The thread's program. It is sent as text, so it can use nothing from around it. */
function serve(load: NodeJS.Require): void {
  const { path, port, signal }: Connection = load("node:worker_threads").workerData;
  const reply = (text: string): void => {
    port.postMessage(text);
    Atomics.store(signal, 0, 1);
    Atomics.notify(signal, 0);
  };
  const start = async (): Promise<void> => {
    const { Z3: api, em } = await load(path).init({ printErr: () => undefined });
    const config = api.mk_config();
    port.on("message", (script: string) => {
      try {
        const context = api.mk_context(config);
        // The package's own call would start yet another thread.
        reply(em.ccall("Z3_eval_smtlib2_string", "string", ["number", "string"], [context, script]));
        api.del_context(context);
      } catch (error) {
        reply(`crashed: ${error}`);
      }
    });
  };
  start().then(
    () => reply("ready"),
    (error) => reply(`crashed: ${error}`),
  );
}

/** The package passes a script on Z3's stack. */
const MAX_SCRIPT_LENGTH = 8_000_000;

class Z3Thread {
  private readonly signal = new Int32Array(new SharedArrayBuffer(4));
  private readonly channel = new MessageChannel();
  private readonly worker: Worker;

  constructor(path: string) {
    const port = this.channel.port2;
    const workerData: Connection = { path, port, signal: this.signal };
    this.worker = new Worker(`(${serve})(require)`, { eval: true, workerData, transferList: [port], execArgv: [] });
    this.worker.unref();
    // It shows as a missing answer.
    this.worker.on("error", () => undefined);
  }

  receive(milliseconds: number): string | undefined {
    const limit = processorMilliseconds() + milliseconds;
    const deadline = Date.now() + milliseconds * MAX_SLOWDOWN;
    // A wait can also end on the late notice of an earlier answer.
    while (Atomics.load(this.signal, 0) === 0) {
      if (processorMilliseconds() > limit || Date.now() > deadline) return undefined;
      Atomics.wait(this.signal, 0, 0, POLL_MILLISECONDS);
    }
    Atomics.store(this.signal, 0, 0);
    return receiveMessageOnPort(this.channel.port1)?.message;
  }

  send(script: string): void {
    this.channel.port1.postMessage(script);
  }

  stop(): void {
    void this.worker.terminate();
  }
}

function pathOfPackage(): string | undefined {
  try {
    return createRequire(import.meta.url).resolve("z3-solver");
  } catch (error) {
    if (error instanceof Error && "code" in error && error.code === "MODULE_NOT_FOUND") return undefined;
    throw error;
  }
}

/** It starts when it is first asked something, which no limit counts. */
class Z3 implements Solver {
  milliseconds = 0;
  private thread: Z3Thread | undefined;

  constructor(private readonly path: string) {}

  run(script: string, milliseconds: number): string | undefined {
    if (script.length > MAX_SCRIPT_LENGTH) return "the question is too long";
    const thread = this.thread ?? new Z3Thread(this.path);
    let output = this.thread ? "ready" : thread.receive(MAX_START_MILLISECONDS);
    if (output === "ready") {
      const start = processorMilliseconds();
      thread.send(script);
      output = thread.receive(milliseconds);
      this.milliseconds += processorMilliseconds() - start;
    }
    const isBroken = output === undefined || output.startsWith("crashed");
    if (isBroken) thread.stop();
    this.thread = isBroken ? undefined : thread;
    return output;
  }
}

/** Z3, if the package `z3-solver` is installed. */
export function z3Solver(): Solver | undefined {
  const path = pathOfPackage();
  return path ? new Z3(path) : undefined;
}
