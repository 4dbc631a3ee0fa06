// Bundles and runs src/**/*.test.ts, or those whose paths contain one of the arguments.
import { spawnSync } from "node:child_process";
import { readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { build } from "esbuild";
import { bundleOptions } from "./bundle-options.mjs";

const OUT = ".test-build";
const filters = process.argv.slice(2);
const tests = readdirSync("src", { recursive: true }).filter(
  (path) => path.endsWith(".test.ts") && (filters.length === 0 || filters.some((filter) => path.includes(filter))),
);

rmSync(OUT, { recursive: true, force: true });
await build({ ...bundleOptions, entryPoints: tests.map((path) => join("src", path)), outdir: OUT, outbase: "src" });
const bundles = tests.map((path) => join(OUT, path.replace(/\.ts$/, ".js")));
const flags = ["--enable-source-maps", "--test", "--test-reporter=spec"];
process.exitCode = spawnSync(process.execPath, [...flags, ...bundles], { stdio: "inherit" }).status ?? 1;
