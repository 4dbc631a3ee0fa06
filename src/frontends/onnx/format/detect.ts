/** The tag of `ir_version`, a model's first field. Neither MLIR's text nor its bytecode can start with it. */
const FIRST_TAG = 0x08;

export const startsAsOnnx = (bytes: Uint8Array): boolean => bytes[0] === FIRST_TAG;

/** Whether a file is meant to be an ONNX model, by its name or its first byte. */
export const isOnnx = (fileName: string, bytes: Uint8Array): boolean =>
  /\.onnx$/i.test(fileName) || startsAsOnnx(bytes);
