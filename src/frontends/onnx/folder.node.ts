import { realpathSync, statSync } from "node:fs";
import { dirname, isAbsolute, join, relative, sep } from "node:path";
import { refuse } from "../../builder/refusal.ts";
import type { ExternalDataReader } from "./format/weights.ts";

/** The file at `path` from the folder of the model at `modelPath`, if it is there. No link may lead out of the folder. */
export function fileBeside(modelPath: string, path: string): string | undefined {
  const file = join(dirname(modelPath), path);
  if (!statSync(file, { throwIfNoEntry: false })?.isFile()) return undefined;
  const target = realpathSync(file);
  const holdsTarget = (folder: string): boolean => {
    const way = relative(folder, target);
    return way.split(sep)[0] !== ".." && !isAbsolute(way);
  };
  // A download cache links a model and its data alike, into one other folder.
  if (!holdsTarget(realpathSync(dirname(modelPath))) && !holdsTarget(dirname(realpathSync(modelPath))))
    refuse(`the external data '${path}' is a link to a file outside the model's folder`);
  return target;
}

/** Reads external data from the folder of the model at `modelPath`, with `read`. */
export function folderOf(modelPath: string, read: (path: string) => Uint8Array): ExternalDataReader {
  return (path) => {
    const file = fileBeside(modelPath, path);
    return file === undefined ? undefined : read(file);
  };
}
