import { type ChildProcess, spawn } from "node:child_process";
import { setMaxListeners } from "node:events";
import { closeSync, existsSync, mkdtempSync, openSync, rmSync } from "node:fs";
import { constants, tmpdir } from "node:os";
import { join } from "node:path";
import { UsageError } from "../../rewrite/pass.ts";
import { type Outcome, OutputScanner, outcomeOf, TIME_OUT } from "../../tools/reduce/failure.ts";
import { accessing, protectInput, writeError, writeOutput } from "../files.ts";

export const PLACEHOLDER = "{}";
/** A timer that is set for longer fires at once. */
const MAX_TIMER_MS = 2 ** 31 - 1;
const INTERRUPTS = ["SIGINT", "SIGTERM", "SIGHUP"] as const;
const HAS_PROCESS_GROUPS = process.platform !== "win32";

export interface Run extends Outcome {
  readonly seconds: number;
}

/** A program and its arguments. */
export type Words = readonly string[];

export interface RunOptions {
  readonly limitSeconds: number;
  /** Ends the run as if its time were up. */
  readonly cancelled?: AbortSignal;
  /** Of the input's file. */
  readonly extension?: string;
  /** Text to look for in the output. */
  readonly wanted?: string;
  stdout?(text: string): void;
  stderr?(text: string): void;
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

/** A `{}` inside a longer word, which may be a pass's options, counts only if no word is just that. */
export function withPath(words: Words, path: string): string[] {
  const isAlone = words.includes(PLACEHOLDER);
  return words.map((word) => (isAlone && word !== PLACEHOLDER ? word : word.replaceAll(PLACEHOLDER, () => path)));
}

export const takesPath = (words: Words): boolean => words.some((word) => word.includes(PLACEHOLDER));

function start(words: Words, path: string): ChildProcess {
  const [program, ...args] = withPath(words, path);
  const stdin = takesPath(words) ? "ignore" : openSync(path, "r");
  try {
    return accessing("run", program, () =>
      spawn(program, args, { stdio: [stdin, "pipe", "pipe"], detached: HAS_PROCESS_GROUPS }),
    );
  } finally {
    if (stdin !== "ignore") closeSync(stdin);
  }
}

/** Runs other programs without a shell, each time on a scratch file of its own. */
export class Launcher {
  private readonly folder = accessing("create a folder in", tmpdir(), () => mkdtempSync(join(tmpdir(), "tessera-")));
  private fileCount = 0;

  /** `interrupted` ends every run, which then throws its reason. */
  constructor(readonly interrupted: AbortSignal = new AbortController().signal) {}

  /** Lends `work` a new folder. */
  async inFolder<T>(work: (folder: string) => Promise<T>): Promise<T> {
    const folder = mkdtempSync(join(this.folder, "run-"));
    try {
      return await work(folder);
    } finally {
      rmSync(folder, { recursive: true, force: true });
    }
  }

  /** The input is the file that takes the place of `{}`, or else standard input. */
  async run(words: Words, input: InputWriter | string | Uint8Array, options: RunOptions): Promise<Run> {
    const path = join(this.folder, `input-${this.fileCount++}${options.extension ?? ".mlir"}`);
    try {
      if (typeof input === "function") input(path);
      else writeOutput(path, [input]);
      const run = await this.watch(start(words, path), path, options);
      this.interrupted.throwIfAborted();
      return run;
    } finally {
      rmSync(path, { force: true });
    }
  }

  /** As `run`, and keeps the standard output. */
  async capture(words: Words, input: InputWriter | string, options: RunOptions): Promise<Run & { output: string }> {
    const pieces: string[] = [];
    const run = await this.run(words, input, { ...options, stdout: (text) => pieces.push(text) });
    return { ...run, output: pieces.join("") };
  }

  private watch(child: ChildProcess, path: string, options: RunOptions): Promise<Run> {
    const { limitSeconds, cancelled, wanted } = options;
    const stops = cancelled ? [cancelled, this.interrupted] : [this.interrupted];
    const started = performance.now();
    const [stdout, stderr] = (["stdout", "stderr"] as const).map((stream) => {
      const scanner = new OutputScanner(stream, path, wanted);
      child[stream]
        ?.setEncoding("utf8")
        .on("data", (text: string) => {
          scanner.add(text);
          options[stream]?.(text);
        })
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
    for (const stop of stops) stop.addEventListener("abort", cutShort);
    if (stops.some((stop) => stop.aborted)) cutShort();
    child.on("exit", () => kill(child));
    return new Promise<Run>((resolve, reject) => {
      child.on("error", ({ code }: NodeJS.ErrnoException) => {
        const reason = code === "ENOENT" ? "no such program" : code === "EACCES" ? "permission denied" : code;
        reject(new UsageError(`cannot run '${child.spawnfile}': ${reason}`));
      });
      child.on("close", (status, signal) => {
        const ending = isCutShort ? TIME_OUT : (signal ?? status ?? 0);
        resolve({ ...outcomeOf(ending, stdout, stderr), seconds: (performance.now() - started) / 1000 });
      });
    }).finally(() => {
      clearTimeout(timer);
      for (const stop of stops) stop.removeEventListener("abort", cutShort);
    });
  }

  dispose(): void {
    rmSync(this.folder, { recursive: true, force: true });
  }
}

/** The files that a command names, such as its script, must not be written over. */
export function protectFilesOf(words: Words): void {
  for (const word of words) if (existsSync(word)) protectInput(word);
}

/** Gives the exit status of `work`. An interrupt ends the programs that it started, and gives 128 plus its number. */
export async function withLauncher(work: (launcher: Launcher) => Promise<number>): Promise<number> {
  const interruption = new AbortController();
  // Each job listens.
  setMaxListeners(0, interruption.signal);
  for (const signal of INTERRUPTS) process.on(signal, () => interruption.abort(128 + constants.signals[signal]));
  const launcher = new Launcher(interruption.signal);
  try {
    return await work(launcher);
  } catch (error) {
    if (!interruption.signal.aborted || error !== interruption.signal.reason) throw error;
    writeError("Interrupted\n");
    return Number(error);
  } finally {
    launcher.dispose();
  }
}
