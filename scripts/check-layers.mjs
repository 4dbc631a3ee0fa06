// Imports point down the list of layers, the runtime imports no other layer, and only the CLI and adapters need Node.
// Within the compiler's layers, no file imports itself by way of others, even for types.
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
const WITHOUT_CYCLES = ["compiler", "builder", "terms"];
const layerOf = (path) => (path.includes("/") ? path.split("/")[0] : "");
const mayUseNode = (path) => ["cli", "testing"].includes(layerOf(path)) || path.endsWith(".node.ts");

const faults = [];
/** For each file that may be in no cycle, the files that it imports. */
const imports = new Map();
const files = readdirSync("src", { recursive: true }).map((path) => path.replaceAll("\\", "/"));
for (const path of files.filter((each) => /\.tsx?$/.test(each) && !each.endsWith(".test.ts"))) {
  const rank = LAYERS.indexOf(layerOf(path));
  if (rank < 0) faults.push(`src/${path} is in no layer`);
  if (WITHOUT_CYCLES.includes(layerOf(path))) imports.set(path, []);
  for (const [, target] of readFileSync(`src/${path}`, "utf8").matchAll(
    /(?:from |import ?\(?|declare module )"([^"]+)"/g,
  )) {
    if (target.startsWith("node:") && !mayUseNode(path))
      faults.push(`src/${path} imports ${target}, which a browser lacks`);
    if (!target.startsWith(".") || target.endsWith(".mlir")) continue;
    const imported = posix.join(posix.dirname(path), target);
    imports.get(path)?.push(imported);
    const layer = layerOf(imported);
    if (LAYERS.indexOf(layer) < rank || (layer === "testing" && layerOf(path) !== layer))
      faults.push(`src/${path} imports ${target}, from a higher layer`);
  }
}

const visited = new Set();
/** `chain` is the imports that led to `path`. */
function findCycles(path, chain) {
  if (chain.includes(path)) faults.push(`a cycle: ${[...chain.slice(chain.indexOf(path)), path].join(" -> ")}`);
  if (visited.has(path)) return;
  visited.add(path);
  for (const imported of new Set(imports.get(path))) findCycles(imported, [...chain, path]);
}
for (const path of imports.keys()) findCycles(path, []);

console.log(faults.join("\n") || "Every import points down the layers, and the compiler has no cycle.");
process.exitCode = faults.length > 0 ? 1 : 0;
