// Writes docs/reference/ from the definitions of the ops, rules and passes. With --check, fails if a page is stale.

import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { parseArgs } from "node:util";
import { build } from "esbuild";
import { bundleOptions } from "./bundle-options.mjs";
import { recordedProofs } from "./recorded-proofs.mjs";

const { check } = parseArgs({ options: { check: { type: "boolean" } } }).values;

const OUT = ".test-build/reference";
const entryPoints = {
  dialects: "src/dialects/all.ts",
  onDemand: "src/compiler/on-demand/loaders.ts",
  onDemandNames: "src/compiler/on-demand/names.ts",
  passes: "src/passes/all.ts",
  onDemandPasses: "src/passes/on-demand.ts",
  meaning: "src/ir/evaluation.ts",
  onnx: "src/frontends/onnx/operators.ts",
  wording: "src/tools/analysis/op-reference.ts",
  // Loading the stages defines their decisions.
  stages: "src/compiler/pipeline.ts",
  decisions: "src/compiler/decisions.ts",
  webgpu: "src/webgpu.ts",
};
await build({ ...bundleOptions, entryPoints, outdir: OUT });
const [
  core,
  { loadOnDemand },
  { ON_DEMAND_NAMES },
  corePasses,
  { loadOnDemandPasses, ON_DEMAND_PASS_NAMES },
  { hasSemantics },
  onnx,
  { markdownProse: prose, opSignature },
  { STAGES },
  { decisionKinds },
] = await Promise.all(Object.keys(entryPoints).map((name) => import(`../${OUT}/${name}.js`)));

// A dialect that loads on demand takes the place of a built-in part of it.
const loaded = [...core.allDialects, ...(await loadOnDemand(ON_DEMAND_NAMES))];
const allDialects = [...new Map(loaded.map((dialect) => [dialect.name, dialect])).values()];

const allPasses = [...corePasses.allPasses, ...(await loadOnDemandPasses(ON_DEMAND_PASS_NAMES))];

const code = (text) => (text ? `\`${text}\`` : "");
const byName = (items) => items.toSorted((a, b) => (a.name < b.name ? -1 : 1));

function table(header, rows) {
  const line = (cells) => `| ${cells.map((cell) => cell.replaceAll("|", "\\|")).join(" | ")} |`;
  return [line(header), `|${"---|".repeat(header.length)}`, ...rows.map(line)].join("\n");
}

/** A table for each dialect that has rows, under a list of links. */
function dialectTables(header, rowsOf) {
  const parts = allDialects.map((dialect) => [dialect.name, rowsOf(dialect)]).filter(([, rows]) => rows.length > 0);
  return [
    parts.map(([name, rows]) => `[${name}](#${name}) (${rows.length})`).join(", "),
    ...parts.flatMap(([name, rows]) => [`## ${name}`, table(header, rows)]),
  ];
}

function opRow(def) {
  const { fold, foldsByEvaluation, evaluateElement, summary } = def.spec;
  const flags = [
    def.traits.has("pure") && "P",
    (fold || (foldsByEvaluation ?? evaluateElement)) && "F",
    hasSemantics(def) && "I",
  ];
  return [code(def.name), prose(summary), code(opSignature(def)), flags.filter(Boolean).join("")];
}

