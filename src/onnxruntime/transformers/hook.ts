// transformers.js looks here for its engine when it is loaded. This is a file of its own so that it runs before that.
import ort from "tessera-mlir/onnx";

Object.assign(globalThis, { [Symbol.for("onnxruntime")]: ort });
