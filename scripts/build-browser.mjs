// Bundles what only a browser runs: the library's workers, and the playground.
import { build } from "esbuild";
import { browserOptions } from "./bundle-options.mjs";

// A worker is one file with no imports, which every bundler can copy or rebundle.
await build({
  ...browserOptions,
  entryPoints: ["src/runtime/engine.worker.ts", "src/runtime/kernel.worker.ts", "src/api/offload/compiler.worker.ts"],
  outdir: "dist",
});

await build({
  ...browserOptions,
  entryPoints: [
    ...["index.html", "style.css", "app.tsx", "work/work.worker.ts"].map((name) => `src/playground/${name}`),
    "src/runtime/kernel.worker.ts",
  ],
  outdir: "dist/playground",
});
