import { compileModule } from "../compiler/compile.ts";
import { allDialects } from "../dialects/all.ts";
import { decodeModel } from "../frontends/onnx/format/model.ts";
import type { ExternalDataReader } from "../frontends/onnx/format/weights.ts";
import { importOnnx } from "../frontends/onnx/import.ts";
import { Context } from "../ir/context.ts";
import { RuntimeError } from "../runtime/errors.ts";
import { loadImage } from "../runtime/load.ts";
import { Session } from "./session.ts";

/** Bytes, or where to read them: a URL, or in Node a path. */
export type FileSource = string | URL | Uint8Array | ArrayBufferLike | Blob;

export interface SessionOptions {
  readonly intraOpNumThreads?: number;
  /** Sizes for the inputs' symbolic dimensions. Static sizes compile to faster code. */
  readonly freeDimensionOverrides?: Readonly<Record<string, number>>;
  /** Needed only if the model is given as bytes, or its external data is not beside it. */
  readonly externalData?: readonly (string | { readonly path: string; readonly data: FileSource })[];
  /** The other options of onnxruntime have no effect. */
  readonly [other: string]: unknown;
}

export interface SessionFactory {
  create(model: FileSource, options?: SessionOptions): Promise<Session>;
}

/** How files are found, which differs between Node and a browser. */
export interface Files {
  read(location: string | URL): Promise<Uint8Array>;
  beside(location: string | URL): ExternalDataReader;
}

/** As onnxruntime-web's. Only `wasm.numThreads` has an effect. */
export const env: { wasm: { numThreads?: number; [other: string]: unknown }; [other: string]: unknown } = { wasm: {} };

async function download(url: string | URL): Promise<Uint8Array> {
  const response = await fetch(url);
  if (!response.ok) throw new RuntimeError(`cannot fetch '${url}': HTTP status ${response.status}`);
  return new Uint8Array(await response.arrayBuffer());
}

export const WEB_FILES: Files = {
  read: download,
  beside:
    (location) =>
    (path): Promise<Uint8Array> =>
      download(new URL(path.split("/").map(encodeURIComponent).join("/"), new Request(location).url)),
};

const isLocation = (source: FileSource): source is string | URL => typeof source === "string" || source instanceof URL;

export function sessionFactory(files: Files): SessionFactory {
  const bytesOf = async (source: FileSource): Promise<Uint8Array> => {
    if (isLocation(source)) return files.read(source);
    return source instanceof Uint8Array
      ? source
      : new Uint8Array(source instanceof Blob ? await source.arrayBuffer() : source);
  };
  return {
    async create(source, { intraOpNumThreads, freeDimensionOverrides, externalData = [] } = {}): Promise<Session> {
      const bytes = await bytesOf(source);
      const given = externalData.map((entry) => (typeof entry === "string" ? { path: entry, data: entry } : entry));
      const plain = (path: string): string => path.replace(/^\.\//, "");
      const readExternal: ExternalDataReader = (path) => {
        const entry = given.find((each) => plain(each.path) === plain(path));
        return entry ? bytesOf(entry.data) : isLocation(source) ? files.beside(source)(path) : undefined;
      };
      const module = await importOnnx(bytes, {
        fileName: isLocation(source) ? String(source) : undefined,
        externalData: isLocation(source) || given.length > 0 ? readExternal : undefined,
        sizes: freeDimensionOverrides,
      });
      const image = await compileModule(new Context(allDialects, true), module, {}, "here");
      const model = await loadImage(image, { threads: intraOpNumThreads || env.wasm.numThreads || undefined });
      const { inputs, outputs } = decodeModel(bytes).graph;
      return new Session(model, [...outputs, ...inputs]);
    },
  };
}
