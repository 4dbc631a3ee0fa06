import { platform } from "#platform";
import { onDemandNamesIn } from "../../compiler/on-demand/names.ts";
import { isOnnx } from "../../frontends/onnx/format/detect.ts";
import { range } from "../../ir/lists.ts";
import { Source } from "../../ir/source.ts";
import type { ByteView } from "../../runtime/deferred-bytes.ts";
import { type LoadOptions, loadHere } from "../../runtime/load.ts";
import type { Model } from "../../runtime/model.ts";
import type { ModuleContents, ProgressListener } from "../../runtime/module-reader.ts";
import { unlessAborted } from "../../runtime/signals.ts";
import { giveAway, WorkerLink } from "../../runtime/worker-link.ts";
import type { CompileOptions } from "../compile-here.ts";
import { compilerErrors } from "./errors.ts";
import type { AskerService, CompilerService, Declared, Job, PlainOptions } from "./service.ts";

export interface WorkerOptions extends CompileOptions, Pick<Job, "destination" | "native" | "isForGpu"> {
  /** Told before an ONNX model is compiled. */
  onDeclared?(declared: Declared): void;
}

/** A worker is kept for a moment, since a program's models come together, and a warm compiler is twice as quick. */
const IDLE_MS = 2000;
/** After a larger input it ends at once, so that its memory is free. */
const MAX_BYTES_TO_KEEP = 1 << 25;

/** What a worker holds. Each has all that those before it have. */
const Reach = { core: 0, dialects: 1, gpu: 2 } as const;

function reachFor(source: Source, { isForGpu }: Job): number {
  if (isForGpu || platform.startThread) return Reach.gpu;
  return isOnnx(source.name, source.bytes) || onDemandNamesIn(source).length === 0 ? Reach.core : Reach.dialects;
}

/** Bundlers find a worker only where it is started in just these words. */
function startInBrowser(reach: number): Worker {
  if (reach === Reach.gpu)
    return new Worker(new URL("./compiler-for-gpu.worker.js", import.meta.url), { type: "module" });
  return reach === Reach.dialects
    ? new Worker(new URL("./compiler-with-dialects.worker.js", import.meta.url), { type: "module" })
    : new Worker(new URL("./compiler.worker.js", import.meta.url), { type: "module" });
}

/** What a worker is asked to do with a job. */
type Work<T> = (compiler: CompilerService, job: Job) => Promise<T>;

/** Copying this much does not cost a page a frame. */
const PIECE_BYTES = 1 << 21;

async function copyOf(bytes: Uint8Array): Promise<Uint8Array> {
  const copy = new Uint8Array(bytes.length);
  for (let start = 0; start < bytes.length; start += PIECE_BYTES) {
    if (start > 0) await platform.pause();
    copy.set(bytes.subarray(start, start + PIECE_BYTES), start);
  }
  return copy;
}

/** A thread that compiles one program at a time. */
class Compiler {
  private static idle: Compiler | undefined;
  private link!: WorkerLink<CompilerService, AskerService>;
  private task:
    | { readonly source: Source; readonly options: WorkerOptions; readonly copy: Promise<Uint8Array> }
    | undefined;
  private bytesLent = 0;
  private timer: ReturnType<typeof setTimeout> | undefined;

  static async take(reach: number): Promise<Compiler> {
    const { idle } = Compiler;
    if (idle?.link.isRunning && idle.reach >= reach) {
      Compiler.idle = undefined;
      clearTimeout(idle.timer);
      return idle;
    }
    const compiler = new Compiler(reach);
    const errors = compilerErrors(() => compiler.task?.source);
    compiler.link =
      (await platform.startThread?.("#compiler", compiler.service, errors)) ??
      new WorkerLink(startInBrowser(reach), compiler.service, errors);
    return compiler;
  }

  private constructor(private readonly reach: number) {}

  private readonly service: AskerService = {
    read: async (path) => {
      const external = path === undefined ? undefined : await this.task?.options.externalData?.(path);
      const copy = await (path === undefined ? this.task?.copy : external && copyOf(external));
      this.bytesLent += copy?.length ?? 0;
      return copy && giveAway(copy);
    },
    onProgress: (done, total, step) => this.task?.options.onProgress?.(done, total, step),
    onDeclared: (declared) => this.task?.options.onDeclared?.(declared),
  };

