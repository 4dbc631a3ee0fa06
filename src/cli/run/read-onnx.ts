import { folderOf } from "../../frontends/onnx/folder.node.ts";
import { importOnnx } from "../../frontends/onnx/import.ts";
import type { Operation } from "../../ir/operation.ts";
import { accessing, readBytes, readSource } from "../files.ts";

/** Imports the ONNX model at `path`, unless its `bytes` are given, with the external data beside it. */
export function readOnnx(path: string, given?: Uint8Array): Promise<Operation> {
  const { name, bytes } = readSource(path, given);
  const read = folderOf(path, readBytes);
  return importOnnx(bytes, { fileName: name, externalData: (file) => accessing("read", file, () => read(file)) });
}
