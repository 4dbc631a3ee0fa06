// The entry `tessera-mlir/onnx` in Node, which has files, a cache folder and native code.
import { Tensor } from "onnxruntime-common";
import { type SessionFactory, sessionFactory } from "./create.ts";
import { env } from "./env.ts";
import { nodeHost } from "./host.node.ts";

export { env, Tensor };
export const InferenceSession: SessionFactory = sessionFactory(nodeHost);
export default { InferenceSession, Tensor, env };
