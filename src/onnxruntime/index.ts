// The entry `tessera-mlir/onnx`: onnxruntime's interface, on Tessera.
import { type InferenceSession as Common, Tensor } from "onnxruntime-common";
import { type SessionFactory, sessionFactory } from "./create.ts";
import { env } from "./env.ts";
import type * as options from "./options.ts";
import type * as session from "./session.ts";
import { webHost } from "./web-host.ts";

export type * from "onnxruntime-common";
export type { FileSource, RunOptions, SessionOptions } from "./options.ts";
export type { Feeds, Fetches, ValueMetadata } from "./session.ts";
export { env, Tensor };

export type InferenceSession = session.Session;
export const InferenceSession: SessionFactory = sessionFactory(webHost);

export declare namespace InferenceSession {
  type SessionOptions = options.SessionOptions;
  type RunOptions = options.RunOptions;
  type FeedsType = Common.FeedsType;
  type FetchesType = Common.FetchesType;
  type ReturnType = Common.ReturnType;
  type OnnxValueMapType = Common.OnnxValueMapType;
  type NullableOnnxValueMapType = Common.NullableOnnxValueMapType;
  type ExecutionProviderConfig = Common.ExecutionProviderConfig;
  type ValueMetadata = Common.ValueMetadata;
  type TensorValueMetadata = Common.TensorValueMetadata;
}

const ort: { InferenceSession: SessionFactory; Tensor: typeof Tensor; env: typeof env } = {
  InferenceSession,
  Tensor,
  env,
};
export default ort;
