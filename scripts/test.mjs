// Bundles and runs src/**/*.test.ts, or those whose paths contain one of the arguments.
// With --rules, the rule check follows even those few. It then also lists the rules that only other tests reach.
import { spawnSync } from "node:child_process";
import { mkdirSync, readdirSync, rmSync } from "node:fs";
import { availableParallelism } from "node:os";
import { join, resolve } from "node:path";
import { parseArgs } from "node:util";
import { build } from "esbuild";
import { bundleOptions } from "./bundle-options.mjs";

const OUT = ".test-build";
// Node would leave one core idle, and V8's defaults suit longer runs: they cost the compiler's tests a third more.
const FOR_SPEED = [`--test-concurrency=${availableParallelism()}`, "--no-turbo-inlining", "--min-semi-space-size=32"];
const { values, positionals: filters } = parseArgs({ options: { rules: { type: "boolean" } }, allowPositionals: true });
const tests = readdirSync("src", { recursive: true }).filter(
  (path) => path.endsWith(".test.ts") && (filters.length === 0 || filters.some((filter) => path.includes(filter))),
);

// These check every rule on the programs that the other tests leave, so they come after them and need them all.
const checks = ["rules.check.ts", "compiler-rules.check.ts"].map((name) => join("testing", "rule-check", name));
const lastTests = filters.length === 0 ? checks : values.rules ? checks.slice(0, 1) : [];

rmSync(OUT, { recursive: true, force: true });
const entryPoints = [...tests, ...lastTests].map((path) => join("src", path));
await build({ ...bundleOptions, entryPoints, outdir: OUT, outbase: "src" });
const env = { ...process.env, TESSERA_TEST_SAMPLES: resolve(OUT, "samples"), XDG_CACHE_HOME: resolve(OUT, "cache") };
mkdirSync(env.TESSERA_TEST_SAMPLES, { recursive: true });

function run(paths) {
  const bundles = paths.map((path) => join(OUT, path.replace(/\.ts$/, ".js")));
  const flags = ["--enable-source-maps", "--test", "--test-reporter=spec", ...FOR_SPEED];
  return spawnSync(process.execPath, [...flags, ...bundles], { stdio: "inherit", env }).status ?? 1;
}

process.exitCode = run(tests) || (lastTests.length > 0 ? run(lastTests) : 0);
