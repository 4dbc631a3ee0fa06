import { env as common, type Env } from "onnxruntime-common";

/** Set by the build, from package.json. */
declare const TESSERA_VERSION: string;

export interface CacheSettings {
  enabled: boolean;
  /** The oldest entries are removed to stay within it. */
  maxBytes: number;
  /** In Node, a folder in place of the user's cache folder. */
  folder?: string;
}

/**
 * As onnxruntime's, of which only `wasm.numThreads` has an effect. It has no `versions.web`, which would make
 * transformers.js download onnxruntime-web.
 */
export const env: Env & { readonly cache: CacheSettings; readonly versions: { readonly tessera: string } } = {
  wasm: {},
  webgl: {} as Env["webgl"],
  webgpu: {} as Env["webgpu"],
  versions: { common: common.versions.common, tessera: TESSERA_VERSION },
  logLevel: "warning",
  cache: { enabled: true, maxBytes: 2 ** 32 },
};
