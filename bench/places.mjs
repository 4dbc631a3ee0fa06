import { execFileSync } from "node:child_process";
import { existsSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

const inProject = (path) => fileURLToPath(new URL(`../${path}`, import.meta.url));

/** Where export/export.py put the models. */
export const MODELS = process.env.MODELS ?? inProject("models");
export const TESSERA = inProject("dist/tessera.js");
export const SCRATCH = mkdtempSync(join(tmpdir(), "tessera-bench-"));
process.on("exit", () => rmSync(SCRATCH, { recursive: true }));

/** Whether these files are in `MODELS`. If not, a row says so. */
export function areExported(...files) {
  const missing = files.find((file) => !existsSync(join(MODELS, file)));
  if (missing) console.log(`| ${missing}: not exported (see export/README.md) |`);
  return !missing;
}

const modules = new Map();

/** The path of a module compiled from `source`. Native code is for the host, unless a `cpu` is named. */
export function compiled(source, target, cpu) {
  const kind = target === "webgpu" ? "device" : "backends";
  const args = [source, `--iree-hal-target-${kind}=${target}`, ...(cpu ? [`--iree-llvmcpu-target-cpu=${cpu}`] : [])];
  const key = args.join(" ");
  if (!modules.has(key)) {
    const path = join(SCRATCH, `${modules.size}.vmfb`);
    execFileSync(process.execPath, [TESSERA, "compile", ...args, "-o", path]);
    modules.set(key, path);
  }
  return modules.get(key);
}
