// The entry `tessera-mlir/onnx`: onnxruntime-web's interface, on Tessera.
import { type SessionFactory, sessionFactory, WEB_FILES } from "./create.ts";
import type { Session } from "./session.ts";

export { env, type FileSource, type SessionOptions } from "./create.ts";
export type { Feeds, Fetches, ValueMetadata } from "./session.ts";
export { Tensor } from "./tensor.ts";

export type InferenceSession = Session;
export const InferenceSession: SessionFactory = sessionFactory(WEB_FILES);
