// Installs the package outside the checkout, from `npm pack` and from a git URL, and uses it as a new project would.
// Everything runs on the Node that runs this script.
import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { cpSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, dirname, join } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { promisify } from "node:util";

const checkout = fileURLToPath(new URL("..", import.meta.url));
const manifest = JSON.parse(readFileSync(join(checkout, "package.json"), "utf8"));
const scratch = mkdtempSync(join(tmpdir(), "tessera-install-"));
const env = { ...process.env, PATH: [dirname(process.execPath), process.env.PATH].join(delimiter) };

/** Gives the standard output. A failure throws with both outputs. */
async function run(cwd, command, ...args) {
  try {
    return (await promisify(execFile)(command, args, { cwd, env })).stdout;
  } catch (error) {
    throw new Error(`${error.message}${error.stdout}`);
  }
}

async function tarball() {
  await run(checkout, "npm", "pack", "--pack-destination", scratch);
  return join(scratch, `${manifest.name}-${manifest.version}.tgz`);
}

/** A repository of the checkout as it is now, committed or not. */
async function gitUrl() {
  const repository = join(scratch, "repository.git");
  const author = ["-c", "user.name=test", "-c", "user.email=test@example.invalid", "-c", "commit.gpgsign=false"];
  const git = (...args) => run(checkout, "git", ...author, `--git-dir=${repository}`, "--work-tree=.", ...args);
  await run(scratch, "git", "init", "--bare", repository);
  await git("add", "--all");
  await git("commit", "--quiet", "--message=Snapshot");
  return `git+${pathToFileURL(repository)}`;
}

function checkFiles(installed) {
  const files = readdirSync(installed, { recursive: true });
  for (const name of ["LICENSE", "NOTICE", "README.md"])
    assert.ok(files.includes(name), `${name} is not in the package`);
  assert.deepEqual(
    files.filter((name) => /^src\b|\btesting\b|\.test\./.test(name) && !name.startsWith("node_modules")),
    [],
  );
}

async function checkCommands(project) {
  const bin = (name, ...args) => run(project, join(project, "node_modules/.bin", name), ...args);
  assert.equal(await bin("tessera", "--version"), `tessera ${manifest.version}\n`);
  await bin("tessera", "compile", "model.mlir", "-o", "model.vmfb");
  assert.match(await bin("tessera", "run", "model.vmfb", "--input=2x2xf32=1,2,3,4"), /\[7 10\]\[15 22\]/);
  const plugin = ["--load-dialect-plugin=units.ts", "--load-pass-plugin=units.ts"];
  assert.match(await bin("tessera-opt", "trip.mlir", ...plugin, "--canonicalize", "--lower-units"), /arith\.mulf/);
}

async function checkExports(project) {
  // The entry for transformers.js needs that too, which `npm run bench -- pipelines` has.
  const entries = Object.keys(manifest.exports).filter((path) => !/\.json$|transformers/.test(path));
  const imports = entries.map((path) => `import "${manifest.name}${path.slice(1)}";`);
  await run(project, process.execPath, "--input-type=module", "--eval", imports.join(""));
}

/** A Node project has no DOM types, and a bundled one has none of Node's. The Node project also runs. */
async function checkConsumer(project) {
  const tools = join(checkout, "node_modules");
  const tsc = (options) =>
    run(project, join(tools, ".bin/tsc"), "consumer.ts", "units.ts", "--strict", "--target", "es2022", ...options);
  const node = ["--module", "nodenext", "--lib", "es2022", "--types", "node", "--typeRoots", join(tools, "@types")];
  await tsc(["--noEmit", "--module", "preserve", "--moduleResolution", "bundler", "--lib", "es2022,dom"]);
  await tsc(["--outDir", "out", ...node]);
  assert.equal(await run(project, process.execPath, "out/consumer.js"), "3: 2,4,6\n");
}

async function checkInstall(source) {
  const project = mkdtempSync(join(scratch, "project-"));
  for (const folder of ["scripts/consumer", "examples/plugin"])
    cpSync(join(checkout, folder), project, { recursive: true });
  writeFileSync(join(project, "package.json"), JSON.stringify({ private: true, type: "module" }));
  await run(project, "npm", "install", "--prefer-offline", "--no-audit", "--no-fund", source);
  await checkCommands(project);
  await checkExports(project);
  await checkConsumer(project);
  checkFiles(join(project, "node_modules", manifest.name));
  console.log(`Node ${process.versions.node}: works when installed from ${source}`);
}

const outcomes = await Promise.allSettled([tarball().then(checkInstall), gitUrl().then(checkInstall)]);
rmSync(scratch, { recursive: true });
for (const { reason } of outcomes.filter(({ status }) => status === "rejected")) {
  console.error(reason.message);
  process.exitCode = 1;
}
