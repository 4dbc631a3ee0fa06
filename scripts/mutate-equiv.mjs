// Measures how many wrong programs `equiv` catches. MLIR tiles, vectorizes and bufferizes linalg programs; each result
// must agree with its source, and each single mutation of it that changes a result must be caught.
// usage: node scripts/mutate-equiv.mjs [--mutations N] [--seed N] [--min PERCENT] [--keep FOLDER] [--skip-unmutated]
import { mkdirSync, writeFileSync } from "node:fs";
import { parseArgs } from "node:util";
import { build } from "esbuild";
import { bundleOptions } from "./bundle-options.mjs";
import { mutate } from "./mutations/mutate.mjs";
import { changesAResult } from "./mutations/oracle.mjs";
import { loweredPrograms } from "./mutations/programs.mjs";

const { values: flags } = parseArgs({
  options: {
    mutations: { type: "string", default: "500" },
    seed: { type: "string", default: "1" },
    min: { type: "string", default: "99" },
    "skip-unmutated": { type: "boolean" },
    keep: { type: "string" },
  },
});

const OUT = ".test-build/mutations";
const entryPoints = {
  library: "src/index.ts",
  judge: "src/tools/values/judge.ts",
  z3: "src/tools/proofs/z3.node.ts",
  random: "src/tools/values/random.ts",
};
await build({ ...bundleOptions, entryPoints, outdir: OUT });
const [library, { judge }, { z3Solver }, { Random }] = await Promise.all(
  Object.keys(entryPoints).map((name) => import(`../${OUT}/${name}.js`)),
);

const options = { solver: z3Solver(), compiler: { context: async () => library.createContext() } };
const functionIn = (text) => library.parse(text).regions[0].body.ops.find(({ name }) => name === "func.func");
const verdictOn = (source, text) => judge("f", functionIn(source), functionIn(text), options);

function report(kind, name, source, text, verdict) {
  console.log(`${kind}: ${name}\n${library.describeComparison(verdict).replace(/^/gm, "  ")}`);
  if (!flags.keep) return;
  mkdirSync(flags.keep, { recursive: true });
  writeFileSync(`${flags.keep}/${name.replace(/\W+/g, "-").slice(0, 80)}.mlir`, `${source}\n// -----\n${text}`);
}

function isValid(text) {
  try {
    return library.parse(text) !== undefined;
  } catch (error) {
    if (error instanceof library.DiagnosticError) return false;
    throw error;
  }
}

const programs = loweredPrograms();
let alarms = 0;
const unmutated = flags["skip-unmutated"] ? [] : programs;
for (const { name, source, text } of unmutated) {
  const verdict = await verdictOn(source, text);
  if (verdict.outcome === "agree") continue;
  alarms++;
  report("FALSE ALARM", name, source, text, verdict);
}
console.log(`${unmutated.length - alarms} of ${unmutated.length} unmutated programs agree with their sources`);

const random = new Random(Number(flags.seed));
const seen = new Set(programs.map(({ text }) => text));
const counts = { caught: 0, missed: 0, harmless: 0 };
while (counts.caught + counts.missed < Number(flags.mutations)) {
  const program = random.pick(programs);
  const { text, change } = mutate(program.text, random);
  if (seen.has(text) || !isValid(text)) continue;
  seen.add(text);
  if (seen.size % 50 === 0) console.log(counts);
  if (!changesAResult(library, program, text, new Random(seen.size))) {
    counts.harmless++;
    continue;
  }
  const verdict = await verdictOn(program.source, text);
  if (verdict.outcome === "counterexample") counts.caught++;
  else {
    counts.missed++;
    report("MISSED", `${program.name}, ${change}`, program.source, text, verdict);
  }
}
const percent = (100 * counts.caught) / (counts.caught + counts.missed);
console.log(
  `caught ${counts.caught} of ${counts.caught + counts.missed} mutations that change a result (${percent.toFixed(1)}%); ${counts.harmless} others change none`,
);
process.exitCode = alarms === 0 && percent >= Number(flags.min) ? 0 : 1;
