import { readFileSync } from "node:fs";

const { version } = JSON.parse(readFileSync(new URL("../package.json", import.meta.url), "utf8"));

/** What the product's and the tests' bundles share. Dependencies stay outside, so that npm can update them. */
export const bundleOptions = {
  bundle: true,
  splitting: true,
  format: "esm",
  platform: "node",
  target: "es2022",
  packages: "external",
  external: ["#platform"],
  sourcemap: true,
  sourcesContent: false,
  define: { TESSERA_VERSION: JSON.stringify(version) },
  logLevel: "warning",
};

/** For files that a browser loads as they are, with their dependencies inside. */
export const browserOptions = {
  bundle: true,
  format: "esm",
  target: "es2022",
  minify: true,
  loader: { ".mlir": "text", ".html": "copy" },
  entryNames: "[name]",
  alias: { "#platform": "./src/runtime/platform.browser.ts" },
  define: bundleOptions.define,
  logLevel: "warning",
};
