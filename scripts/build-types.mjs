// Writes dist/types: the declarations that the package's entries reach, and no others.
import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync, rmSync } from "node:fs";
import { resolve } from "node:path";

const OUT = "dist/types";
const tsc = (args, stdout) =>
  execFileSync(process.execPath, ["node_modules/typescript/bin/tsc", ...args], { stdio: [0, stdout, 2] });

rmSync(OUT, { recursive: true, force: true });
tsc(["--project", "tsconfig.types.json"], "inherit");

const entries = Object.values(JSON.parse(readFileSync("package.json", "utf8")).exports).flatMap((e) => e.types ?? []);
const listed = String(tsc(["--ignoreConfig", "--listFilesOnly", "--module", "nodenext", ...entries], "pipe"));
const reached = new Set(listed.split(/\r?\n/).map((path) => resolve(path)));
for (const path of readdirSync(OUT, { recursive: true }).map((name) => resolve(OUT, name)))
  if (path.endsWith(".d.ts") && !reached.has(path)) rmSync(path);
