import { platform } from "#platform";
import { onDemandNamesIn } from "../../compiler/on-demand/names.ts";
import { isOnnx } from "../../frontends/onnx/format/detect.ts";
import { Source } from "../../ir/source.ts";
import { chunkSource } from "../../runtime/byte-source.ts";
import { unlessAborted } from "../../runtime/signals.ts";
import { type Lender, lend, WorkerLink } from "../../runtime/worker-link.ts";
import type { CompileOptions } from "../compile-here.ts";
import { compilerErrors } from "./errors.ts";
import type { AskerService, CompilerService, Declared, Job, PlainOptions } from "./service.ts";

export interface WorkerOptions extends CompileOptions, Pick<Job, "destination" | "native"> {
  /** Told before an ONNX model is compiled. */
  onDeclared?(declared: Declared): void;
}

/** A worker is kept for a moment, since a program's models come together, and a warm compiler is twice as quick. */
const IDLE_MS = 2000;
/** After a larger input it ends at once, so that its memory is free. */
const MAX_BYTES_TO_KEEP = 1 << 25;

/** Bundlers find a worker only where it is started in just these words. */
function startInBrowser(hasDialects: boolean): Worker {
  return hasDialects
    ? new Worker(new URL("./compiler-with-dialects.worker.js", import.meta.url), { type: "module" })
    : new Worker(new URL("./compiler.worker.js", import.meta.url), { type: "module" });
}

/** A thread that compiles one program at a time. */
class Compiler {
  private static idle: Compiler | undefined;
  private link!: WorkerLink<CompilerService, AskerService>;
  private task: { readonly source: Source; readonly options: WorkerOptions } | undefined;
  private lender: Lender | undefined;
  private bytesLent = 0;
  private timer: ReturnType<typeof setTimeout> | undefined;

  static async take(source: Source): Promise<Compiler> {
    const hasDialects =
      platform.startThread !== undefined ||
      !(isOnnx(source.name, source.bytes) || onDemandNamesIn(source).length === 0);
    const { idle } = Compiler;
    if (idle?.link.isRunning && (idle.hasDialects || !hasDialects)) {
      Compiler.idle = undefined;
      clearTimeout(idle.timer);
      return idle;
    }
    const compiler = new Compiler(hasDialects);
    const errors = compilerErrors(() => compiler.task?.source);
    compiler.link =
      (await platform.startThread?.("#compiler", compiler.service, errors)) ??
      new WorkerLink(startInBrowser(hasDialects), compiler.service, errors);
    return compiler;
  }

  private constructor(private readonly hasDialects: boolean) {}

  private readonly service: AskerService = {
    open: async (path) => {
      const bytes = path === undefined ? this.task?.source.bytes : await this.task?.options.externalData?.(path);
      this.lender = bytes && lend(chunkSource([bytes].values()));
      this.bytesLent += bytes?.length ?? 0;
      return bytes?.length;
    },
    pull: (bytes) => (this.lender as Lender).pull(bytes),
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

  async compile(source: Source, options: WorkerOptions, job: Job): Promise<Uint8Array<ArrayBuffer>> {
    const { signal } = options;
    this.task = { source, options };
    this.bytesLent = job.options.parameters?.reduce((sum, { bytes }) => sum + bytes.length, 0) ?? 0;
    try {
      const compiled = this.link.remote.compile(job);
      return await (signal ? unlessAborted(signal, compiled) : compiled);
    } finally {
      this.task = undefined;
      this.lender = undefined;
      if (signal?.aborted) this.link.stop();
      else this.rest();
    }
  }
}

function plainOptions(options: CompileOptions): PlainOptions {
  const { fileName, demoteI64, demoteF64, parameters, standInWeights } = options;
  const { sizes, inputShapes, inputValues, leastSize, sizeHints } = options;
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
    standInWeights,
  } satisfies Record<keyof PlainOptions, unknown>;
}

export async function compileInWorker(
  input: string | Uint8Array,
  options: WorkerOptions,
): Promise<Uint8Array<ArrayBuffer>> {
  const { native, externalData, onDeclared } = options;
  const source = new Source(options.fileName ?? "<input>", input);
  // A worker does not know this thread's flags, and so which variant would be best.
  const destination = platform.widensVectors ? "file" : options.destination;
  const job = {
    options: plainOptions(options),
    destination,
    hasExternalData: !!externalData,
    wantsDeclared: !!onDeclared,
  };
  const compile = async (dumpTo?: string): Promise<Uint8Array<ArrayBuffer>> =>
    (await Compiler.take(source)).compile(source, options, { ...job, native: native && { ...native, dumpTo } });
  // A worker that is stopped cannot remove clang's files.
  return native && !native.dumpTo && platform.inTemporaryFolder
    ? platform.inTemporaryFolder(compile)
    : compile(native?.dumpTo);
}
