import { createHash } from "node:crypto";
import { readdirSync, readFileSync } from "node:fs";

const { version } = JSON.parse(readFileSync(new URL("../package.json", import.meta.url), "utf8"));

/** The cache of compiled models goes by this, since a build from git has the version of the last release. */
function sourceDigest() {
  const source = new URL("../src/", import.meta.url);
  const paths = readdirSync(source, { recursive: true }).filter((path) => /(?<!\.test)\.ts$/.test(path));
  const hash = createHash("sha256").update(version);
  for (const path of paths.sort()) hash.update(readFileSync(new URL(path, source)));
  return hash.digest("hex");
}

/** What the product's and the tests' bundles share. Dependencies stay outside, so that npm can update them. */
export const bundleOptions = {
  bundle: true,
  splitting: true,
  format: "esm",
  platform: "node",
  target: "es2022",
  packages: "external",
  external: ["#platform", "#transformers-hook", "tessera-mlir/onnx"],
  sourcemap: true,
  sourcesContent: false,
  define: { TESSERA_VERSION: JSON.stringify(version), TESSERA_BUILD: JSON.stringify(sourceDigest()) },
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
