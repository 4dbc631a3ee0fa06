import { execFileSync } from "node:child_process";
import { existsSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, join } from "node:path";
import { fileURLToPath } from "node:url";

const inProject = (path) => fileURLToPath(new URL(`../${path}`, import.meta.url));

/** Where export/export.py put the models. */
export const MODELS = process.env.MODELS ?? inProject("models");
export const TESSERA = inProject("dist/tessera.js");
export const SCRATCH = mkdtempSync(join(tmpdir(), "tessera-bench-"));
process.on("exit", () => rmSync(SCRATCH, { recursive: true }));

/** The path of a module compiled from `source`. */
export function compiled(source, target) {
  const path = join(SCRATCH, `${basename(source)}.${target}.vmfb`);
  if (!existsSync(path))
    execFileSync(process.execPath, [TESSERA, "compile", source, `--iree-hal-target-backends=${target}`, "-o", path]);
  return path;
}
