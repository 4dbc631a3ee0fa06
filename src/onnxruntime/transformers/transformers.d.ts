// The little that Tessera and its manual use of transformers.js, which is too large to install only for its types.
declare module "@huggingface/transformers" {
  type Options = import("./model-options.ts").ModelOptions;
  export function pipeline(task: string, model?: string): Promise<(input: unknown) => Promise<unknown>>;
  export const env: { backends: { onnx: { wasm?: unknown } } };
  export const AutoConfig: { from_pretrained(name: string, options: Options): Promise<Options["config"]> };
  export const PreTrainedModel: { from_pretrained(name: string, options?: Options): Promise<unknown> };
}
