import { platform } from "#platform";
import { type ByteSource, chunkSource, responseSource, streamSource } from "./byte-source.ts";
import { RuntimeError } from "./errors.ts";
import { Model } from "./model.ts";
import { needsGpu } from "./module-format.ts";
import type { ModuleImage } from "./module-image.ts";
import { type ModuleContents, ModuleReader, type ProgressListener } from "./module-reader.ts";
import { cpuEngineFor, gpuEngineFor } from "./on-demand.ts";

/** A compiled module: its bytes, whole or in pieces, a stream of them, or a file path (a URL in a browser). */
export type ModuleSource =
  Uint8Array | ArrayBuffer | readonly Uint8Array[] | Blob | Response | ReadableStream<Uint8Array> | string | URL;

export interface LoadOptions {
  /**
   * How many threads run kernels, the calling one included. By default one for each core, up to 8.
   * A page that is not cross-origin isolated always has one.
   */
  readonly threads?: number;
  readonly onProgress?: ProgressListener;
  /** Lets the module hold machine code, which can do all that the process can. Set it only for a module that you trust. */
  readonly allowNative?: boolean;
  /** A `GPUDevice` for a module that is compiled for WebGPU, in place of the one that such models share. */
  readonly gpuDevice?: object;
}

const DEFAULT_MAX_THREADS = 8;
const MAX_THREADS = 256;
/** Bytes that are in memory arrive without a turn of the event loop, so it is given one before each piece of this size. */
const PAUSING_BYTES = 1 << 20;

async function open(source: ModuleSource): Promise<ByteSource> {
  if (typeof source === "string" || source instanceof URL) return platform.open(source);
  if (source instanceof Uint8Array) return open([source]);
  if (source instanceof ArrayBuffer) return open(new Uint8Array(source));
  if ("getReader" in source) return streamSource(source);
  if ("stream" in source) return open(source.stream());
  if ("ok" in source) return responseSource(source);
  const chunks = chunkSource(source.values());
  const read: ByteSource["read"] = async (target) => {
    if (target.length >= PAUSING_BYTES) await platform.pause();
    return chunks.read(target);
  };
  return { ...chunks, read };
}

function threadCount({ threads = Math.min(platform.parallelism, DEFAULT_MAX_THREADS) }: LoadOptions): number {
  if (!Number.isInteger(threads) || threads < 1 || threads > MAX_THREADS)
    throw new RuntimeError(`the number of threads must be from 1 to ${MAX_THREADS}, not ${threads}`);
  return threads;
}

/** Loads on this thread. */
export async function loadHere(contents: ModuleContents, options: LoadOptions): Promise<Model> {
  if (needsGpu(contents.header)) return new Model(await gpuEngineFor(contents, options.gpuDevice));
  return new Model(await cpuEngineFor(contents, threadCount(options), options.allowNative));
}

/** Loads a module that `compile` made. Its constants stream straight into the model's memory. */
export async function load(source: ModuleSource, options: LoadOptions = {}): Promise<Model> {
  const threads = threadCount(options);
  const bytes = await open(source);
  try {
    const reader = await ModuleReader.open(bytes, options.onProgress);
    // A GPU does not keep a page's thread busy.
    if (!platform.loadInWorker || needsGpu(reader.header)) return await loadHere(reader, options);
    return new Model(await platform.loadInWorker(reader.fromStart(), threads, options.onProgress));
  } finally {
    await bytes.close();
  }
}

/** Loads what the compiler has just made, with no file in between. */
export function loadImage(image: ModuleImage, options: LoadOptions = {}): Promise<Model> {
  return platform.loadInWorker ? load(image.toBytes(), options) : loadHere(image.open(options.onProgress), options);
}
