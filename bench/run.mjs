// Usage: npm run bench [-- SECTION...]. With no section, it runs the first. docs/performance.md has the method.
import { readdirSync } from "node:fs";
import { cpus } from "node:os";
import { inChromium } from "./browser.mjs";
import { compileModel, opt, optBesideXdsl, optOnModel } from "./commands.mjs";
import { flaxModels } from "./jax.mjs";
import { fromOnnx, headline, shapes } from "./models.mjs";
import { passPipelines } from "./passes.mjs";
import { compileStalls, pipelineAnswers, pipelineRates, pipelineStarts } from "./pipelines.mjs";
import { MODELS } from "./places.mjs";
import { quantizedModels } from "./quantized.mjs";
import { scaling } from "./scaling.mjs";
import { firstResults } from "./start.mjs";
import { tools } from "./tools.mjs";
import { onWebGpu } from "./webgpu.mjs";

const OTHER_MODELS = ["gpt2", "minilm", "resnet-18", "vit", "whisper-tiny-encoder", "whisper-tiny-decoder"];
const SECTIONS = {
  "opt-125m": () => headline("opt-125m", "wasm", [1, 2]),
  int4: () => headline("opt-125m-int4", "wasm", [1, 2]),
  native: async () => {
    for (const name of ["opt-125m", "opt-125m-int4"]) await headline(name, "llvm-cpu", [1, 2]);
  },
  models: () => fromOnnx(OTHER_MODELS, "wasm", 1),
  operations: async () => {
    for (const target of ["wasm", "llvm-cpu"])
      await fromOnnx(
        readdirSync(MODELS).filter((name) => name.startsWith("op-")),
        target,
        1,
      );
  },
  flax: flaxModels,
  shapes: () => shapes("wasm"),
  browser: () => inChromium(["opt-125m", "opt-125m-int4"], [1, 2]),
  webgpu: onWebGpu,
  start: firstResults,
  quantized: quantizedModels,
  pipelines: pipelineAnswers,
  "pipeline-starts": pipelineStarts,
  "pipeline-rates": pipelineRates,
  stalls: compileStalls,
  opt,
  "opt-model": optOnModel,
  passes: passPipelines,
  xdsl: optBesideXdsl,
  compile: compileModel,
  scaling,
  tools,
};

const asked = process.argv.slice(2);
const chosen = asked.includes("all")
  ? Object.keys(SECTIONS)
  : asked.length > 0
    ? asked
    : Object.keys(SECTIONS).slice(0, 1);
if (!chosen.every((name) => name in SECTIONS)) {
  console.error(`The sections are ${Object.keys(SECTIONS).join(", ")} and all.`);
  process.exit(1);
}
console.log(`Node ${process.versions.node} on ${cpus().length} x ${cpus()[0].model}\n`);
console.log("| Work | Tessera | Peer | Its figure | Ratio | Note |\n|---|---|---|---|---|---|");
for (const name of chosen) await SECTIONS[name]();
