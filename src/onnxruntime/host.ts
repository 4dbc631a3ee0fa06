import type { ModuleSource } from "../runtime/load.ts";
import type { CacheSettings } from "./env.ts";

/** A model or its external data. */
export interface ModelFile {
  /** Where a compiled module in it is loaded from. */
  readonly source: ModuleSource;
  /** Its first bytes. */
  readonly start: Uint8Array;
  /** A text that changes whenever the contents do, where the system keeps one. */
  readonly stamp?: string;
  bytes(): Promise<Uint8Array>;
}

/** Keeps bytes from one start to the next. It never fails: what cannot be kept or found is simply not there. */
export interface Store {
  get(key: string): Promise<Response | string | undefined>;
  put(key: string, bytes: Uint8Array): Promise<void>;
  /** The bytes of what `get` gave. */
  read(entry: Response | string): Promise<Uint8Array | undefined>;
}

/** What differs between Node and a browser. */
export interface Host {
  open(location: string | URL): Promise<ModelFile>;
  /** The file at `path` from the folder of `location`, if it is there. */
  openBeside(location: string | URL, path: string): Promise<ModelFile | undefined>;
  store(settings: CacheSettings): Promise<Store | undefined>;
  /** What native code would depend on, if it can be built and run here. */
  nativeMachine?(): Promise<string | undefined>;
}

/** A small model is copied, since it may be compiled again after its caller has reused the array. */
const MAX_COPIED_BYTES = 1 << 22;

export function fileOf(given: Uint8Array): ModelFile {
  const bytes = given.length <= MAX_COPIED_BYTES ? new Uint8Array(given) : given;
  return { source: bytes, start: bytes, bytes: async () => bytes };
}
