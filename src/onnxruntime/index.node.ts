// The entry `tessera-mlir/onnx` in Node, where a model may also be a file.
import { readFile } from "node:fs/promises";
import { fileURLToPath } from "node:url";
import { folderOf } from "../frontends/onnx/folder.node.ts";
import { type SessionFactory, sessionFactory, WEB_FILES } from "./create.ts";

export { env, Tensor } from "./index.ts";

const isRemote = (location: string | URL): boolean => /^(https?|blob|data):/.test(String(location));
const pathOf = (location: string | URL): string =>
  /^file:/.test(String(location)) ? fileURLToPath(location) : String(location);

export const InferenceSession: SessionFactory = sessionFactory({
  read: (location) => (isRemote(location) ? WEB_FILES.read(location) : readFile(pathOf(location))),
  beside: (location) => (isRemote(location) ? WEB_FILES.beside(location) : folderOf(pathOf(location), readFile)),
});
