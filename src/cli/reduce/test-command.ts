import { type ChildProcess, spawn } from "node:child_process";
import { closeSync, mkdtempSync, openSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { UsageError } from "../../rewrite/pass.ts";
import { type Outcome, OutputScanner, outcomeOf, TIME_OUT } from "../../tools/reduce/failure.ts";
import { accessing } from "../files.ts";

const PLACEHOLDER = "{}";
/** A timer that is set for longer fires at once. */
const MAX_TIMER_MS = 2 ** 31 - 1;
const HAS_PROCESS_GROUPS = process.platform !== "win32";

export interface Run extends Outcome {
  readonly seconds: number;
}

/** Puts an input into the file at `path`. */
export type InputWriter = (path: string) => void;

/** Ends `child` and whatever it started. */
function kill(child: ChildProcess): void {
  try {
    if (HAS_PROCESS_GROUPS && child.pid) process.kill(-child.pid, "SIGKILL");
    else child.kill("SIGKILL");
  } catch {
    // They have all ended already.
  }
}

/** The user's command, which runs without a shell, each time on a scratch file of its own. */
export class TestCommand {
  private readonly folder = accessing("create a folder in", tmpdir(), () =>
    mkdtempSync(join(tmpdir(), "tessera-reduce-")),
  );
  private runCount = 0;

  constructor(
    private readonly words: readonly string[],
    private readonly extension: string,
    private readonly wanted: string | undefined,
  ) {}

  /** A `{}` inside a longer word, which may be a pass's options, counts only if no word is just that. */
  private argumentsFor(path: string): string[] {
    const isAlone = this.words.includes(PLACEHOLDER);
    return this.words.map((word) =>
      isAlone && word !== PLACEHOLDER ? word : word.replaceAll(PLACEHOLDER, () => path),
    );
  }

  /** `onOutput` gets its standard output. */
  async run(
    write: InputWriter,
    limitSeconds: number,
    cancelled: AbortSignal,
    onOutput?: (text: string) => void,
  ): Promise<Run> {
    const path = join(this.folder, `input-${this.runCount++}${this.extension}`);
    try {
      write(path);
      const child = this.start(path);
      if (onOutput) child.stdout?.on("data", onOutput);
      return await this.watch(child, path, limitSeconds, cancelled);
    } finally {
      rmSync(path, { force: true });
    }
  }

  private start(path: string): ChildProcess {
    const [program, ...args] = this.argumentsFor(path);
    const stdin = this.words.some((word) => word.includes(PLACEHOLDER)) ? "ignore" : openSync(path, "r");
    try {
      return accessing("run", program, () =>
        spawn(program, args, { stdio: [stdin, "pipe", "pipe"], detached: HAS_PROCESS_GROUPS }),
      );
    } finally {
      if (stdin !== "ignore") closeSync(stdin);
    }
  }

  private watch(child: ChildProcess, path: string, limitSeconds: number, cancelled: AbortSignal): Promise<Run> {
    const started = performance.now();
    const [stdout, stderr] = (["stdout", "stderr"] as const).map((stream) => {
      const scanner = new OutputScanner(stream, path, this.wanted);
      child[stream]
        ?.setEncoding("utf8")
        .on("data", (text: string) => scanner.add(text))
        .on("end", () => scanner.endLine());
      return scanner;
    });
    let isCutShort = false;
    const cutShort = (): void => {
      isCutShort ||= child.exitCode === null && child.signalCode === null;
      if (isCutShort) kill(child);
      // A process that left the group may still hold the pipes.
      child.stdout?.destroy();
      child.stderr?.destroy();
    };
    // If this process was busy, news that the command ended in time arrives between the timer and the immediate.
    const timer = setTimeout(() => setImmediate(cutShort), Math.min(1000 * limitSeconds, MAX_TIMER_MS));
    cancelled.addEventListener("abort", cutShort);
    if (cancelled.aborted) cutShort();
    child.on("exit", () => kill(child));
    return new Promise<Run>((resolve, reject) => {
      child.on("error", ({ code }: NodeJS.ErrnoException) => {
        const reason = code === "ENOENT" ? "no such program" : code === "EACCES" ? "permission denied" : code;
        reject(new UsageError(`cannot run '${this.words[0]}': ${reason}`));
      });
      child.on("close", (status, signal) => {
        const ending = isCutShort ? TIME_OUT : (signal ?? status ?? 0);
        resolve({ ...outcomeOf(ending, stdout, stderr), seconds: (performance.now() - started) / 1000 });
      });
    }).finally(() => {
      clearTimeout(timer);
      cancelled.removeEventListener("abort", cutShort);
    });
  }

  dispose(): void {
    rmSync(this.folder, { recursive: true, force: true });
  }
}
