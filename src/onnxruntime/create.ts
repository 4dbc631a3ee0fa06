import type { InferenceSessionFactory } from "onnxruntime-common";
import { thenLoading } from "../api/progress.ts";
import { load } from "../runtime/load.ts";
import { isModule } from "../runtime/module-format.ts";
import { unlessAborted } from "../runtime/signals.ts";
import type { Host } from "./host.ts";
import { isLocation, loadOptionsOf, OnnxModel, openFile } from "./onnx-model.ts";
import type { FileSource, SessionOptions } from "./options.ts";
import { Session } from "./session.ts";
import { Variants } from "./variants.ts";

export interface SessionFactory extends InferenceSessionFactory {
  /** The model is an ONNX model, or a module that has been compiled already. */
  create(model: FileSource, options?: SessionOptions): Promise<Session>;
  create(buffer: ArrayBufferLike, byteOffset: number, byteLength?: number, options?: SessionOptions): Promise<Session>;
  [Symbol.hasInstance](value: unknown): value is Session;
}

async function openSession(host: Host, source: FileSource, options: SessionOptions): Promise<Session> {
  const file = await openFile(host, source);
  if (isModule(file.start)) {
    const { allowNative, onProgress } = options;
    const model = await load(file.source, {
      ...loadOptionsOf(options),
      allowNative,
      onProgress: thenLoading(onProgress).loading,
    });
    return new Session(new Variants(undefined, model), undefined, options.preferredOutputLocation);
  }
  const model = new OnnxModel(host, file, isLocation(source) ? source : undefined, options);
  return new Session(new Variants(model, await model.open()), model.outline, options.preferredOutputLocation);
}

export function sessionFactory(host: Host): SessionFactory {
  return {
    async create(
      source: FileSource,
      second?: SessionOptions | number,
      byteLength?: number,
      fourth?: SessionOptions,
    ): Promise<Session> {
      const isPart = typeof second === "number";
      const options = (isPart ? fourth : second) ?? {};
      if (typeof options !== "object") throw new TypeError("'options' must be an object");
      const { signal } = options;
      signal?.throwIfAborted();
      const session = openSession(
        host,
        isPart ? new Uint8Array(source as ArrayBufferLike, second, byteLength) : source,
        options,
      );
      return signal ? unlessAborted(signal, session, (late) => late.release()) : session;
    },
    [Symbol.hasInstance]: (value): value is Session => value instanceof Session,
  };
}
