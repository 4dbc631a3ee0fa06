// Imports point down the list of layers, the runtime imports no other layer, and only the CLI and adapters need Node.
import { readdirSync, readFileSync } from "node:fs";
import { posix } from "node:path";

/** "" is the library's entry: the files directly in src/. */
const LAYERS = [
  "cli",
  "playground",
  "testing",
  "",
  "onnxruntime",
  "api",
  "tools",
  "compiler",
  "frontends",
  "builder",
  "terms",
  "passes",
  "interpreter",
  "dialects",
  "rewrite",
  "syntax",
  "ir",
  "runtime",
];
const layerOf = (path) => (path.includes("/") ? path.split("/")[0] : "");
const mayUseNode = (path) => ["cli", "testing"].includes(layerOf(path)) || path.endsWith(".node.ts");

const faults = [];
const files = readdirSync("src", { recursive: true }).map((path) => path.replaceAll("\\", "/"));
for (const path of files.filter((each) => /\.tsx?$/.test(each) && !each.endsWith(".test.ts"))) {
  const rank = LAYERS.indexOf(layerOf(path));
  if (rank < 0) faults.push(`src/${path} is in no layer`);
  for (const [, target] of readFileSync(`src/${path}`, "utf8").matchAll(
    /(?:from |import ?\(?|declare module )"([^"]+)"/g,
  )) {
    if (target.startsWith("node:") && !mayUseNode(path))
      faults.push(`src/${path} imports ${target}, which a browser lacks`);
    const layer = target.startsWith(".") ? layerOf(posix.join(posix.dirname(path), target)) : undefined;
    if (layer !== undefined && (LAYERS.indexOf(layer) < rank || (layer === "testing" && layerOf(path) !== layer)))
      faults.push(`src/${path} imports ${target}, from a higher layer`);
  }
}
console.log(faults.join("\n") || "Every import points down the layers.");
process.exitCode = faults.length > 0 ? 1 : 0;
