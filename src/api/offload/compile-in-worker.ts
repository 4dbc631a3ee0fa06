import { onDemandNamesIn } from "../../compiler/on-demand/names.ts";
import { isOnnx } from "../../frontends/onnx/format/detect.ts";
import type { ExternalDataReader } from "../../frontends/onnx/format/weights.ts";
import { Source } from "../../ir/source.ts";
import { chunkSource } from "../../runtime/byte-source.ts";
import { type Lender, lend, WorkerLink } from "../../runtime/worker-link.ts";
import type { CompileOptions } from "../compile-here.ts";
import { compilerErrors } from "./errors.ts";

type PlainOptions = Omit<CompileOptions, "dialects" | "externalData" | "instrumentations" | "target">;

export interface CompilerService {
  compile(inputBytes: number, options: PlainOptions, hasExternalData: boolean): Promise<Uint8Array<ArrayBuffer>>;
}

export interface InputService extends Lender {
  externalData: ExternalDataReader;
}

/** Bundlers find a worker only where it is started in just these words. */
function startWorkerFor(source: Source): Worker {
  return isOnnx(source.name, source.bytes) || onDemandNamesIn(source).length === 0
    ? new Worker(new URL("./compiler.worker.js", import.meta.url), { type: "module" })
    : new Worker(new URL("./compiler-with-dialects.worker.js", import.meta.url), { type: "module" });
}

/** Each call has its own worker, so all the memory that compiling took is free afterwards. */
export async function compileInWorker(
  input: string | Uint8Array,
  {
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
    externalData,
  }: CompileOptions,
): Promise<Uint8Array<ArrayBuffer>> {
  // They are named one by one, since the caller's object may hold more than can be sent. The type keeps the list whole.
  const options = {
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
  const source = new Source(fileName ?? "<input>", input);
  const worker = new WorkerLink<CompilerService, InputService>(
    startWorkerFor(source),
    { ...lend(chunkSource([source.bytes].values())), externalData: externalData ?? ((): undefined => undefined) },
    compilerErrors(source),
  );
  try {
    return await worker.remote.compile(source.bytes.length, options, externalData !== undefined);
  } finally {
    worker.stop();
  }
}
