import type { InferenceSession as Common } from "onnxruntime-common";
import type { CompileProgress } from "../api/progress.ts";

/** Bytes, or where to read them: a URL, or in Node a path. */
export type FileSource = string | URL | Uint8Array | ArrayBufferLike | Blob;

/**
 * Of onnxruntime's own options, these have an effect: `executionProviders`, `intraOpNumThreads`,
 * `freeDimensionOverrides`, `externalData` and `preferredOutputLocation`.
 */
export interface SessionOptions extends Omit<Common.SessionOptions, "externalData"> {
  /** Rounds the activations of every `MatMulNBits` to 8 bits, which is faster and less exact. */
  readonly quantizeActivations?: boolean;
  /** Needed only if the model is given as bytes, or its external data is not beside it. */
  readonly externalData?: readonly (FileSource | { readonly path: string; readonly data: FileSource })[];
  /** With `false`, this session neither reads nor writes the cache of compiled models. */
  readonly cache?: boolean;
  /** Hears of each compile and load, also of one that waits for a call's inputs. */
  readonly onProgress?: CompileProgress;
  /** Cancels `create`. */
  readonly signal?: AbortSignal;
  /** Lets a compiled module that is given to `create` hold machine code. Set it only for a module that you trust. */
  readonly allowNative?: boolean;
}

export interface RunOptions extends Common.RunOptions {
  /** Cancels the call, and any compile that it needs. */
  readonly signal?: AbortSignal;
}
