// Bundles src/ into dist/. The entries share chunks, so a plugin and the CLI see the same classes.
import { readdirSync, rmSync } from "node:fs";
import { build } from "esbuild";
import { browserOptions, bundleOptions } from "./bundle-options.mjs";

const { metafile } = await build({
  ...bundleOptions,
  entryPoints: {
    index: "src/index.ts",
    "native.node": "src/native.node.ts",
    onnx: "src/onnx/index.ts",
    "onnx.node": "src/onnx/index.node.ts",
    runtime: "src/runtime/index.ts",
    "platform.node": "src/runtime/platform.node.ts",
    "platform.browser": "src/runtime/platform.browser.ts",
    "worker.node": "src/runtime/worker.node.ts",
    tessera: "src/cli/tessera.ts",
    "tessera-opt": "src/cli/tessera-opt.ts",
  },
  // Less text to scan takes 5 ms off every start. Names are kept, for stack traces.
  minifyWhitespace: true,
  minifySyntax: true,
  lineLimit: 120,
  outdir: "dist",
  metafile: true,
});

// What `tessera opt --trace=report.html` puts in its file.
await build({
  ...browserOptions,
  entryPoints: ["src/playground/timeline/report.tsx", "src/playground/timeline/timeline.css"],
  format: "iife",
  outdir: "dist/report",
});

for (const name of readdirSync("dist"))
  if (/(?<!\.worker)\.js(\.map)?$/.test(name) && !metafile.outputs[`dist/${name}`]) rmSync(`dist/${name}`);
