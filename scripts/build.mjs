// Bundles src/ into dist/.
import { execFileSync } from "node:child_process";
import { copyFileSync, readdirSync, rmSync } from "node:fs";
import { basename } from "node:path";
import { build } from "esbuild";
import { browserOptions, bundleOptions } from "./bundle-options.mjs";

// Less text to scan makes every start quicker. Names are kept, for stack traces.
const shipped = {
  ...bundleOptions,
  minifyWhitespace: true,
  minifySyntax: true,
  lineLimit: 120,
  outdir: "dist",
  metafile: true,
};

// The entries share chunks, so that they see the same classes.
const library = await build({
  ...shipped,
  // The limit also breaks lines inside strings, and bundlers then cannot read a worker's path.
  lineLimit: 0,
  minifyWhitespace: false,
  entryPoints: {
    index: "src/index.ts",
    "native.node": "src/native.node.ts",
    transforms: "src/transforms.ts",
    onnx: "src/onnxruntime/index.ts",
    "onnx.node": "src/onnxruntime/index.node.ts",
    transformers: "src/onnxruntime/transformers/index.ts",
    "transformers-hook": "src/onnxruntime/transformers/hook.ts",
    runtime: "src/runtime/index.ts",
    webgpu: "src/webgpu.ts",
    "platform.node": "src/runtime/platform.node.ts",
    "platform.browser": "src/runtime/platform.browser.ts",
    "worker.node": "src/runtime/worker.node.ts",
  },
});

// The script that src/cli/launch.ts runs. It cannot import, so only what can be required stays outside.
const commands = await build({
  ...shipped,
  entryPoints: ["src/cli/script.ts"],
  entryNames: "commands-[hash]",
  format: "cjs",
  splitting: false,
  packages: "bundle",
  external: ["jiti", "koffi", "vscode-*"],
  alias: { "#platform": "./src/runtime/platform.node.ts" },
  supported: { "dynamic-import": false },
  define: { ...bundleOptions.define, "import.meta.url": "scriptUrl" },
  banner: { js: '(function (require, scriptUrl) { "use strict"; const module = {};' },
  footer: { js: "return module.exports; })" },
});
const script = basename(Object.keys(commands.metafile.outputs).find((path) => path.endsWith(".js")));

const launchers = await build({
  ...shipped,
  entryPoints: ["src/cli/tessera.ts", "src/cli/tessera-opt.ts", "src/cli/compiler-worker.ts"],
  splitting: false,
  define: { CLI_SCRIPT: JSON.stringify(script) },
});

// What `tessera opt --trace=report.html` puts in its file.
await build({
  ...browserOptions,
  entryPoints: ["src/playground/timeline/report.tsx", "src/playground/timeline/timeline.css"],
  format: "iife",
  outdir: "dist/report",
});

const outputs = { ...library.metafile.outputs, ...commands.metafile.outputs, ...launchers.metafile.outputs };
for (const name of readdirSync("dist"))
  if (/(?<!\.worker)\.js(\.map|\..*\.cache)?$/.test(name) && !outputs[`dist/${name}`] && !name.startsWith(script))
    rmSync(`dist/${name}`);

// A first run stores the bytecode that its kind of command needs.
copyFileSync("src/cli/rehearsal.mlir", "dist/rehearsal.mlir");
for (const command of ["opt", "compile"]) execFileSync(process.execPath, ["dist/tessera.js", command, "--version"]);