const COMMENT = /\/\*\*\s+(?:\* )?(.*?)(?: \*\/|\n[^/]*\*\/)|\/\/ (.* -> .*)/;
const NAME_BELOW = /\n(?:[^"`\n]*\n){0,2}?[^"`\n]*["`]((?:[\w-]|\$\{[^}]*\})+)["`]/;

/** A rule's equation is the first line of the comment above its name. A name may be a template, for a family of rules. */
function equationsIn(folder) {
  return readdirSync(`src/dialects/${folder}`, { recursive: true })
    .filter((path) => path.endsWith(".ts") && !path.endsWith(".test.ts"))
    .sort()
    .map((path) => readFileSync(`src/dialects/${folder}/${path}`, "utf8"))
    .flatMap((source) => [...source.matchAll(new RegExp(`(?:${COMMENT.source})${NAME_BELOW.source}`, "g"))])
    .filter(([, , , name]) => name.includes("-"))
    .map(([, blockComment, lineComment, name]) => ({
      equation: blockComment ?? lineComment,
      name,
      pattern: new RegExp(`^${name.replace(/\$\{[^}]*\}/g, "[\\w-]+")}$`),
    }));
}

const allOps = allDialects.flatMap(({ ops }) => ops);

const proofs = recordedProofs();

function checkOf(rule) {
  const { proved, tested } = proofs.get(rule) ?? {};
  return !proved ? "tested" : tested ? `proved at ${proved}` : "proved";
}

function ruleRows({ name: dialect, rules = [] }) {
  const equations = rules.length > 0 ? [dialect, "shared"].flatMap(equationsIn) : [];
  return rules.map(({ name, roots }) => {
    const defs = typeof roots === "function" ? allOps.filter(roots) : roots;
    const rootNames = defs.map((def) => (def.dialect === dialect ? def.name.slice(dialect.length + 1) : def.name));
    const found = equations.find((each) => each.name === name) ?? equations.find(({ pattern }) => pattern.test(name));
    return [
      code(name),
      defs.length > 8 ? `${defs.length} ops` : rootNames.join(", "),
      prose(found?.equation ?? ""),
      checkOf(name),
    ];
  });
}

const optionRows = ({ name: pass, options = {} }) =>
  Object.entries(options).map(([name, { defaultValue, summary }]) => [
    code(pass),
    code(name),
    code(String(defaultValue)),
    prose(summary),
  ]);

const onnxRows = Object.entries(onnx.FAMILIES).map(([family, operators]) => [
  family,
  Object.keys(operators).sort().map(code).join(", "),
]);

const pages = {
  "onnx-ops": [
    "# ONNX operators",
    `Tessera imports these ${onnx.OPERATORS.size} operators, in opsets ${onnx.FIRST_OPSET} to ${onnx.LAST_OPSET}. [ONNX models](../onnx.md#limits) has the limits.`,
    table(["Family", "Operators"], onnxRows),
  ],
  ops: [
    "# Ops",
    "Parts are written `(operands) <attributes> ^successors {regions} -> results`, under the names that views and builders use. `?` is optional and `...` is a list. The flags are P (pure), F (has a fold) and I (runs in the interpreter).",
    ...dialectTables(["Op", "Meaning", "Parts", "Flags"], ({ ops }) => byName(ops).map(opRow)),
  ],
  rules: [
    "# Rules",
    "The rules that `--canonicalize` applies besides each op's fold. On one op, they are tried in this order. To turn one off, use `--canonicalize=disable-patterns=NAME`. Each is [tested](../debugging.md#the-rule-check) on programs; [Proofs](proofs.md) has the types at which those of numbers, and the folds, are proved.",
    ...dialectTables(["Rule", "Starts from", "Rewrite", "Checked"], ruleRows),
  ],
  decisions: [
    "# Decisions",
    `The choices that the compiler's stages (${STAGES.map(code).join(", ")}) make for speed. [\`--trace\` shows them, and \`--rewrite-limit\` refuses them](../debugging.md#--trace-and---rewrite-limit).`,
    table(
      ["Decision", "Does", "Otherwise"],
      byName([...decisionKinds.values()]).map(({ name, summary, otherwise }) => [
        code(name),
        prose(summary),
        prose(otherwise),
      ]),
    ),
  ],
  passes: [
    "# Passes",
    "Run a pass with `--NAME`, or name it in `--pass-pipeline`.",
    table(
      ["Pass", "Effect"],
      byName(allPasses).map(({ name, summary, anchor }) => [
        code(name),
        prose(summary) + (anchor ? ` (on ${code(anchor)})` : ""),
      ]),
    ),
    "## Options",
    'Write them as `--NAME="a=1 b=2"`, or as `NAME{a=1 b=2}` in a pipeline.',
    table(["Pass", "Option", "Default", "Meaning"], byName(allPasses).flatMap(optionRows)),
  ],
};

if (!check) mkdirSync("docs/reference", { recursive: true });
for (const [name, blocks] of Object.entries(pages)) {
  const path = `docs/reference/${name}.md`;
  const text = `${["<!-- Generated by `npm run reference`. Edit the definitions in src/. -->", ...blocks].join("\n\n")}\n`;
  if (!check) writeFileSync(path, text);
  else if (!existsSync(path) || readFileSync(path, "utf8") !== text) {
    console.error(`${path} is out of date; run \`npm run reference\``);
    process.exitCode = 1;
  }
}
