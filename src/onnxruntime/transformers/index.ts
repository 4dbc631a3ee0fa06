// The entry `tessera-mlir/transformers`: transformers.js, with Tessera as its engine.
/// <reference path="./transformers.d.ts" />
import "#transformers-hook";
import { AutoConfig, env, PreTrainedModel } from "@huggingface/transformers";
import ort from "tessera-mlir/onnx";
import { type ModelOptions, withAutoDevice } from "./model-options.ts";

export * from "@huggingface/transformers";

if (env.backends.onnx.wasm !== ort.env.wasm)
  throw new Error(
    "'@huggingface/transformers' has chosen its engine already: import 'tessera-mlir/transformers' in its place, or before it (for Vite's development server, also list 'tessera-mlir' in optimizeDeps.exclude)",
  );

const DEFAULT_DEVICE = globalThis.process?.release?.name === "node" ? "cpu" : "wasm";
const { from_pretrained: fromPretrained } = PreTrainedModel;

// Every model's class inherits this, and every pipeline calls it.
PreTrainedModel.from_pretrained = async function (name: string, options: ModelOptions = {}): Promise<unknown> {
  const config = await AutoConfig.from_pretrained(name, options);
  return fromPretrained.call(this, name, withAutoDevice({ ...options, config }, DEFAULT_DEVICE));
};
