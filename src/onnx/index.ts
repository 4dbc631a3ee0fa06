// The entry `tessera-mlir/onnx`: onnxruntime-web's interface, on Tessera.
import { type SessionFactory, sessionFactory, WEB_FILES } from "./session/create.ts";
import type { Session } from "./session/session.ts";

export { env, type FileSource, type SessionOptions } from "./session/create.ts";
export type { Feeds, Fetches, ValueMetadata } from "./session/session.ts";
export { Tensor } from "./session/tensor.ts";

export type InferenceSession = Session;
export const InferenceSession: SessionFactory = sessionFactory(WEB_FILES);
