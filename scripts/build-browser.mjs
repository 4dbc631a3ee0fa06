// Bundles what only a browser runs: the library's workers, and the playground.
import { rmSync } from "node:fs";
import { build } from "esbuild";
import { browserOptions } from "./bundle-options.mjs";

// A worker is one file with no imports, which every bundler can copy or rebundle.
await build({
  ...browserOptions,
  entryPoints: [
    "src/runtime/engine.worker.ts",
    "src/runtime/kernel.worker.ts",
    "src/api/offload/compiler.worker.ts",
    "src/api/offload/compiler-with-dialects.worker.ts",
    "src/api/offload/compiler-for-gpu.worker.ts",
  ],
  outdir: "dist",
});

rmSync("dist/playground", { recursive: true, force: true });
await build({
  ...browserOptions,
  entryPoints: [
    ...["index.html", "style.css", "app.tsx", "work/work.worker.ts"].map((name) => `src/playground/${name}`),
    "src/runtime/kernel.worker.ts",
  ],
  // The on-demand dialects are fetched when a program first uses them.
  splitting: true,
  outdir: "dist/playground",
});