  private rest(): void {
    if (Compiler.idle || this.bytesLent > MAX_BYTES_TO_KEEP) {
      this.link.stop();
      return;
    }
    Compiler.idle = this;
    this.timer = setTimeout(() => {
      Compiler.idle = undefined;
      this.link.stop();
    }, IDLE_MS);
    this.timer.unref?.();
  }

  async run<T>(source: Source, options: WorkerOptions, job: Job, work: Work<T>): Promise<T> {
    const { signal } = options;
    // The input is copied while the worker starts.
    this.task = { source, options, copy: copyOf(source.bytes) };
    this.bytesLent = job.options.parameters?.reduce((sum, { bytes }) => sum + bytes.length, 0) ?? 0;
    try {
      const compiled = work(this.link.remote, job);
      return await (signal ? unlessAborted(signal, compiled) : compiled);
    } finally {
      this.task = undefined;
      if (signal?.aborted) this.link.stop();
      else this.rest();
    }
  }
}

function plainOptions(options: CompileOptions): PlainOptions {
  const { fileName, demoteI64, demoteF64, parameters, standInWeights } = options;
  const { sizes, inputShapes, inputValues, leastSize, sizeHints, quantizeActivations } = options;
  // They are named one by one, since the caller's object may hold more than can be sent. The type keeps the list whole.
  return {
    fileName,
    demoteI64,
    demoteF64,
    parameters,
    sizes,
    inputShapes,
    inputValues,
    leastSize,
    sizeHints,
    quantizeActivations,
    standInWeights,
  } satisfies Record<keyof PlainOptions, unknown>;
}

async function inWorker<T>(input: string | Uint8Array, options: WorkerOptions, work: Work<T>): Promise<T> {
  const { native, isForGpu, externalData, onDeclared } = options;
  const source = new Source(options.fileName ?? "<input>", input);
  // A worker does not know this thread's flags, and so which variant would be best.
  const destination = platform.widensVectors ? "file" : options.destination;
  const job = {
    options: plainOptions(options),
    destination,
    isForGpu,
    hasExternalData: !!externalData,
    wantsDeclared: !!onDeclared,
  };
  const compile = async (dumpTo?: string): Promise<T> =>
    (await Compiler.take(reachFor(source, job))).run(
      source,
      options,
      { ...job, native: native && { ...native, dumpTo } },
      work,
    );
  // A worker that is stopped cannot remove clang's files.
  return native && !native.dumpTo && platform.inTemporaryFolder
    ? platform.inTemporaryFolder(compile)
    : compile(native?.dumpTo);
}

export function compileInWorker(input: string | Uint8Array, options: WorkerOptions): Promise<Uint8Array<ArrayBuffer>> {
  return inWorker(input, options, (compiler, job) => compiler.compile(job));
}

/** The worker packs one window of weights while this thread copies another into the model's memory. */
async function streamData(
  compiler: CompilerService,
  total: number,
  view: ByteView,
  onProgress?: ProgressListener,
): Promise<void> {
  const windows = range(2).map(() => new Uint8Array(new SharedArrayBuffer(Math.min(PIECE_BYTES, total))));
  const fill = (turn: number): Promise<void> => {
    const filled = compiler.nextData(windows[turn]);
    // If both fail, only the first is waited for.
    filled.catch(() => undefined);
    return filled;
  };
  const fills = range(2).map(fill);
  for (let start = 0, turn = 0; start < total; start += PIECE_BYTES, turn = 1 - turn) {
    await fills[turn];
    const length = Math.min(PIECE_BYTES, total - start);
    view(start, length).set(windows[turn].subarray(0, length));
    fills[turn] = fill(turn);
    onProgress?.(start + length, total);
  }
  await Promise.all(fills);
}

/** Compiles in a worker, and loads on this thread, with no file in between. It needs memory that threads can share. */
export function compileInWorkerAndLoad(
  input: string | Uint8Array,
  options: WorkerOptions,
  loading: LoadOptions,
): Promise<Model> {
  return inWorker(input, options, async (compiler, job) => {
    const { header, code } = await compiler.compileForLoading(job);
    const contents: ModuleContents = {
      header,
      readCode: async () => code.map((bytes) => new Uint8Array(bytes)),
      readData: (view) => streamData(compiler, header.dataBytes, view, loading.onProgress),
    };
    return loadHere(contents, loading);
  });
}
