// Bundles each entry as an application would, and fails if what a browser downloads for it is over its budget.
import { readFileSync } from "node:fs";
import { gzipSync } from "node:zlib";
import { build } from "esbuild";

const kilobytes = (files) => files.reduce((sum, bytes) => sum + gzipSync(bytes).length, 0) / 1000;
const workers = (...names) => names.map((name) => readFileSync(`dist/${name}.worker.js`));

/** An application's bundler makes chunks of these, which are fetched only by a page that uses them. */
const withoutOnDemandCode = {
  name: "without-on-demand-code",
  setup(bundler) {
    bundler.onResolve({ filter: /./ }, ({ kind, importer }) => {
      const isLoaded =
        kind === "dynamic-import" &&
        /on-demand\/loaders|(passes|runtime)\/on-demand/.test(readFileSync(`${importer}.map`, "utf8"));
      return isLoaded ? { external: true } : undefined;
    });
  },
};

/** Fails too if anything of Node's is reachable. */
async function bundled(entry) {
  const options = { entryPoints: [entry], bundle: true, format: "esm", platform: "browser", minify: true };
  return (await build({ ...options, plugins: [withoutOnDemandCode], write: false })).outputFiles[0].contents;
}

const BUDGETS = [
  ["tessera-mlir/runtime, with its workers", 30, [await bundled("dist/runtime.js"), ...workers("engine", "kernel")]],
  ["tessera-mlir, every export", 500, [await bundled("dist/index.js"), ...workers("engine", "kernel")]],
  ["the compiler's worker", 500, workers("compiler")],
  ["the compiler's worker, with every dialect", 700, workers("compiler-with-dialects")],
  ["the compiler's worker, with every dialect and WebGPU", 750, workers("compiler-for-gpu")],
];
for (const [name, budget, files] of BUDGETS) {
  const size = kilobytes(files);
  console.log(`${name}: ${size.toFixed(1)} KB gzipped, of ${budget} KB`);
  if (size >= budget) process.exitCode = 1;
}
